"""Plain audio files through a model, with no references and no stored run."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from bench.config.run import RunConfig
from bench.data.clips import Request, decode_ahead
from bench.records import SAMPLE_RATE, Transcription, Word
from bench.runner.models import Model
from bench.runner.pieces import Piece, joined, tagged_words
from bench.runner.progress import progress_bar, say
from bench.runner.timing import Timer
from bench.runner.windows import in_windows
from bench.systems.source import find_model

CUE_S = 10.0  # without the model's own word times, pieces this short keep spread-out ones near the truth


def transcribe_files(
    files: list[Path], config: RunConfig, start_s: float, end_s: float | None, timed: bool, timing: RunConfig | None
) -> Iterator[Transcription]:
    """`timing` is a second pass for word times, since one answer cannot hold both speakers and times."""
    if timed and config.task.name not in ("speakers", "timestamps") and not config.model.max_clip_s:
        config = replace(config, model=replace(config.model, max_clip_s=CUE_S))
    source = find_model(config.model)
    models = [Model.of(one, source) for one in (config, timing) if one]
    for note in source.notes:
        say(note)
    system, config = models[0].load(), models[0].config
    timers = [Timer(system, model.config) for model in models]
    clips = decode_ahead(Request(at, file, start_s, end_s, None) for at, file in enumerate(files))
    for window in in_windows(clips, system.window_s(config), config):
        waves = [clip.audio for clip in window]
        with progress_bar("transcribing", [len(wave) / SAMPLE_RATE for wave in waves] * len(timers)) as advance:
            passes = [timer.decode(waves, advance).pieces for timer in timers]
        for clip, pieces, *times in zip(window, *passes, strict=True):
            result = Transcription(str(files[clip.index]), start_s, start_s + len(clip.audio) / SAMPLE_RATE)
            result.failure = clip.failure
            if pieces:
                _fill(result, pieces, times[0] if times else [], config.task.name, timed)
            yield result


def _fill(result: Transcription, pieces: list[Piece], timed_pieces: list[Piece], task: str, timed: bool) -> None:
    whole, words = joined(pieces), tagged_words(pieces, task)
    result.route = whole.route
    result.truncated = whole.truncated or any(piece.transcript.truncated for piece in timed_pieces)
    result.text = whole.text.strip() if words is None else " ".join(word.word for word in words)
    if words is None and timed:
        words = []
        for piece in pieces:
            said = list(map(Word, piece.transcript.text.split()))
            words += _spread(said, piece.start / SAMPLE_RATE, piece.stop / SAMPLE_RATE)
    elif words and timed_pieces:
        words = borrow_times(words, tagged_words(timed_pieces, "timestamps") or [], result.end_s - result.start_s)
    result.words = words and [
        word
        if word.start_s is None or word.end_s is None
        else replace(word, start_s=round(result.start_s + word.start_s, 3), end_s=round(result.start_s + word.end_s, 3))
        for word in words
    ]


def borrow_times(words: list[Word], timed: list[Word], duration_s: float) -> list[Word]:
    """Give words the times of the same words in another transcript. The others share the gaps."""
    ours, theirs = ([word.word.casefold() for word in some] for some in (words, timed))
    out, done, since_s = list[Word](), 0, 0.0
    for at, other, size in SequenceMatcher(None, ours, theirs).get_matching_blocks():
        out += _spread(words[done:at], since_s, (timed[other].start_s or 0) if size else duration_s)
        pairs = zip(words[at : at + size], timed[other : other + size], strict=True)
        out += [replace(word, start_s=match.start_s, end_s=match.end_s) for word, match in pairs]
        done, since_s = at + size, (out[-1].end_s or 0) if out else 0.0
    return out


def _spread(words: list[Word], start_s: float, end_s: float) -> list[Word]:
    edges = np.linspace(start_s, end_s, len(words) + 1).tolist()
    return [replace(word, start_s=edges[at], end_s=edges[at + 1]) for at, word in enumerate(words)]
