"""Decoding many clips at once, a little ahead of whoever asks for them."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from bench.data.arrays import Samples
from bench.data.audio import Source, read_audio
from bench.errors import UserError

AHEAD_PER_CORE = 4  # clips
AHEAD_S = 4 * 3600  # of audio: 0.9 GB
LONG_S = 300  # decoding this much takes long enough to disturb a timed model
LEAST_BYTES_PER_S = 2000  # speech in Opus; bounds the length of a clip that does not state it


@dataclass(frozen=True, slots=True)
class Clip:
    """A row's waveform, or why it has none."""

    index: int  # into `Selection.utterances`
    audio: np.ndarray  # contiguous mono float32 at 16 kHz; empty after a failure
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """What to decode for a row, in the terms of `read_audio`."""

    index: int
    source: Source | UserError  # or why there is none
    start_s: float
    end_s: float | None
    duration_s: float | None  # as far as it is known
    channel: int | None = None
    maybe_cut: bool = False

    def estimate_s(self) -> float:
        """The clip's stated length, or the most that its file could hold."""
        if self.duration_s is not None or isinstance(self.source, UserError):
            return self.duration_s or 0
        if isinstance(self.source, Samples):
            return self.source.length_s
        size = len(self.source) if isinstance(self.source, bytes) else self.source.stat().st_size
        return size / LEAST_BYTES_PER_S


def decode_ahead(requests: Iterable[Request]) -> Iterator[Clip]:
    """Clips in order. Work is handed out only while the caller waits, so a paused caller has the cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pending: deque[tuple[Future[Clip], float]] = deque()
    ahead_s = 0.0
    any_long = False
    pool = ThreadPoolExecutor(cores, "decode")
    try:
        for request in requests:
            length_s = request.estimate_s()
            while pending and (len(pending) >= AHEAD_PER_CORE * cores or ahead_s + length_s > AHEAD_S):
                if any_long:  # long recordings go in waves that finish before the caller resumes
                    yield from _drain(pending)
                    ahead_s = 0.0
                    any_long = False
                else:
                    future, done_s = pending.popleft()
                    ahead_s -= done_s
                    yield future.result()
            pending.append((pool.submit(decode_clip, request), length_s))
            ahead_s += length_s
            any_long |= length_s > LONG_S
        yield from _drain(pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _drain(pending: deque[tuple[Future[Clip], float]]) -> Iterator[Clip]:
    wait([future for future, _ in pending])
    while pending:
        yield pending.popleft()[0].result()


def decode_clip(request: Request) -> Clip:
    """One clip, in this thread."""
    try:
        if isinstance(request.source, UserError):
            raise request.source
        audio = read_audio(request.source, request.start_s, request.end_s, request.channel, request.maybe_cut)
        return Clip(request.index, audio)
    except UserError as error:
        return Clip(request.index, np.empty(0, np.float32), str(error))
