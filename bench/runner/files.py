"""Plain audio files through a model, with no references and no stored run."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from bench.config.choices import Task
from bench.config.run import RunConfig
from bench.data.clips import Request, decode_ahead
from bench.records import SAMPLE_RATE, Transcription, Word
from bench.runner.models import Model
from bench.runner.pieces import Piece, failure_of, joined, tagged_words
from bench.runner.progress import progress_bar, say
from bench.runner.timing import Timer
from bench.runner.windows import in_windows
from bench.systems.source import find_model

CUE_S = 10.0  # without the model's own word times, pieces this short keep spread-out ones near the truth


def transcribe_files(
    files: list[Path], config: RunConfig, start_s: float, end_s: float | None, timed: bool, timing: RunConfig | None
) -> Iterator[Transcription]:
    """The transcription of each file from `start_s` to `end_s`, in order. With `timed`, every word has times.

    `timing` is a second pass for word times, since one answer cannot hold both speakers and times.
    """
    if timed and config.task.name not in (Task.speakers, Task.timestamps) and not config.model.max_clip_s:
        config = replace(config, model=replace(config.model, max_clip_s=CUE_S))
    source = find_model(config.model)
    model = Model.of(config, source)
    configs = [model.config, Model.of(timing, source).config] if timing else [model.config]
    for note in source.notes:
        say(note)
    system = model.load()
    timers = [Timer(system, one) for one in configs]
    channel = config.dataset.channel_index
    clips = decode_ahead(
        Request(index=index, source=file, start_s=start_s, end_s=end_s, duration_s=None, channel=channel)
        for index, file in enumerate(files)
    )
    for window in in_windows(clips, system.window_s(model.config), model.config):
        waves = [clip.audio for clip in window]
        with progress_bar("transcribing", [len(wave) / SAMPLE_RATE for wave in waves] * len(timers)) as advance:
            passes = [timer.decode(waves, advance).pieces for timer in timers]
        for at, clip in enumerate(window):
            pieces = passes[0][at]
            result = Transcription(
                path=str(files[clip.index]),
                start_s=start_s,
                end_s=start_s + len(clip.audio) / SAMPLE_RATE,
                failure=clip.failure or failure_of(pieces),
            )
            if pieces and not result.failure:
                _fill(result, pieces, timed_pieces=passes[1][at] if timing else [], task=config.task.name, timed=timed)
            yield result
    for note in timers[0].notes:
        say(note)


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
