"""The regression check: is a candidate less accurate, or slower, than its baseline?"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.analysis.latency import LatencyChange, arrive_alike, latency_change
from bench.analysis.lost_text import lost_words
from bench.analysis.manifests import AskedScoring, Manifest
from bench.analysis.pairing import pair_up
from bench.analysis.partitions import Partition, telling_partitions
from bench.analysis.rescoring import aligner, is_scored_by, obstacle, rules_name, shared_rows
from bench.analysis.settings import (
    CHANGE_NO_FIGURE,
    HARDWARE,
    RATE,
    RULE_SOURCES,
    SCORING_KEYS,
    TASK,
    default_values,
    hashable_values,
)
from bench.analysis.utterances import Change
from bench.analysis.verdicts import ASSUMED_SPREAD, Finding, PairedErrors, Verdict, judge, significance_level
from bench.analysis.worse_slices import MOST_VALUES, WorseSlice, worse_slices
from bench.errors import UserError
from bench.records import Row
from bench.scoring.alignment import Operation, Step
from bench.scoring.manifest_scores import Timing, row_timing
from bench.scoring.sessions import scored_pairs
from bench.scoring.spoken import spoken_words
from bench.scoring.statistics import ALPHA, wer_interval
from bench.scoring.user_rules import UserRules
from bench.scoring.wer import Scorer, Unit, error_rate
from bench.text import counted

_EXIT_STATUS = {Verdict.fine: 0, Verdict.regressed: 1, Verdict.incomparable: 2}
_IN_SIGNATURE = ("model.id", "dataset.path", "decoding.drafter", *RULE_SOURCES)
_NOT_NAMED = (*CHANGE_NO_FIGURE, *_IN_SIGNATURE)


class Metric(StrEnum):
    """What is judged besides speed. The values are the names of the fields of a run."""

    wer = "wer"
    wder = "wder"
    cpwer = "cpwer"
    aas_ms = "aas_ms"


TASK_METRICS = (Metric.wder, Metric.cpwer, Metric.aas_ms)


@dataclass(frozen=True)
class Rules:
    """The options of `draftbench compare`."""

    wer_tolerance: float = 0.1  # in points; also for WDER and cpWER
    rtfx_tolerance: float = 10.0  # in percent
    wer_only: bool = False
    scoring: str | None = None  # of both sides; by default the baseline's
    strict: bool = False  # a rise in errors need not be shown to be real
    language: str | None = None  # of both sides
    aas_tolerance: float = 1.0  # in milliseconds
    unit: str | None = None  # this and the next two are in place of the baseline's
    normalizer: str | None = None
    replacements: str | None = None
    latency_tolerance: float = 10.0  # in percent

    def tolerance(self, metric: Metric) -> float:
        """The rise in this metric that always passes."""
        return self.aas_tolerance if metric == Metric.aas_ms else self.wer_tolerance


@dataclass(frozen=True)
class Measure:
    """One metric of both sides: its figures, and the rows' errors behind them."""

    baseline: float
    candidate: float
    errors: PairedErrors

    @property
    def intervals(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The baseline's and the candidate's 95% interval, for a metric that is a percentage."""
        errors = self.errors
        return (
            wer_interval(errors.baseline, errors.words, errors.groups),
            wer_interval(errors.candidate, errors.words, errors.groups),
        )


@dataclass(frozen=True)
class Speed:
    """The RTFx of both sides."""

    baseline: float
    candidate: float
    baseline_range: tuple[float, float]  # of the repeats, or else assumed
    candidate_range: tuple[float, float]
    change_percent: float
    verdict: Verdict


@dataclass
class Pair:
    """A candidate beside its baseline."""

    baseline: Manifest
    candidate: Manifest
    differences: dict[str, tuple[Any, Any]]  # in config and environment
    problem: str | None = None
    scorer: Scorer | None = None
    measures: dict[Metric, Measure] = field(default_factory=dict)
    findings: dict[Metric, Finding] = field(default_factory=dict)
    rtfx: Speed | None = None
    latency: LatencyChange | None = None  # in place of `rtfx`, outside the offline scenario
    changes: list[Change] = field(default_factory=list)  # the most harmful first
    worse_slices: list[WorseSlice] = field(default_factory=list)  # they are named, but decide no verdict
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        """A regression in any metric outweighs all else."""
        verdicts = {finding.verdict for finding in self.findings.values()}
        verdicts |= {speed.verdict for speed in (self.rtfx, self.latency) if speed}
        if Verdict.regressed in verdicts:
            return Verdict.regressed
        if self.problem:
            return Verdict.incomparable
        return Verdict.improved if Verdict.improved in verdicts else Verdict.fine


@dataclass(frozen=True)
class Comparison:
    """All that `draftbench compare` finds."""

    rules: Rules
    pairs: list[Pair] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # runs that are missing, failed or unreadable
    notes: list[str] = field(default_factory=list)
    level: float = ALPHA  # of each paired test

    @property
    def verdict(self) -> Verdict:
        """`fine`, `regressed` or `incomparable`."""
        verdicts = {pair.verdict for pair in self.pairs}
        if Verdict.regressed in verdicts:
            return Verdict.regressed
        if self.problems or not verdicts or Verdict.incomparable in verdicts:
            return Verdict.incomparable
        return Verdict.fine

    @property
    def exit_status(self) -> int:
        """0, 1 or 2."""
        return _EXIT_STATUS[self.verdict]


class _Rates(NamedTuple):
    median: float
    slowest: float
    fastest: float


def compare(baseline: Path, candidate: Path, rules: Rules) -> Comparison:
    """Each path is a manifest, a run or a folder of either."""
    own_rules = UserRules.load(normalizer=rules.normalizer, replacements=rules.replacements)
    asked = AskedScoring(version=rules.scoring, language=rules.language, unit=rules.unit, rules=own_rules)
    pairing = pair_up(baseline, candidate)
    pairs = [Pair(old, new, _differences(old, new)) for old, new in pairing.pairs]
    for pair in pairs:
        try:
            _measure(pair, rules, asked)
        except UserError as error:
            pair.problem = str(error)
    level = significance_level([measure.errors for pair in pairs for measure in pair.measures.values()])
    for pair in pairs:
        for metric, measure in pair.measures.items():
            pair.findings[metric] = judge(measure.errors, rules.tolerance(metric), level, rules.strict)
    return Comparison(rules, pairs, pairing.problems, pairing.notes, level)


def _measure(pair: Pair, rules: Rules, asked: AskedScoring) -> None:
    old = pair.baseline
    new = pair.candidate
    before = old.read()
    after = new.read()
    pair.scorer = scorer = _scorer(old, new, [*before, *after], asked)
    pair.notes += _scoring_notes(pair, scorer)
    before, after, left_out = shared_rows(old, new, before, after, scorer)
    pair.measures[Metric.wer], pair.changes = _measure_wer(before, after, scorer, stored=is_scored_by(old, scorer))
    pair.worse_slices = worse_slices(pair.measures[Metric.wer].errors, _partitions(before, after), rules.wer_tolerance)
    pair.notes += left_out + _provenance_notes(pair)
    if not rules.wer_only:
        _measure_speed(pair, before, after, rules)
    for metric in TASK_METRICS:
        _measure_task(pair, metric, before, after)


def _scorer(old: Manifest, new: Manifest, rows: list[Row], asked: AskedScoring) -> Scorer:
    """The baseline's rules. A bare manifest has none of its own, and takes those of a run on the other side."""
    if old.result and new.result:
        was = old.result.scorer.language
        now = new.result.scorer.language
        if was != now and not asked.language:
            raise UserError(f"the languages differ, {was} and {now}: --language L rescores both")
    leader = new if new.result and not old.result else old
    language = asked.language or leader.language or old.language or new.language
    return leader.scorer(rows, replace(asked, language=language))


def _scoring_notes(pair: Pair, scorer: Scorer) -> list[str]:
    """Which side is scored again. `UserError` if one must be, and cannot."""
    sides = {"baseline": pair.baseline, "candidate": pair.candidate}
    if problem := obstacle(scorer):
        if not all(is_scored_by(side, scorer) for side in sides.values()):
            raise UserError(f"both sides must be scored under {rules_name(scorer)}, but {problem}")
        return [f"The errors are those that both runs recorded, and changes are shown by built-in rules: {problem}."]
    used = rules_name(scorer)
    whose = "the baseline's " if is_scored_by(pair.baseline, scorer) else ""
    return [
        f"The {name} was scored under {rules_name(side.result.scorer)}, and is rescored here under {whose}{used}."
        for name, side in sides.items()
        if side.result and rules_name(side.result.scorer) != used
    ]


def _shared_order(row: Row) -> tuple[str, str, float, int]:
    return row.parent_id or row.audio_filepath, row.text, row.duration or 0, row.chunk_index or 0


def _units(rows: Sequence[Row]) -> list[tuple[Row, str]]:
    """What is scored, with its hypothesis, in an order that both sides share."""
    units = [(rows[position], hypothesis) for position, _, hypothesis in scored_pairs(rows)]
    return sorted(units, key=lambda unit: _shared_order(unit[0]))


def _partitions(before: Sequence[Row], after: Sequence[Row]) -> dict[str, Partition]:
    """Of the positions in `_units`, by the columns of either side. The candidate's values stand."""
    found = {}
    for rows in (before, after):
        scored = sorted((at for at, _, _ in scored_pairs(rows)), key=lambda at: _shared_order(rows[at]))
        unit_of = {at: unit for unit, at in enumerate(scored)}
        for column, parts in telling_partitions(rows, MOST_VALUES).items():
            found[column] = {
                value: [unit_of[at] for at in positions if at in unit_of] for value, positions in parts.items()
            }
    return found


def _measure_wer(
    before: Sequence[Row], after: Sequence[Row], scorer: Scorer, stored: bool
) -> tuple[Measure, list[Change]]:
    """With `stored`, the baseline's counts serve for the rows that did not change."""
    units = _units(before)
    aligning = aligner(scorer)
    steps_are_counts = aligning is scorer and scorer.metric == "WER"
    was = np.zeros((len(units), 2), int)  # errors and words
    now = np.zeros_like(was)
    alignments = []
    changes = []
    for at, ((row, old_text), (new_row, new_text)) in enumerate(zip(units, _units(after), strict=True)):
        if old_text == new_text:
            was[at] = now[at] = _counts(row, old_text, scorer, stored)
            continue
        old_steps = aligning.align(row.text, old_text)
        new_steps = aligning.align(row.text, new_text)
        alignments.append((old_steps, new_steps))
        if steps_are_counts:
            was[at] = _errors_and_words(old_steps)
            now[at] = _errors_and_words(new_steps)
        else:
            was[at] = _counts(row, old_text, scorer, stored=aligning is not scorer)
            now[at] = _counts(new_row, new_text, scorer, stored=aligning is not scorer)
        change = Change(
            id=row.parent_id or row.audio_filepath,
            reference=row.text,
            baseline=old_text,
            candidate=new_text,
            baseline_errors=int(was[at, 0]),
            candidate_errors=int(now[at, 0]),
        )
        changes.append(change)
    if not was[:, 1].any():
        raise UserError("the references have no words")
    word_size = 1.0
    if scorer.unit == Unit.character:
        word_size = max(1.0, was[:, 1].sum() / max(1.0, sum(spoken_words(row.text) for row, _ in units)))
    errors = PairedErrors(
        baseline=was[:, 0],
        candidate=now[:, 0],
        words=was[:, 1],
        groups=[row.group for row, _ in units],
        lost=sum(lost_words(new_steps, old_steps, word_size) for old_steps, new_steps in alignments),
        regained=sum(lost_words(old_steps, new_steps, word_size) for old_steps, new_steps in alignments),
        word_size=word_size,
    )
    changes.sort(key=lambda change: change.baseline_errors - change.candidate_errors)
    return Measure(_pooled_wer(was), _pooled_wer(now), errors), changes


def _counts(row: Row, hypothesis: str, scorer: Scorer, stored: bool) -> tuple[int, int]:
    if stored and isinstance(row.errors, int) and isinstance(row.ref_words, int):
        return row.errors, row.ref_words
    counts = scorer.count(row.text, hypothesis)
    return counts.errors, counts.words


def _errors_and_words(steps: Sequence[Step]) -> tuple[int, int]:
    errors = sum(operation != Operation.equal for operation, _, _ in steps)
    words = sum(len(said.split()) for _, said, _ in steps)
    return errors, words


def _pooled_wer(counts: np.ndarray) -> float:
    errors, words = counts.sum(axis=0)
    return error_rate(errors, words)


def _measure_task(pair: Pair, metric: Metric, before: Sequence[Row], after: Sequence[Row]) -> None:
    """From the figure that each row stores, weighted by the row's words."""
    in_baseline = any(getattr(row, metric) is not None for row in before)
    if not in_baseline or TASK in pair.differences:
        return
    if "language" in pair.differences:
        raise UserError(f"{metric} was scored by another language's rules on each side: run both with one language")
    rows = zip(sorted(before, key=_shared_order), sorted(after, key=_shared_order), strict=True)
    # A row without a figure had no word right, which its WER shows.
    both = [(old, new) for old, new in rows if None not in (getattr(old, metric), getattr(new, metric))]
    if not both:
        raise UserError(f"the baseline has {metric}, and the candidate has not")
    scored_alike = pair.differences.keys().isdisjoint(SCORING_KEYS)
    if not scored_alike:  # the same answer has the same figure under the baseline's rules
        both = [(old, old if old.tagged_text and old.tagged_text == new.tagged_text else new) for old, new in both]
        if changed := sum(old is not new for old, new in both):
            pair.notes.append(
                f"{metric} cannot be rescored, so for the {counted(changed, 'row')} whose answer changed, "
                "each side's figure is under its own scoring."
            )
    words = np.array([max(1, len(old.text.split())) for old, _ in both])
    errors = PairedErrors(
        baseline=np.array([getattr(old, metric) for old, _ in both]) * words / 100,
        candidate=np.array([getattr(new, metric) for _, new in both]) * words / 100,
        words=words,
        groups=[old.group for old, _ in both],
    )
    baseline = _task_figure(pair.baseline if scored_alike else None, metric, errors.baseline, words)
    candidate = _task_figure(pair.candidate if scored_alike else None, metric, errors.candidate, words)
    pair.measures[metric] = Measure(baseline, candidate, errors)


def _task_figure(manifest: Manifest | None, metric: Metric, errors: np.ndarray, words: np.ndarray) -> float:
    """The one that this manifest's run recorded, or else that of the rows."""
    recorded = getattr(manifest.result.run, metric) if manifest and manifest.result else None
    return round(100 * float(errors.sum() / words.sum()), 2) if recorded is None else recorded


def _provenance_notes(pair: Pair) -> list[str]:
    runs = [side.result.run for side in (pair.baseline, pair.candidate) if side.result]
    notes = []
    if pair.baseline.path.samefile(pair.candidate.path) or (len(runs) == 2 and runs[0] == runs[1]):
        notes.append("The baseline and the candidate are the same run.")
    same_audio = len(runs) == 2 and runs[0].audio_digest is not None and runs[0].audio_digest == runs[1].audio_digest
    if "data_revision" in pair.differences and not same_audio:
        notes.append("The ids and references agree, but the data's revision does not: the audio may differ.")
    return notes + list(dict.fromkeys(note for run in runs for note in run.notes))


def _measure_speed(pair: Pair, before: Sequence[Row], after: Sequence[Row], rules: Rules) -> None:
    runs = [side.result.run for side in (pair.baseline, pair.candidate) if side.result]
    old = _rates(pair.baseline, before)
    new = _rates(pair.candidate, after)
    offline = all(row.latency_s is None for row in before)
    speed = "RTFx" if offline else "Latency"
    if RATE in pair.differences or not arrive_alike(before, after):
        pair.notes.append("Speed is not compared, as the scenarios differ.")
    elif HARDWARE in pair.differences:
        pair.notes.append(f"{speed} is not compared, as the hardware differs.")
    elif any(run.contended for run in runs):
        pair.notes.append(f"{speed} is not compared, as a run was kept waiting for the CPU.")
    elif not offline:
        _measure_latency(pair, before, after, rules)
    elif old is None or new is None:
        pair.notes.append("RTFx is not compared, as rows lack a duration or a time.")
    else:
        pair.rtfx = _speed(old, new, rules.rtfx_tolerance)
    if len(runs) < 2 and (pair.rtfx or pair.latency):
        pair.notes.append("A manifest records no hardware; if the two differ, use --wer-only.")


def _measure_latency(pair: Pair, before: Sequence[Row], after: Sequence[Row], rules: Rules) -> None:
    if len(before) != len(after):
        pair.notes.append("Latency is not compared, as the sessions are in other chunks.")
        return
    runs = [side.result.run if side.result else None for side in (pair.baseline, pair.candidate)]
    before, after = (sorted(rows, key=_shared_order) for rows in (before, after))
    pair.latency = latency_change(before, after, runs, rules.latency_tolerance)
    if pair.latency and pair.latency.baseline.overloaded and pair.latency.candidate.overloaded:
        pair.notes.append("Latency is not judged, as both runs are overloaded: lower scenario.rate.")


def _rates(manifest: Manifest, rows: Sequence[Row]) -> _Rates | None:
    result = manifest.result
    timing = Timing(result.run.audio_s, result.run.time_s) if result else row_timing(rows)[0]
    if timing is None or not timing.audio_s or not timing.time_s:
        return None
    rtfx = timing.audio_s / timing.time_s
    measured = result.rtfx_range if result else None
    slowest, fastest = measured or (rtfx * (1 - ASSUMED_SPREAD), rtfx * (1 + ASSUMED_SPREAD))
    return _Rates(rtfx, slowest, fastest)


def _speed(old: _Rates, new: _Rates, tolerance_percent: float) -> Speed:
    """One side at its best must be slower, by the tolerance, than the other at its worst."""
    kept = 1 - tolerance_percent / 100
    verdict = Verdict.fine
    if new.fastest < kept * old.slowest:
        verdict = Verdict.regressed
    elif old.fastest < kept * new.slowest:
        verdict = Verdict.improved
    return Speed(
        baseline=round(old.median, 2),
        candidate=round(new.median, 2),
        baseline_range=(round(old.slowest, 2), round(old.fastest, 2)),
        candidate_range=(round(new.slowest, 2), round(new.fastest, 2)),
        change_percent=round(100 * (new.median / old.median - 1), 1) + 0.0,  # adding 0.0 clears -0.0
        verdict=verdict,
    )


def _differences(old: Manifest, new: Manifest) -> dict[str, tuple[Any, Any]]:
    if not (old.result and new.result):
        return {}
    was, now = (
        default_values() | hashable_values(run.config) | hashable_values(asdict(run.signature)) | {"commit": run.commit}
        for run in (old.result.run, new.result.run)
    )
    paths = [side.run.model_path for side in (old.result, new.result)]
    if all(paths) and was["model"] == now["model"] and was["model_revision"] != now["model_revision"]:
        was["model_path"], now["model_path"] = paths
    keys = [key for key in was | now if key not in _NOT_NAMED]
    return {key: (was.get(key), now.get(key)) for key in keys if was.get(key) != now.get(key)}
