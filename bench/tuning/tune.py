"""A tuning from start to end: trace, grid, choice, confirming runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bench.config.choices import EngineName, Fallback, Method
from bench.config.rules import with_default_rules
from bench.config.run import DecodingConfig, RunConfig
from bench.config.tune import TuneConfig
from bench.digest import digest
from bench.errors import UserError
from bench.records import joint_metric
from bench.runner.identity import hardware, slug
from bench.runner.jobs import Job, Unavailable, plan_jobs, plan_sweep
from bench.runner.plausibility import Implausible
from bench.runner.progress import say
from bench.runner.record import model_notes
from bench.runner.scenarios import check_rate_is_read, with_scenario_resolved
from bench.runner.sweep import Sweep
from bench.scoring.statistics import paired_difference, wer_interval
from bench.scoring.suites import load_suite, suite_names
from bench.scoring.wer import error_rate
from bench.text import counted, printable
from bench.tuning.choice import Choice, choose, front
from bench.tuning.confirming import Confirmation, Contradiction, confirm
from bench.tuning.cost import CostModel
from bench.tuning.grid import Grid, Mean, Point, Share, axes, plain_mean
from bench.tuning.latency import LatencyGrid, choose_under_p95
from bench.tuning.outcomes import GATE_SHUT, REJECT_ALL, Outcomes
from bench.tuning.result import HeldOut, Tuning
from bench.tuning.stored_trace import stored_trace
from bench.tuning.tracing import Traced, add_continuations, trace_of

TELLING_WORDS = 5  # a shorter reference can recur by chance, even under the same id


@dataclass
class TuningPlan:
    """What one setting is chosen for."""

    tune: TuneConfig
    jobs: list[Job]  # one for each data set
    validation: list[Job]  # their validation splits, if one is named
    unavailable: list[Unavailable]  # a suite's sets that cannot be opened


def plan_tunings(configs: Sequence[RunConfig], tune: TuneConfig) -> list[TuningPlan]:
    """One for each group of configs that differ only in their data sets and thresholds. Mistakes raise `UserError`."""
    grouped = defaultdict(list)
    tunes = {}
    check_rate_is_read(configs)
    for config in map(with_scenario_resolved, configs):
        if tune.max_p95_s is not None and config.offline:
            raise UserError("tune.max_p95_s is a latency, so it needs scenario=single or scenario=server")
        if tune.min_rtfx is not None and not config.offline:
            raise UserError(f"scenario={config.scenario.name} measures no RTFx: its target of speed is tune.max_p95_s")
        if config.model.url:
            raise UserError("a served model has no thresholds to tune: its server decides how it decodes")
        if config.decoding.method not in (Method.auto, Method.speculative):
            raise UserError(f"decoding={config.decoding.method} has no thresholds to tune")
        if config.engine != EngineName.packed:
            raise UserError(
                "tuning needs engine=packed: with padded batches a clip's outcome depends on its neighbours"
            )
        own = _of_checks_in_use(tune, config.decoding)
        config = config.with_decoding(
            method=Method.speculative.value, ctc_threshold=GATE_SHUT, confidence_threshold=REJECT_ALL
        )
        key = repr([asdict(config) | {"dataset": None, "language_named": None}, own])
        grouped[key].append(config)
        tunes[key] = own
    return [_plan(alike, tunes[key]) for key, alike in grouped.items()]


def _of_checks_in_use(tune: TuneConfig, decoding: DecodingConfig) -> TuneConfig:
    """With `gate_only` or `verifier_only` the other check stays off, unless the user lists thresholds for it."""
    gates = (decoding.ctc_threshold or 0) >= 0
    verifies = (decoding.confidence_threshold or 0) <= 1
    if gates and not verifies:
        return replace(tune, confidence_thresholds=tune.confidence_thresholds or [REJECT_ALL])
    if verifies and not gates:
        return replace(tune, ctc_thresholds=tune.ctc_thresholds or [GATE_SHUT])
    return tune


def _plan(configs: list[RunConfig], tune: TuneConfig) -> TuningPlan:
    plan = plan_sweep(configs)
    if len({job.config.scoring for job in plan.jobs}) > 1:
        raise UserError("these data sets default to different scoring versions: choose one with scoring=")
    if len(metrics := {job.scorer.metric for job in plan.jobs}) > 1 and not configs[0].in_suite:
        raise UserError(
            f"these data sets are scored by {joint_metric(metrics)}, which have no common mean: "
            "tune them apart, or choose one unit with unit=character"
        )
    resumes = configs[0].decoding.fallback == Fallback.resume
    if tune.trace and (len(plan.jobs) > 1 or tune.validation_split or resumes):
        raise UserError("tune.trace is of one data set, and takes neither tune.validation_split nor fallback=resume")
    validation = []
    if split := tune.validation_split:
        validation = plan_jobs(
            replace(job.config, dataset=replace(job.config.dataset, split=split)) for job in plan.jobs
        )
        _refuse_overlap(plan.jobs, validation, split)
    return TuningPlan(tune=tune, jobs=plan.jobs, validation=validation, unavailable=plan.unavailable)


def _refuse_overlap(jobs: list[Job], validation: list[Job], split: str) -> None:
    held_out = {mark for job in jobs for _, marks in _row_marks(job) for mark in marks}
    for job in validation:
        if shared := [name for name, marks in _row_marks(job) if not held_out.isdisjoint(marks)]:
            raise UserError(
                f"tune.validation_split={split} must be another split than the one reported on, but the two share "
                f"{counted(len(shared), 'row')}, such as {printable(shared[0])}. Without that key, the rows are halved"
            )


def _row_marks(job: Job) -> list[tuple[str, list[object]]]:
    """Each row's id, and what gives it away as another row: its audio, or its id together with its sentence."""
    selection = job.select()
    found = []
    for utterance, key in zip(selection.utterances, selection.audio_keys(), strict=True):
        marks: list[object] = [key]
        if len(utterance.text.split(maxsplit=TELLING_WORDS)) >= TELLING_WORDS:
            marks.append((utterance.parent_id or utterance.id, utterance.text))
        found.append((utterance.id, marks))
    return found


def run_tunings(plans: Sequence[TuningPlan], sweep: Sweep) -> tuple[list[Tuning], list[str]]:
    """The tunings that could be made, and why each of the others failed."""
    tunings = []
    failures = []
    for plan in plans:
        try:
            tunings.append(run_tuning(plan, sweep))
        except (Implausible, Contradiction) as error:
            failures.append(str(error))
            say(f"Tuning {plan.jobs[0].model.source.name}: FAILED: {error}")
    return tunings, failures


def run_tuning(plan: TuningPlan, sweep: Sweep) -> Tuning:
    """Trace, choose, confirm, and store the result."""
    jobs = plan.jobs
    tune = plan.tune
    config = jobs[0].config
    if tune.trace:
        traced = [stored_trace(jobs[0], sweep, Path(tune.trace).expanduser())]
    else:
        traced = [trace_of(job, sweep) for job in (*jobs, *plan.validation)]
    outcomes = [Outcomes(one.trace, one.job.config.decoding, one.job.scorer) for one in traced]
    ctc_thresholds, confidence_thresholds = axes(outcomes[len(jobs) :] or outcomes, tune)
    if config.decoding.fallback == Fallback.resume:
        for one in traced:
            add_continuations(one, sweep, strictest_gate=ctc_thresholds[0], confidences=confidence_thresholds)
    grid = _grid(plan, traced, outcomes)
    if not config.offline:
        grid = LatencyGrid.of(grid, traced, sweep)
    points = grid.points(ctc_thresholds, confidence_thresholds)
    ar = grid.ar_among(points)
    metric = joint_metric(job.scorer.metric for job in jobs)
    run_points = partial(confirm, jobs, grid, ar, sweep=sweep)
    if tune.max_p95_s is not None:
        choice, confirmed = choose_under_p95(points, ar, tune.max_p95_s, tune.confirm, run_points)
    else:
        choice = choose(points, ar, tune, grid.data_needed, metric)
        confirmed = run_points([ar, *_to_confirm(points, ar, choice, tune.confirm)]) if tune.confirm else Confirmation()
    chosen = choice.point

    data = jobs[0].corpus.label if len(jobs) == 1 else f"{len(jobs)}-sets"
    traces = [one.path.name for one in traced]
    name = digest([traces, asdict(config.decoding), asdict(config.scenario), asdict(tune), config.seed])
    basis = digest([traces, asdict(with_default_rules(config).decoding), tune.validation_split, config.seed])
    result = Tuning(
        folder=config.results_path / "tune" / f"{slug(jobs[0].model.source.name, data)}-{name}",
        jobs=jobs,
        basis=basis,
        metric=metric,
        hardware=hardware(config.device),
        points=points,
        ar=ar,
        choice=choice,
        confidence=0 if tune.aims_at_speed else tune.confidence,
        min_rtfx=tune.min_rtfx,
        max_p95_s=tune.max_p95_s,
        holds=tune.allows(chosen.wer_held_out, ar.wer_held_out),
        validation_split=tune.validation_split or None,
        held_out=[_held_out(share, chosen, config.seed) for share in grid.held_out],
        runs=confirmed.runs,
        failed_rows=sum(bool(row.failure) for one in traced for row in one.trace.rows),
        notes=[*model_notes(jobs[0]), *_notes(plan, traced), *grid.notes, *confirmed.notes],
    )
    result.write()
    return result


def _grid(plan: TuningPlan, traced: list[Traced], outcomes: list[Outcomes]) -> Grid:
    shares = []
    for one, of_set in zip(traced, outcomes, strict=True):
        model = one.job.model
        cost = CostModel(one.trace, partial(model.family.encoded_s, model.source), has_drafter=bool(model.drafter))
        shares.append(Share.of(one.job.corpus.label, of_set, cost, one.audio_keys))
    mean = _mean_over([job.corpus.label for job in plan.jobs])
    if plan.validation:
        return Grid(tuning=shares[len(plan.jobs) :], held_out=shares[: len(plan.jobs)], mean=mean)
    return Grid.halved(shares, mean, plan.jobs[0].config.seed)


def _notes(plan: TuningPlan, traced: list[Traced]) -> list[str]:
    notes = []
    for one in traced:
        rows = one.trace.rows
        metric = one.job.scorer.metric
        if failed := [row for row in rows if row.failure]:
            notes.append(
                f"{len(failed):,} of the {len(rows):,} clips of {one.job.corpus.label} are unreadable or empty. The "
                f"choice and the held-out {metric} rest on the readable rows; the {metric} of all rows counts the "
                f"others as deletions. The first is {printable(failed[0].audio_filepath)}: {failed[0].failure}"
            )
    if any(one.job.scorer.metric == "OIWER" for one in traced):
        notes.append("The grid's OIWERs are over the reference words that AR matched; a run's own can differ slightly.")
    if any(one.trace.contended for one in traced):
        notes.append("Other work slowed the trace, so the estimates of RTFx are too low: rerun=true traces again.")
    if any(one.other_versions for one in traced):
        notes.append("Other code or libraries made the trace, so only a confirming run shows that it still holds.")
    if plan.unavailable:
        notes.append(f"The choice was made without {counted(len(plan.unavailable), 'set')} of the suite.")
    return notes


def _to_confirm(points: list[Point], ar: Point, choice: Choice, count: int) -> list[Point]:
    """The chosen point, then others spread along the front from its fast end. AR is run in any case."""
    first = choice.without_margin if choice.point is ar else choice.point
    leading = [first] if first else []
    others = [point for point in front(points) if point is not first and point is not ar]
    spread = np.linspace(0, len(others) - 1, min(len(others), count - len(leading))).round().astype(int)
    return [*leading, *(others[at] for at in spread)]


def _held_out(share: Share, chosen: Point, seed: int) -> HeldOut:
    errors = share.outcomes.cell(chosen.ctc_threshold, chosen.confidence_threshold).errors[share.rows]
    ar_errors = share.outcomes.cell(GATE_SHUT, REJECT_ALL).errors[share.rows]
    groups = [row.group for row, held in zip(share.outcomes.trace.rows, share.rows, strict=True) if held]
    words = share.words[share.rows]
    return HeldOut(
        dataset=share.label,
        metric=share.outcomes.scorer.metric,
        rows=len(words),
        wer=error_rate(errors.sum(), words.sum()),
        interval=wer_interval(errors, words, groups, seed),
        ar_wer=error_rate(ar_errors.sum(), words.sum()),
        difference=paired_difference(errors, ar_errors, words, groups, seed),
    )


def _mean_over(labels: list[str]) -> Mean:
    """A suite's own mean if the sets are one, else the plain mean."""
    for suite in map(load_suite, suite_names() if len(labels) > 1 else ()):
        presets = [member.preset for member in map(suite.member, labels) if member]
        if len(presets) == len(labels) and sorted(presets) == sorted(suite.presets):
            return lambda wers: suite.mean(dict(zip(presets, wers, strict=True))) or 0.0
    return plain_mean
