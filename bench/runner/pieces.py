"""Putting a recording's transcript together from those of its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

from bench.config.choices import Task
from bench.records import ROUTES, SAMPLE_RATE, Transcript, Word
from bench.scoring.tags import parse_speakers, parse_timestamps


@dataclass
class Piece:
    """A stretch of a recording, and what the model made of it."""

    start: int  # in samples
    stop: int
    transcript: Transcript


def joined(pieces: Sequence[Piece]) -> Transcript:
    """Its route is the furthest that any piece went, and its entropy and confidence are the worst."""
    parts = [piece.transcript for piece in pieces]
    if len(parts) == 1:
        return parts[0]
    drafted = [part for part in parts if part.entropy is not None]
    weakest = min(
        (part for part in parts if part.confidence is not None), key=lambda p: p.confidence or 0, default=None
    )
    return Transcript(
        text=" ".join(filter(None, (part.text.strip() for part in parts))),
        route=max((part.route for part in parts), key=_depth),
        ctc_text=" ".join(part.ctc_text for part in drafted if part.ctc_text) if drafted else None,
        entropy=max((part.entropy or 0.0 for part in drafted), default=None),
        confidence=weakest.confidence if weakest else None,
        weakest_token=weakest.weakest_token if weakest else None,
        truncated=any(part.truncated for part in parts),
        llm_passes=sum(part.llm_passes for part in parts),
        language=mode(part.language for part in parts),
    )


def failure_of(pieces: Sequence[Piece]) -> str | None:
    """Why the system has no answer for one of the pieces. That fails the whole recording."""
    return next(filter(None, (piece.transcript.failure for piece in pieces)), None)


def _depth(route: str) -> int:
    """A family's own routes count as further than the built-in ones."""
    return ROUTES.index(route) if route in ROUTES else len(ROUTES)


def tagged_words(pieces: Sequence[Piece], task: str) -> list[Word] | None:
    """The words with their speakers or times, for the tasks that have them.

    The model numbers speakers anew in each piece, so those of different pieces get different labels.
    """
    if task not in (Task.speakers, Task.timestamps):
        return None
    words = []
    for number, piece in enumerate(pieces, start=1):
        offset_s = piece.start / SAMPLE_RATE
        text = piece.transcript.text
        if task == Task.speakers:
            prefix = f"{number}." if len(pieces) > 1 else ""
            words += [replace(word, speaker=f"{prefix}{word.speaker}") for word in parse_speakers(text)]
        else:
            for word in parse_timestamps(text, (piece.stop - piece.start) / SAMPLE_RATE):
                words.append(replace(word, start_s=offset_s + (word.start_s or 0), end_s=offset_s + (word.end_s or 0)))
    return words
