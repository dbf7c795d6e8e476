"""Decoding clips that are in memory, on the clock. Every RTFx comes from here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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
    """One decoding of some clips."""

    pieces: list[list[Piece]]  # of each clip
    stage_s: dict[str, float]
    warm_up_s: float
    batch_size: int
    peak_memory_bytes: int
    waited_s: float  # for a core, inside the clock


class _Span(NamedTuple):
    clip: int
    start: int  # in samples
    stop: int


class Timer:
    """Decodes one job's clips. When memory runs out it halves the batch, for the rest of the job."""

    def __init__(self, system: System, config: RunConfig, for_a_run: bool = True) -> None:
        """Only a run reports memory and waits for a core. Reading them would slow a short call down."""
        self.system = system
        self._for_a_run = for_a_run
        self.config = config
        self.shrunk = False

    @property
    def notes(self) -> list[str]:
        """What the model and its drafter have to say of how they ran."""
        drafter = self.system.drafter
        return [*self.system.notes, *(drafter.system.notes if drafter else ())]

    def decode(self, waves: Sequence[np.ndarray], advance: Advance = lambda *_: None, prepared: bool = False) -> Timed:
        """An empty wave, as an unreadable clip has, gets no pieces and takes no time.

        With `prepared`, the system's last `prepare` was with this config, for at least as many and as long clips.
        """
        advance(0, sum(not len(wave) for wave in waves))
        if not any(map(len, waves)):
            nothing: list[list[Piece]] = [[] for _ in waves]
            return Timed(nothing, stage_s={}, warm_up_s=0.0, batch_size=0, peak_memory_bytes=0, waited_s=0.0)
        while True:
            self._in_flight = self.config.batch_limit or len(waves)
            try:
                return self._attempt(waves, advance, prepared)
            except (torch.OutOfMemoryError, MemoryError):
                pass  # out of the handler, the traceback lets go of the attempt's tensors
            except RuntimeError as error:
                if "can't allocate memory" not in str(error):  # how torch says it on a CPU
                    raise
            self.system.release()
            prepared = False
            if self._in_flight == 1:
                raise UserError("out of memory with one clip at a time: lower model.max_clip_s or decoding.num_beams")
            self.config = replace(self.config, batch_size=self._in_flight // 2)
            self.shrunk = True

    def _attempt(self, waves: Sequence[np.ndarray], advance: Advance, prepared: bool) -> Timed:
        system, clock = self.system, Clock(self.system.device)
        spans = self._spans(waves, clock)
        parts = [waves[span.clip][span.start : span.stop] for span in spans]
        self._in_flight = min(self.config.batch_limit or len(parts), len(parts))  # should warm-up itself run out

        began = time.perf_counter()
        if not prepared:
            drafting = system.drafter.prepare(parts, self.config) if system.drafter else 0
            self._in_flight = system.prepare(parts, self.config) or drafting
        warm_up_s = time.perf_counter() - began

        transcripts = {}
        waited_before_s = waited_s() if self._for_a_run else 0.0
        clock.enter("other")
        for at, transcript in system.transcribe(parts, self.config, clock):
            transcripts[at] = transcript
            advance(len(parts[at]) / SAMPLE_RATE, len(parts[at]) / len(waves[spans[at].clip]))
        clock.stop()
        waited = waited_s() - waited_before_s if self._for_a_run else 0.0

        pieces: list[list[Piece]] = [[] for _ in waves]
        for at, span in enumerate(spans):
            pieces[span.clip].append(Piece(span.start, span.stop, transcripts[at]))
        return Timed(
            pieces,
            stage_s=dict(clock.stage_s),
            warm_up_s=warm_up_s,
            batch_size=self._in_flight,
            peak_memory_bytes=used_bytes(system.device) if self._for_a_run else 0,
            waited_s=waited,
        )

    def _spans(self, waves: Sequence[np.ndarray], clock: Clock) -> list[_Span]:
        """What the model gets: each clip whole, or in pieces if it is too long. Cutting is on the clock."""
        max_samples = (self.config.model.max_clip_s or np.inf) * SAMPLE_RATE
        spans = []
        for clip, wave in enumerate(waves):
            if len(wave) > max_samples:
                clock.enter("cut")
                spans += [
                    _Span(clip, start, stop) for start, stop in cut_at_pauses(wave, self.system.piece_s(self.config))
                ]
            elif len(wave):
                spans.append(_Span(clip, 0, len(wave)))
        clock.stop()
        return spans
