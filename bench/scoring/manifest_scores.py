"""What a manifest's rows give besides their counts: an interval, their timing, the worst of them, and notes."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from bench.records import Row
from bench.scoring.alignment import Operation, Step
from bench.scoring.languages import AUTO
from bench.scoring.sessions import row_notes, scored_pairs
from bench.scoring.statistics import wer_interval
from bench.scoring.wer import Counts, Scorer, Unit
from bench.text import some_of
from normalizer.locales import is_unspaced
from normalizer.text import AUGUST_FOLDED, NOVEMBER_FOLDED

NO_THROUGHPUT_NOTE = "no RTFx, as the clips arrived one by one: `draftbench report` gives their latency"


class Timing(NamedTuple):
    """Seconds of audio, and of decoding it."""

    audio_s: float
    time_s: float


class WorstRow(NamedTuple):
    """A row with errors, and its normalized text with `[reference -> hypothesis]` at each."""

    id: str
    counts: Counts
    diff: str


def rows_interval(rows: Sequence[Row], counts: Sequence[Counts], seed: int = 0) -> tuple[float, float]:
    """The 95% interval of these rows' WER, resampling their speakers or sessions."""
    return wer_interval(
        errors=[one.errors for one in counts],
        words=[one.words for one in counts],
        groups=[row.group for row in rows],
        seed=seed,
    )


def row_timing(rows: Sequence[Row]) -> tuple[Timing | None, list[str]]:
    """The rows' timing, or None, with a note if only some of them are timed."""
    if any(row.latency_s is not None for row in rows):
        return None, [NO_THROUGHPUT_NOTE]
    decoded = [row for row in rows if row.failure is None and row.duration != 0]
    if not decoded or not any(row.time for row in rows):
        return None, []
    if untimed := [row.audio_filepath for row in decoded if row.duration is None or not row.time]:
        return None, [f"no RTFx, as rows lack a duration or time: {some_of(untimed)}"]
    audio_s = sum(row.duration or 0 for row in decoded)
    time_s = sum(row.time or 0 for row in rows)
    return Timing(audio_s, time_s), []


def worst_rows(rows: Sequence[Row], counts: Sequence[Counts], scorer: Scorer, limit: int) -> list[WorstRow]:
    """Up to `limit` rows with errors, from the most to the fewest."""
    pairs = sorted(scored_pairs(rows), key=lambda pair: -counts[pair[0]].errors)[:limit]
    return [
        WorstRow(
            id=rows[position].parent_id or rows[position].audio_filepath,
            counts=counts[position],
            diff=" ".join(map(step_text, scorer.align(reference, hypothesis))),
        )
        for position, reference, hypothesis in pairs
        if counts[position].errors
    ]


def step_text(step: Step) -> str:
    """The words of a step that is right; `[before -> after]` for any other."""
    operation, before, after = step
    return before if operation == Operation.equal else f"[{before or '*'} -> {after or '*'}]"


def manifest_notes(rows: Sequence[Row], counts: Sequence[Counts], scorer: Scorer) -> list[str]:
    """What a reader of these rows' WER must know."""
    notes = row_notes(rows)
    if empty := [row.audio_filepath for row, one in zip(rows, counts, strict=True) if one.errors and not one.words]:
        notes.append(f"empty references, whose hypotheses count as insertions: {some_of(empty)}")
    if marked := [row.audio_filepath for row in rows if _is_marker(row.text, scorer)]:
        notes.append(f"references marked as not to be scored, which count all the same: {some_of(marked)}")
    if failed := [row.audio_filepath for row in rows if row.failure]:
        notes.append(f"clips that could not be read, whose words count as deletions: {some_of(failed)}")
    return notes + _language_notes(rows, scorer)


def _language_notes(rows: Sequence[Row], scorer: Scorer) -> list[str]:
    if scorer.normalized or scorer.english or scorer.language == AUTO:
        return []
    if scorer.unit == Unit.word and is_unspaced(scorer.language):
        return ["this language is written without spaces, so the WER means little: use --unit character"]
    if scorer.version < AUGUST_FOLDED and not (scorer.rules and scorer.rules.normalizer):
        characters = set(unicodedata.normalize("NFKC", "".join(row.text for row in rows)))
        if any(unicodedata.category(character).startswith("M") for character in characters):
            return [f"{scorer.version} splits words at their combining marks; {NOVEMBER_FOLDED} keeps them whole"]
    return []


def _is_marker(reference: str, scorer: Scorer) -> bool:
    return reference.lstrip()[:6].lower() == "ignore" and not scorer.keeps(reference)
