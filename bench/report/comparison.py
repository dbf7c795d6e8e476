"""The regression check: is a candidate less accurate, or slower, than its baseline?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.records import Row
from bench.report import traits
from bench.report.pairing import Side, pair_up
from bench.scoring.manifest_scores import row_timing
from bench.scoring.sessions import scored_pairs
from bench.scoring.statistics import Difference, paired_difference, wer_interval
from bench.scoring.wer import Scorer, error_rate, shared_scorer
from bench.store.manifests import read_manifest
from bench.text import some_of

FINE, REGRESSED, INCOMPARABLE = "fine", "regressed", "cannot be compared"
ASSUMED_SPREAD = 0.1  # either way, for the time of a run without repeats
GROSS_SHARE, GROSS_ERRORS = 0.25, 50  # more errors by both of these are no chance, however few the rows
_NOT_NAMED = ("results_dir", "rerun", "model.id", "dataset.path")  # the signature has the model and data set


@dataclass(frozen=True)
class Rules:
    wer_tolerance: float = 0.1  # in points
    rtfx_tolerance: float = 10.0  # in percent
    wer_only: bool = False
    scoring: str | None = None  # rescores both sides
    strict: bool = False  # a rise in WER need not be significant


@dataclass(frozen=True)
class Change:
    """An utterance, or a session, whose text is not the baseline's."""

    id: str
    reference: str
    baseline: str
    candidate: str
    baseline_errors: int
    candidate_errors: int


@dataclass(frozen=True)
class Accuracy:
    baseline: float
    candidate: float
    baseline_interval: tuple[float, float]
    candidate_interval: tuple[float, float]
    test: Difference
    regressed: bool
    scoring: str
    language: str


@dataclass(frozen=True)
class Speed:
    baseline: float
    candidate: float
    baseline_range: tuple[float, float]  # of the repeats, or else assumed
    candidate_range: tuple[float, float]
    change_percent: float
    regressed: bool


@dataclass
class Pair:
    name: str
    baseline: str
    candidate: str
    differences: dict[str, tuple[Any, Any]]  # in config and environment
    problem: str | None = None
    wer: Accuracy | None = None
    rtfx: Speed | None = None
    changes: list[Change] = field(default_factory=list)  # the most harmful first
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        regressed = any(check and check.regressed for check in (self.wer, self.rtfx))
        return INCOMPARABLE if self.problem else REGRESSED if regressed else FINE


@dataclass(frozen=True)
class Comparison:
    rules: Rules
    pairs: list[Pair]
    problems: list[str]  # runs that are missing, failed or unreadable
    notes: list[str]

    @property
    def verdict(self) -> str:
        verdicts = {pair.verdict for pair in self.pairs}
        if REGRESSED in verdicts:
            return REGRESSED
        return INCOMPARABLE if self.problems or verdicts != {FINE} else FINE

    @property
    def exit_status(self) -> int:
        return (FINE, REGRESSED, INCOMPARABLE).index(self.verdict)


def compare(baseline: Path, candidate: Path, rules: Rules) -> Comparison:
    """Each path is a manifest, a run or a folder of either."""
    pairing = pair_up(baseline, candidate)
    systems = iter(traits.names([new.result.traits for _, new in pairing.pairs if new.result]))
    pairs = []
    for old, new in pairing.pairs:
        name = f"{new.result.dataset}: {next(systems)}" if new.result else new.manifest.name
        pair = Pair(name, str(old.manifest), str(new.manifest), _differences(old, new))
        try:
            _judge(pair, old, new, rules)
        except UserError as error:
            pair.problem = str(error)
        pairs.append(pair)
    return Comparison(rules, pairs, pairing.problems, pairing.notes)


def _judge(pair: Pair, old: Side, new: Side, rules: Rules) -> None:
    version, language = _scoring(old, new, rules)
    before, after = read_manifest(old.manifest), read_manifest(new.manifest)
    _check_rows(before, after)
    stored = bool(old.result) and old.rules == (version, language)
    pair.wer, pair.changes = _accuracy(before, after, shared_scorer(version, language), stored, rules)
    if pair.wer.test.difference > rules.wer_tolerance and not pair.wer.regressed:
        pair.notes.append("The WER rose by more than the tolerance, but that may be chance; --strict fails on it.")
    if pair.wer.regressed and not (pair.wer.test.significant or rules.strict):
        pair.notes.append("The rise is too great for chance on these rows, though few speakers or recordings have it.")
    if old.manifest.samefile(new.manifest) or (old.result and new.result and old.result.run == new.result.run):
        pair.notes.append("The baseline and the candidate are the same run.")
    if "data_revision" in pair.differences:
        pair.notes.append("The ids and references agree, but the data's revision does not: the audio may differ.")
    pair.notes += dict.fromkeys(note for side in (old, new) if side.result for note in side.result.run.notes)
    if rules.wer_only:
        return
    times = _times(old, before), _times(new, after)
    if "hardware" in pair.differences:
        pair.notes.append("RTFx is not compared, as the hardware differs.")
    elif not (times[0] and times[1]):
        pair.notes.append("RTFx is not compared, as rows lack a duration or a time.")
    else:
        pair.rtfx = _speed(times[0], times[1], rules)
        if not (old.result and new.result):
            pair.notes.append("A manifest records no hardware; if the two differ, use --wer-only.")
        if pair.rtfx.change_percent < -rules.rtfx_tolerance and not pair.rtfx.regressed:
            pair.notes.append(
                "RTFx fell by more than the tolerance, but within the spread; runs with repeats can tell."
            )


def _scoring(old: Side, new: Side, rules: Rules) -> tuple[str, str]:
    """A manifest without a run has no version of its own, and takes the other side's."""
    (version, language), *others = [side.rules for side in (old, new) if side.result] or [old.rules]
    for other_version, other_language in others:
        if other_language != language:
            raise UserError(f"the languages differ, {language} and {other_language}")
        if other_version != version and not rules.scoring:
            raise UserError(f"the scoring versions differ, {version} and {other_version}: --scoring V rescores both")
    return rules.scoring or version, language


def _check_rows(before: Sequence[Row], after: Sequence[Row]) -> None:
    old, new = (
        Counter((row.audio_filepath, row.parent_id, row.chunk_index, row.text) for row in rows)
        for rows in (before, after)
    )
    gone, come = (dict.fromkeys(key[0] for key in surplus) for surplus in (old - new, new - old))
    found = {
        "only in the baseline": [name for name in gone if name not in come],
        "only in the candidate": [name for name in come if name not in gone],
        "with another reference": [name for name in gone if name in come],
    }
    if gone or come:
        raise UserError("the rows differ; " + "; ".join(f"{how}: {some_of(ids)}" for how, ids in found.items() if ids))


def _units(rows: Sequence[Row]) -> list[tuple[Row, str]]:
    """What is scored, with its hypothesis, in an order that both sides share."""
    units = [(rows[at], heard) for at, _, heard in scored_pairs(rows)]
    return sorted(
        units, key=lambda unit: (unit[0].parent_id or unit[0].audio_filepath, unit[0].text, unit[0].duration or 0)
    )


def _accuracy(
    before: Sequence[Row], after: Sequence[Row], scorer: Scorer, stored: bool, rules: Rules
) -> tuple[Accuracy, list[Change]]:
    """With `stored`, the baseline's counts serve for the rows that did not change."""
    counted, groups, changes = [], [], []
    for (row, old), (_, new) in zip(_units(before), _units(after), strict=True):
        if stored and old == new and type(row.errors) is type(row.ref_words) is int:
            counted.append((row.errors, row.errors, row.ref_words))
        else:
            was = scorer.count(row.text, old)
            now = was if old == new else scorer.count(row.text, new)
            counted.append((was.errors, now.errors, was.words))
            if old != new:
                changes.append(Change(row.parent_id or row.audio_filepath, row.text, old, new, was.errors, now.errors))
        groups.append(row.group)
    old_errors, new_errors, words = zip(*counted, strict=True)
    if not sum(words):
        raise UserError("the references have no words")
    test = paired_difference(new_errors, old_errors, words, groups)
    # Harm to a few speakers or recordings is never significant among speakers, however great it is.
    gross = sum(new_errors) - sum(old_errors) >= max(GROSS_ERRORS, GROSS_SHARE * sum(old_errors))
    regressed = test.difference > rules.wer_tolerance and (
        rules.strict or test.significant or gross or paired_difference(new_errors, old_errors, words).significant
    )
    accuracy = Accuracy(
        error_rate(sum(old_errors), sum(words)),
        error_rate(sum(new_errors), sum(words)),
        wer_interval(old_errors, words, groups),
        wer_interval(new_errors, words, groups),
        test,
        regressed,
        scorer.version,
        scorer.language,
    )
    return accuracy, sorted(changes, key=lambda change: change.baseline_errors - change.candidate_errors)


def _times(side: Side, rows: Sequence[Row]) -> tuple[float, float, float] | None:
    """The median RTFx, and that of the slowest and the fastest repeat."""
    timing = (side.result.run.audio_s, side.result.run.time_s) if side.result else row_timing(rows)[0]
    if not timing or not all(timing):
        return None
    rtfx = timing[0] / timing[1]
    assumed = rtfx * (1 - ASSUMED_SPREAD), rtfx * (1 + ASSUMED_SPREAD)
    return rtfx, *((side.result and side.result.rtfx_range) or assumed)


def _speed(old: tuple[float, float, float], new: tuple[float, float, float], rules: Rules) -> Speed:
    """The candidate at its best must be slower, by the tolerance, than the baseline at its worst."""
    was, now = ([round(rtfx, 2) for rtfx in side] for side in (old, new))
    regressed = new[2] < old[1] * (1 - rules.rtfx_tolerance / 100)
    change_percent = round(100 * (new[0] / old[0] - 1), 1) + 0.0
    return Speed(was[0], now[0], (was[1], was[2]), (now[1], now[2]), change_percent, regressed)


def _differences(old: Side, new: Side) -> dict[str, tuple[Any, Any]]:
    if not (old.result and new.result):
        return {}
    was, now = (
        traits.flatten(run.config) | traits.flatten(asdict(run.signature)) | {"commit": run.commit}
        for run in (old.result.run, new.result.run)
    )
    keys = (key for key in was | now if key not in _NOT_NAMED)
    return {key: (was.get(key), now.get(key)) for key in keys if was.get(key) != now.get(key)}
