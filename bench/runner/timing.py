"""Decoding clips that are in memory, on the clock. Every RTFx comes from here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.data.pauses import cut_at_pauses
from bench.errors import UserError
from bench.records import SAMPLE_RATE
from bench.runner.pieces import Piece
from bench.runtime.clock import Clock, waited_s
from bench.runtime.memory import used_bytes
from bench.systems.base import System

Advance = Callable[[float, float], None]  # seconds of audio done, and the share of a row that they were


@dataclass
class Timed:
    pieces: list[list[Piece]]  # of each clip
    stage_s: dict[str, float]
    warm_up_s: float
    batch_size: int
    peak_memory_bytes: int
    waited_s: float  # for a core, inside the clock


class Timer:
    """Decodes one job's clips. When memory runs out it halves the batch, for the rest of the job."""

    def __init__(self, system: System, config: RunConfig) -> None:
        self.system, self.config = system, config
        self.shrunk = False

    def decode(self, waves: Sequence[np.ndarray], advance: Advance = lambda *_: None) -> Timed:
        """An empty wave, as an unreadable clip has, gets no pieces and takes no time."""
        advance(0, sum(not len(wave) for wave in waves))
        if not any(map(len, waves)):
            return Timed([[] for _ in waves], {}, 0.0, 0, 0, 0.0)
        while True:
            self._in_flight = self.config.batch_limit or len(waves)
            try:
                return self._attempt(waves, advance)
            except (torch.OutOfMemoryError, MemoryError):
                pass  # out of the handler, the traceback lets go of the attempt's tensors
            except RuntimeError as error:
                if "can't allocate memory" not in str(error):  # how torch says it on a CPU
                    raise
            self.system.release()
            if self._in_flight == 1:
                raise UserError("out of memory with one clip at a time: lower model.max_clip_s or decoding.num_beams")
            self.config, self.shrunk = replace(self.config, batch_size=self._in_flight // 2), True

    def _attempt(self, waves: Sequence[np.ndarray], advance: Advance) -> Timed:
        clock, longest = Clock(self.system.device), (self.config.model.max_clip_s or np.inf) * SAMPLE_RATE
        spans = [(clip, 0, len(wave)) for clip, wave in enumerate(waves) if 0 < len(wave) <= longest]
        for clip, wave in enumerate(waves):
            if len(wave) > longest:
                clock.enter("cut")
                spans += [(clip, *span) for span in cut_at_pauses(wave, longest / SAMPLE_RATE)]
        clock.stop()
        spans.sort()
        parts = [waves[clip][start:stop] for clip, start, stop in spans]
        began = time.perf_counter()
        self._in_flight = self.system.prepare(parts, self.config)
        warm_up_s = time.perf_counter() - began

        transcripts, waited_before_s = {}, waited_s()
        clock.enter("other")
        for at, transcript in self.system.transcribe(parts, self.config, clock):
            transcripts[at] = transcript
            advance(len(parts[at]) / SAMPLE_RATE, len(parts[at]) / len(waves[spans[at][0]]))
        clock.stop()
        waited = waited_s() - waited_before_s
        pieces: list[list[Piece]] = [[] for _ in waves]
        for at, (clip, start, stop) in enumerate(spans):
            pieces[clip].append(Piece(start, stop, transcripts[at]))
        return Timed(pieces, dict(clock.stage_s), warm_up_s, self._in_flight, used_bytes(self.system.device), waited)
