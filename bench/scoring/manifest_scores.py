"""The figures of one manifest, with what a reader must know to trust them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.records import Row
from bench.scoring.sessions import row_notes, scored_pairs
from bench.scoring.statistics import wer_interval
from bench.scoring.wer import Counts, Scorer
from bench.text import some_of
from normalizer.text import FOLDED, MARCH

_LANGUAGE_IN_LABEL = re.compile(r"(?:fleurs|mcv|mls)_([a-z]{2})_|_(de|fr|it|es|pt|nl)_(?:test|dev|validation)$")
_CASE_OR_PUNCTUATION = re.compile(r"[A-Z,?!']")
_UNSPACED_LANGUAGES = ("ja", "km", "lo", "my", "th", "yue", "zh")
_FOREIGN_SHARE = 0.15  # of references with letters outside ASCII, above which English is unlikely


@dataclass
class ManifestScore:
    model: str
    dataset: str
    path: str
    scorer: Scorer
    setup: str  # manifests form a suite only if they agree on this, and on model and scoring
    origin: str  # the run's name, or the manifest's folder
    subset: bool
    rows: int
    counts: Counts
    interval: tuple[float, float]
    timing: tuple[float, float] | None  # seconds of audio, and of decoding
    notes: list[str]
    others: dict[str, float] = field(default_factory=dict)  # plain_wer and cer, if asked for
    worst: list[tuple[str, Counts, str]] = field(default_factory=list)  # id, counts and word diff

    @property
    def scoring(self) -> str:
        return self.scorer.version + (" (not normalized again)" if self.scorer.normalized else "")


def label_language(dataset_label: str) -> str:
    """The language that a label such as `..._fleurs_de_test` names; otherwise English."""
    match = _LANGUAGE_IN_LABEL.search(dataset_label)
    return match[1] or match[2] if match else "en"


def rows_interval(rows: Sequence[Row], counts: Sequence[Counts], seed: int = 0) -> tuple[float, float]:
    groups = [row.group for row in rows]
    return wer_interval([one.errors for one in counts], [one.words for one in counts], groups, seed)


def row_timing(rows: Sequence[Row]) -> tuple[tuple[float, float] | None, list[str]]:
    """Seconds of audio and of decoding, or None with the reason if only some rows are timed."""
    decoded = [row for row in rows if row.failure is None and row.duration != 0]
    if untimed := [row.audio_filepath for row in decoded if row.duration is None or not row.time]:
        reason = f"no RTFx, as rows lack a duration or time: {some_of(untimed)}"
        return None, [reason] if any(row.time for row in rows) else []
    audio_s, time_s = sum(row.duration or 0 for row in decoded), sum(row.time or 0 for row in rows)
    return (audio_s, time_s) if decoded else None, []


def worst_rows(
    rows: Sequence[Row], counts: Sequence[Counts], scorer: Scorer, limit: int
) -> list[tuple[str, Counts, str]]:
    """The rows with the most errors, as normalized text with `[reference -> hypothesis]` at each error."""
    pairs = sorted(scored_pairs(rows), key=lambda pair: -counts[pair[0]].errors)[:limit]
    return [
        (rows[at].parent_id or rows[at].audio_filepath, counts[at], _diff(scorer, reference, hypothesis))
        for at, reference, hypothesis in pairs
        if counts[at].errors
    ]


def manifest_notes(rows: Sequence[Row], counts: Sequence[Counts], scorer: Scorer, label: str) -> list[str]:
    notes = row_notes(rows)
    if empty := [row.audio_filepath for row, one in zip(rows, counts, strict=True) if one.errors and not one.words]:
        notes.append(f"empty references, whose hypotheses count as insertions: {some_of(empty)}")
    if marked := [row.audio_filepath for row in rows if _is_marker(row.text, scorer)]:
        notes.append(f"references marked as not to be scored, which count all the same: {some_of(marked)}")
    if failed := [row.audio_filepath for row in rows if row.failure]:
        notes.append(f"clips that could not be read, whose words count as deletions: {some_of(failed)}")
    if "chunked" in label.lower() and all(row.parent_id is None for row in rows):
        notes.append("no row has a parent_id, so each chunk is scored alone, perhaps against its whole call")
    if "esb-datasets" in label and not scorer.normalized and _look_normalized(rows):
        notes.append(f"the texts look normalized already; if so, use --normalized --scoring {MARCH}")
    return notes + _language_notes(rows, scorer)


def _language_notes(rows: Sequence[Row], scorer: Scorer) -> list[str]:
    if scorer.normalized:
        return []
    unusual = [unicodedata.normalize("NFKC", row.text) for row in rows if not row.text.isascii()]
    if scorer.english:
        foreign = sum(any(letter > "\x7f" and letter.isalpha() for letter in set(text)) for text in unusual)
        if foreign > max(2, _FOREIGN_SHARE * len(rows)):
            return ["the references do not look English, but English rules were used: set --language"]
    elif scorer.language.partition("_")[0] in _UNSPACED_LANGUAGES:
        return ["this language is written without spaces, so the WER means little: use --cer"]
    elif scorer.version != FOLDED:
        characters = set("".join(unusual))
        if any(unicodedata.category(character).startswith("M") for character in characters):
            return [f"{scorer.version} splits words at their combining marks; {FOLDED} keeps them whole"]
    return []


def _is_marker(reference: str, scorer: Scorer) -> bool:
    return reference.lstrip()[:6].lower() == "ignore" and not scorer.keeps(reference)


def _look_normalized(rows: Sequence[Row]) -> bool:
    return not any(_CASE_OR_PUNCTUATION.search(row.text + row.pred_text) for row in rows)


def _diff(scorer: Scorer, reference: str, hypothesis: str) -> str:
    steps = scorer.align(reference, hypothesis)
    return " ".join(said if op == "equal" else f"[{said or '*'} -> {heard or '*'}]" for op, said, heard in steps)
