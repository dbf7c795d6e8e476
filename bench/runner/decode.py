"""A job's rows through the model, stored window by window."""

import time
from collections.abc import Iterator, Sequence

from bench.config.run import RunConfig
from bench.data.clips import Clip
from bench.data.entries import Utterance
from bench.records import SAMPLE_RATE, Row, Word
from bench.runner.pieces import Piece, joined, tagged_words
from bench.runner.timing import Advance, Timer
from bench.runner.windows import Rows
from bench.store.parts import Part
from bench.systems.base import System


def decode_parts(
    system: System, config: RunConfig, rows: Rows, indices: Sequence[int], advance: Advance
) -> Iterator[Part]:
    timer, since = Timer(system, config), time.perf_counter()
    for window in rows.windows(indices, system.window_s(config), config):
        yield _part(timer, window, rows.selection.utterances, time.perf_counter() - since, advance)
        since = time.perf_counter()


def _part(timer: Timer, window: list[Clip], utterances: list[Utterance], read_s: float, advance: Advance) -> Part:
    repeats = [timer.decode([clip.audio for clip in window], advance) for _ in range(timer.config.repeats)]
    pieces = repeats[0].pieces
    words = [tagged_words(of_clip, timer.config.task.name) for of_clip in pieces]
    return Part(
        indices=[clip.index for clip in window],
        rows=[manifest_row(utterances[one[0].index], *one) for one in zip(window, pieces, words, strict=True)],
        words=words,
        repeats=[timed.stage_s for timed in repeats],
        untimed_s={"read": read_s, "warm_up": sum(timed.warm_up_s for timed in repeats)},
        batch_size=repeats[-1].batch_size,
        peak_memory_bytes=max(timed.peak_memory_bytes for timed in repeats),
        llm_passes=sum(piece.transcript.llm_passes for of_clip in pieces for piece in of_clip),
        cut_rows=sum(len(of_clip) > 1 for of_clip in pieces),
        shrunk=timer.shrunk and bool(repeats[-1].batch_size),
        waited_s=sum(timed.waited_s for timed in repeats),
    )


def manifest_row(utterance: Utterance, clip: Clip, pieces: list[Piece], words: list[Word] | None = None) -> Row:
    row = Row(utterance.id, len(clip.audio) / SAMPLE_RATE, 0.0, utterance.text, "", failure=clip.failure)
    row.speaker, row.parent_id = utterance.speaker, utterance.parent_id
    row.chunk_index, row.chunk_count = utterance.chunk_index, utterance.chunk_count
    if pieces:
        found = joined(pieces)
        row.pred_text, row.route, row.truncated = found.text, found.route, found.truncated or None
        row.ctc_text, row.entropy = found.ctc_text, found.entropy
        row.confidence, row.weakest_token = found.confidence, found.weakest_token
        row.language = found.language
        if words is not None:
            row.tagged_text, row.pred_text = found.text, " ".join(word.word for word in words)
    return row
