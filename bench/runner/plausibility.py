"""The last check against a wrong number: results that no working model and no sound data set would give."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bench.data.corpus import Selection
from bench.data.entries import Utterance
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Row
from bench.scoring.spoken import SPOKEN, spoken_words
from bench.store.decodes import DecodedClip
from bench.text import printable

# Quick talkers keep up five or six words a second. The spare words are for short clips that are cut tightly.
MOST_WORDS_PER_S = 7.0
SPARE_WORDS = 4
# One side of a call can be mostly silence, and a keyword can sit in seconds of it.
LEAST_WORDS_PER_S = 0.1
SPARE_S = 15.0
MOST_MISFITS = 0.25  # of the references; a few odd ones are in any data set
NEARLY_ALL = 0.9
CHECKED_DURATIONS = 3

_EXPECTED = "If that is expected, add allow_implausible=true"


class Implausible(UserError):
    """The settings were sound, but the job cannot give a right number."""


@dataclass
class _Reference:
    """That of a row, or of all the chunks of a session."""

    name: str
    indices: list[int]
    words: float
    duration_s: float

    @property
    def too_long(self) -> bool:
        return self.words > MOST_WORDS_PER_S * self.duration_s + SPARE_WORDS

    @property
    def too_short(self) -> bool:
        return self.words < LEAST_WORDS_PER_S * (self.duration_s - SPARE_S)


def check_before_decoding(selection: Selection) -> None:
    """Raise `Implausible` if the references cannot fit the durations that the data set states."""
    misfits = _misfits(selection.utterances, [utterance.duration_s for utterance in selection.utterances])
    if not misfits:
        return
    # A stated duration may be a mere hint in another unit. Then only the audio can tell, after decoding.
    for clip in selection.clips(sorted(misfit.indices[0] for misfit in misfits[:CHECKED_DURATIONS])):
        stated_s = selection.utterances[clip.index].duration_s or 0.0
        if not stated_s / 2 <= len(clip.audio) / SAMPLE_RATE <= stated_s * 2:
            return
    raise Implausible(f"{_misfit_problem(misfits)}. {_EXPECTED}")


def check_decoded(
    utterances: Sequence[Utterance], clips: Sequence[DecodedClip], rows: Sequence[Row], allowed: bool
) -> list[str]:
    """Raise `Implausible` if these rows cannot be right. If that is `allowed`, return it as notes."""
    if all(row.failure for row in rows):
        if first := next((row for row, clip in zip(rows, clips, strict=True) if clip.unanswered), None):
            raise UserError(f"no clip got an answer; the first, {first.audio_filepath}: {first.failure}")
        raise UserError(f"no clip could be read; the first, {rows[0].audio_filepath}: {rows[0].failure}")
    problems = []
    if misfits := _misfits(utterances, [clip.samples / SAMPLE_RATE for clip in clips]):
        problems.append(_misfit_problem(misfits))
    spoken = [row for row in rows if not row.failure and SPOKEN.search(row.text)]
    empty = sum(not SPOKEN.search(row.pred_text) for row in spoken)
    if empty and empty >= NEARLY_ALL * len(spoken):
        problems.append(
            f"{empty:,} of {len(spoken):,} transcripts are empty though their references are not. Likely causes are a "
            "checkpoint without its own tokenizer, a dtype in which the model overflows, or silent audio"
        )
    if problems and not allowed:
        raise Implausible(f"{problems[0]}. {_EXPECTED}, which decodes nothing again")
    return [f"Stored on request, although {problem}." for problem in problems]


def _misfits(utterances: Sequence[Utterance], durations_s: Sequence[float | None]) -> list[_Reference]:
    """The references that do not fit their audio in one and the same way, if they are enough to spoil the WER."""
    references = _references(utterances, durations_s)
    too_long = [reference for reference in references if reference.too_long]
    too_short = [reference for reference in references if reference.too_short]
    for misfits in (too_long, too_short):
        if len(misfits) > MOST_MISFITS * len(references):
            return misfits
    most_words = sum(reference.words for reference in too_long) > sum(reference.words for reference in references) / 2
    return too_long if most_words else []


def _references(utterances: Sequence[Utterance], durations_s: Sequence[float | None]) -> list[_Reference]:
    """Those for which the length of all the audio is known."""
    together: dict[str | int, list[int]] = defaultdict(list)
    for index, utterance in enumerate(utterances):
        together[index if utterance.parent_id is None else utterance.parent_id].append(index)
    references = []
    for indices in together.values():
        first = utterances[indices[0]]
        known_s = [duration_s for index in indices if (duration_s := durations_s[index])]
        if len(known_s) == len(indices) >= (first.chunk_count or 1):
            name = first.parent_id or first.id
            references.append(_Reference(name, indices, words=spoken_words(first.text), duration_s=sum(known_s)))
    return references


def _misfit_problem(misfits: list[_Reference]) -> str:
    first = misfits[0]
    if first.too_long:
        amount = "more"
        causes = "a whole recording's text on each of its segments, times or labels in the text, or a wrong sample rate"
    else:
        amount = "fewer"
        causes = "a whole recording's audio for each of its segments, or a text column that holds no transcripts"
    return (
        f"{len(misfits):,} of the references cannot fit their audio, with far {amount} words than anyone speaks "
        f"({printable(first.name)} has {first.words:,.0f} in {first.duration_s:,.1f} s). Likely causes are {causes}"
    )
