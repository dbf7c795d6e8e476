"""A recording's transcription, with its words and their times, from the transcripts of its pieces."""

from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from bench.config.choices import Task
from bench.data.clips import Clip
from bench.records import SAMPLE_RATE, Transcription, Word
from bench.runner.pieces import Piece, failure_of, joined, tagged_words


def transcription_of(
    path: str, clip: Clip, start_s: float, passes: list[list[Piece]], task: Task, timed: bool
) -> Transcription:
    """Of a clip that begins `start_s` into its recording. A second pass, if there is one, is for word times."""
    pieces, *timing = passes
    result = Transcription(
        path=path,
        start_s=start_s,
        end_s=start_s + len(clip.audio) / SAMPLE_RATE,
        failure=clip.failure or failure_of(pieces),
    )
    if pieces and not result.failure:
        _fill(result, pieces, timed_pieces=timing[0] if timing else [], task=task, timed=timed)
    return result


def _fill(result: Transcription, pieces: list[Piece], timed_pieces: list[Piece], task: Task, timed: bool) -> None:
    whole = joined(pieces)
    words = tagged_words(pieces, task)
    result.route = whole.route
    result.truncated = whole.truncated or any(piece.transcript.truncated for piece in timed_pieces)
    result.text = whole.text.strip() if words is None else " ".join(word.word for word in words)
    if words is None and timed:
        words = []
        for piece in pieces:
            untimed = list(map(Word, piece.transcript.text.split()))
            words += _spread(untimed, piece.start / SAMPLE_RATE, piece.stop / SAMPLE_RATE)
    elif words and timed_pieces:
        words = borrow_times(words, tagged_words(timed_pieces, Task.timestamps) or [], result.end_s - result.start_s)
    result.words = words and [_shifted(word, result.start_s) for word in words]


def _shifted(word: Word, offset_s: float) -> Word:
    if word.start_s is None or word.end_s is None:
        return word
    return replace(word, start_s=round(offset_s + word.start_s, 3), end_s=round(offset_s + word.end_s, 3))


def borrow_times(words: list[Word], timed: list[Word], duration_s: float) -> list[Word]:
    """Give words the times of the same words in another transcript. The others share the gaps."""
    matcher = SequenceMatcher(a=[word.word.casefold() for word in words], b=[word.word.casefold() for word in timed])
    found: list[Word] = []
    for at, other, size in matcher.get_matching_blocks():
        gap_start_s = (found[-1].end_s or 0.0) if found else 0.0
        gap_end_s = (timed[other].start_s or 0.0) if size else duration_s
        found += _spread(words[len(found) : at], gap_start_s, gap_end_s)
        pairs = zip(words[at : at + size], timed[other : other + size], strict=True)
        found += [replace(word, start_s=match.start_s, end_s=match.end_s) for word, match in pairs]
    return found


def _spread(words: list[Word], start_s: float, end_s: float) -> list[Word]:
    edges = np.linspace(start_s, end_s, len(words) + 1).tolist()
    return [replace(word, start_s=edges[at], end_s=edges[at + 1]) for at, word in enumerate(words)]
