"""Scoring stored rows by other rules than their own, and the rows that two such runs still share."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from bench.analysis.manifests import Manifest
from bench.errors import UserError
from bench.records import Row
from bench.scoring.wer import Scorer, shared_scorer
from bench.text import some_of
from normalizer.text import AUGUST, NOVEMBER_FOLDED

_NUMBERED = re.compile(r"sample_\d+")  # a row without an id, named by its place among the rows that were kept


class SharedRows(NamedTuple):
    """The same rows of a baseline and a candidate, and notes on those that were left out."""

    before: list[Row]
    after: list[Row]
    notes: list[str]


def rules_name(scorer: Scorer) -> str:
    """The version, with any unit and rules that are not its own."""
    parts = [scorer.version]
    if scorer.unit != scorer.default_unit:
        parts.append(f"by {scorer.unit}s")
    if scorer.rules:
        parts.append(f"with rules {scorer.rules.signature}")
    return " ".join(parts)


def same_rules(one: Scorer, other: Scorer) -> bool:
    """Whether both give the same counts."""
    return (rules_name(one), one.language) == (rules_name(other), other.language)


def is_scored_by(manifest: Manifest, scorer: Scorer) -> bool:
    """Whether the manifest is a run's whose stored counts are this scorer's."""
    return manifest.result is not None and same_rules(manifest.result.scorer, scorer)


def obstacle(scorer: Scorer) -> str | None:
    """Why a stored run's rules cannot be applied here: its normalizer was not named again, or an extra is missing."""
    try:
        scorer.check()
    except UserError as error:
        return str(error)
    return None


def aligner(scorer: Scorer) -> Scorer:
    """The scorer or, if it cannot be applied, built-in rules that still show where two texts differ."""
    if obstacle(scorer):
        return shared_scorer(NOVEMBER_FOLDED, scorer.language, unit=scorer.unit)
    return scorer


def shared_rows(old: Manifest, new: Manifest, before: list[Row], after: list[Row], scorer: Scorer) -> SharedRows:
    """Each side's rules chose its rows, so a row that one side drops is left out of the other too.

    Any other difference between the rows raises `UserError`.
    """
    unshared: list[Row] = []
    if not (new.result and is_scored_by(old, new.result.scorer)):
        before, after, unshared = _decoded_by_both(old, new, before, after, scorer)
    dropped: list[Row] = []
    if any(side.result and not is_scored_by(side, scorer) for side in (old, new)):
        before, dropped = _parted(before, lambda row: scorer.keeps(row.text))
        after = [row for row in after if scorer.keeps(row.text)]
    _check_rows(before, after)
    reasons = {
        "Rows that only one side's scoring chose cannot be compared, and are left out": unshared,
        f"Rows that {rules_name(scorer)} drops are left out": dropped,
    }
    notes = [f"{why}: {some_of([row.audio_filepath for row in rows])}." for why, rows in reasons.items() if rows]
    return SharedRows(before, after, notes)


def _decoded_by_both(
    old: Manifest, new: Manifest, before: list[Row], after: list[Row], scorer: Scorer
) -> tuple[list[Row], list[Row], list[Row]]:
    """Each side's rows without those that the other's filter accounts for, and then those."""
    only_old = _references_dropped(new, {row.text for row in before} - {row.text for row in after}, scorer)
    only_new = _references_dropped(old, {row.text for row in after} - {row.text for row in before}, scorer)
    if not only_old and not only_new:
        return before, after, []
    before, gone = _parted(before, lambda row: row.text not in only_old)
    after, come = _parted(after, lambda row: row.text not in only_new)
    unshared = gone + come
    runs = [side.result.run for side in (old, new) if side.result]
    after = _renumbered(after, before, timed_alike=len(runs) == 2)
    if any(run.subset for run in runs):  # a sample of a fixed size draws another row for each that it drops
        common = {row.audio_filepath for row in before} & {row.audio_filepath for row in after}
        kept_before, drawn_before = _parted(before, lambda row: row.audio_filepath in common)
        kept_after, drawn_after = _parted(after, lambda row: row.audio_filepath in common)
        if len(drawn_before) <= len(come) and len(drawn_after) <= len(gone):
            return kept_before, kept_after, unshared + drawn_before + drawn_after
    return before, after, unshared


def _references_dropped(side: Manifest, lacking: set[str], scorer: Scorer) -> set[str]:
    """Those of the references that a side lacks which its own filter drops."""
    if side.result is None:  # it does not say whether it was made before the filter changed, or after
        filters = [shared_scorer(version, scorer.language, scorer.normalized) for version in (AUGUST, NOVEMBER_FOLDED)]
    elif obstacle(side.result.scorer):
        return lacking if len(lacking) <= side.result.run.dropped_rows else set()
    else:
        filters = [side.result.scorer]
    return {text for text in lacking if not all(one.keeps(text) for one in filters)}


def _renumbered(rows: Sequence[Row], others: Sequence[Row], timed_alike: bool) -> list[Row]:
    """The rows, of which each that has only a number takes that of its like among the others."""

    def likeness(row: Row) -> tuple[str, float | None]:
        return row.text, row.duration if timed_alike else None

    names: dict[tuple[str, float | None], deque[str]] = defaultdict(deque)
    for row in others:
        if _NUMBERED.fullmatch(row.audio_filepath):
            names[likeness(row)].append(row.audio_filepath)
    renamed = []
    for row in rows:
        if _NUMBERED.fullmatch(row.audio_filepath):
            free = names[likeness(row)]
            row = replace(row, audio_filepath=free.popleft() if free else f"the candidate's {row.audio_filepath}")
        renamed.append(row)
    return renamed


def _parted(rows: Sequence[Row], stays: Callable[[Row], bool]) -> tuple[list[Row], list[Row]]:
    return [row for row in rows if stays(row)], [row for row in rows if not stays(row)]


def _check_rows(before: Sequence[Row], after: Sequence[Row]) -> None:
    old = Counter(map(_row_key, before))
    new = Counter(map(_row_key, after))
    gone = dict.fromkeys(key[0] for key in old - new)
    come = dict.fromkeys(key[0] for key in new - old)
    if not gone and not come:
        return
    found = {
        "only in the baseline": [name for name in gone if name not in come],
        "only in the candidate": [name for name in come if name not in gone],
        "with another reference": [name for name in gone if name in come],
    }
    raise UserError("the rows differ; " + "; ".join(f"{how}: {some_of(ids)}" for how, ids in found.items() if ids))


def _row_key(row: Row) -> tuple[str, str | None, int | None, str]:
    return row.audio_filepath, row.parent_id, row.chunk_index, row.text
