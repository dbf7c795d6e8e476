"""A tuning from start to end: trace, grid, choice, confirming runs."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from bench.config.checks import for_method
from bench.config.run import RunConfig
from bench.config.tune import TuneConfig
from bench.digest import digest
from bench.errors import UserError
from bench.records import Run
from bench.runner.identity import hardware, slug
from bench.runner.jobs import Job, plan_jobs
from bench.runner.sweep import Sweep, describe
from bench.scoring.statistics import paired_difference, wer_interval
from bench.scoring.suites import load_suite, suite_names
from bench.scoring.wer import error_rate
from bench.tuning.grid import Grid, Point, Share, axes, choose, front, split_rows
from bench.tuning.outcomes import GATE_SHUT, REJECT_ALL, Outcomes
from bench.tuning.result import HeldOut, Tuning
from bench.tuning.tracing import add_continuations, trace_of, trace_path


def plan_tunings(configs: list[RunConfig], tune: TuneConfig) -> list[tuple[list[Job], list[Job]]]:
    """For each tuning, its data sets' jobs and those of their validation splits. Thresholds do not part them."""
    grouped = defaultdict(list)
    for config in configs:
        if config.decoding.method not in ("auto", "speculative"):
            raise UserError(f"decoding={config.decoding.method} has no thresholds to tune")
        if config.engine != "packed":
            raise UserError(
                "tuning needs engine=packed: with padded batches a clip's outcome depends on its neighbours"
            )
        config = config.with_decoding(method="speculative", ctc_threshold=GATE_SHUT, confidence_threshold=REJECT_ALL)
        grouped[repr(asdict(config) | {"dataset": None})].append(config)
    planned = []
    for alike in grouped.values():
        jobs, validation = plan_jobs(alike), list[Job]()
        if len({job.config.scoring for job in jobs}) > 1:
            raise UserError("these data sets default to different scoring versions: choose one with scoring=")
        if split := tune.validation_split:
            validation = plan_jobs(
                replace(job.config, dataset=replace(job.config.dataset, split=split)) for job in jobs
            )
            if len({job.corpus.label for job in (*jobs, *validation)}) != 2 * len(jobs):
                raise UserError(f"tune.validation_split={split} must be another split of each data set")
        planned.append((jobs, validation))
    return planned


def run_tuning(jobs: list[Job], validation: list[Job], tune: TuneConfig, sweep: Sweep) -> Tuning:
    config, traced = jobs[0].config, [*jobs, *validation]
    outcomes = [Outcomes(trace_of(job, sweep), job.config.decoding, job.scorer) for job in traced]
    ctc_thresholds, confidence_thresholds = axes(outcomes[len(jobs) :] or outcomes, tune)
    if config.decoding.fallback == "resume":
        for job, one in zip(traced, outcomes, strict=True):
            add_continuations(job, sweep, one.trace, ctc_thresholds[0], confidence_thresholds)
    shares = [
        Share(
            job.corpus.label,
            one,
            np.ones(len(one.trace.rows), bool) if validation else split_rows(one.trace.rows, config.seed),
        )
        for job, one in zip(traced, outcomes, strict=True)
    ]
    held_out = shares[: len(jobs)]
    tuning = shares[len(jobs) :] or [replace(share, rows=~share.rows) for share in shares]
    grid = Grid(tuning, held_out, _mean_over([job.corpus.label for job in jobs]))
    points, ar = grid.points(ctc_thresholds, confidence_thresholds), grid.point(GATE_SHUT, REJECT_ALL)
    chosen, target, met = choose(points, ar, tune)

    runs: list[Run] = []
    if tune.confirm:
        others = [point for point in front(points) if point is not chosen]
        spread = np.linspace(0, len(others) - 1, min(len(others), tune.confirm - 1)).round().astype(int)
        runs = _confirm(jobs, ar, [chosen, *(others[at] for at in spread)], grid.mean, sweep)
    data = jobs[0].corpus.label if len(jobs) == 1 else f"{len(jobs)}-sets"
    name = digest([[trace_path(job).name for job in traced], asdict(config.decoding), asdict(tune), config.seed])
    result = Tuning(
        folder=config.results_path / "tune" / f"{slug(jobs[0].model.source.name, data)}-{name}",
        jobs=jobs,
        hardware=hardware(config.device),
        points=points,
        ar=ar,
        chosen=chosen,
        target=target,
        met=met,
        holds=tune.allows(chosen.wer_held_out, ar.wer_held_out),
        split=f"the {tune.validation_split} split" if validation else f"half of the rows (seed {config.seed})",
        held_out=[_held_out(share, chosen, config.seed) for share in held_out],
        runs=runs,
    )
    result.write()
    return result


def _confirm(
    jobs: list[Job], ar: Point, points: list[Point], mean: Callable[[list[float]], float], sweep: Sweep
) -> list[Run]:
    """Really run AR and these points, and fill in what was measured."""
    runs: list[list[Run]] = [[] for _ in (ar, *points)]
    for job in jobs:
        configs = [replace(job.config, decoding=for_method(job.config.decoding, "ar"))]
        configs += [job.config.with_decoding(**point.thresholds) for point in points]
        for of_point, config in zip(runs, configs, strict=True):
            real = replace(job, model=replace(job.model, config=config))
            of_point.append(sweep.run(real, f"confirming {describe(real)}"))
    for point, of_point in zip((ar, *points), runs, strict=True):
        point.rtfx_measured = round(sum(run.audio_s for run in of_point) / sum(run.time_s for run in of_point), 2)
        point.wer_measured = mean([run.wer for run in of_point])
    return [run for of_point in runs for run in of_point]


def _held_out(share: Share, chosen: Point, seed: int) -> HeldOut:
    pairs = (chosen.ctc_threshold, chosen.confidence_threshold), (GATE_SHUT, REJECT_ALL)
    errors, ar_errors = (share.outcomes.cell(*pair).errors[share.rows] for pair in pairs)
    groups = [row.group for row, held in zip(share.outcomes.trace.rows, share.rows, strict=True) if held]
    words = share.words[share.rows]
    wer, ar_wer = (error_rate(some.sum(), words.sum()) for some in (errors, ar_errors))
    difference = paired_difference(errors, ar_errors, words, groups, seed)
    return HeldOut(share.label, len(words), wer, wer_interval(errors, words, groups, seed), ar_wer, difference)


def _mean_over(labels: list[str]) -> Callable[[list[float]], float]:
    """A suite's own mean if the sets are one, else the plain mean."""
    for suite in map(load_suite, suite_names() if len(labels) > 1 else ()):
        presets = [member.preset for member in map(suite.member, labels) if member]
        if len(presets) == len(labels) and sorted(presets) == sorted(suite.presets):
            return lambda wers: suite.mean(dict(zip(presets, wers, strict=True))) or 0.0
    return lambda wers: round(sum(wers) / len(wers), 2)
