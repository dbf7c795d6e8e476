"""Decoding clips that are in memory, on the clock. Every RTFx and every latency comes from here."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.data.pauses import cut_at_pauses
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Transcript
from bench.runner.pieces import Piece
from bench.runtime.arrivals import Arrivals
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
    latency_s: dict[int, float] = field(default_factory=dict)  # by clip, if they arrived one by one


class _Span(NamedTuple):
    clip: int
    start: int  # in samples
    stop: int


class Schedule(NamedTuple):
    """How clips arrive, if not all at once."""

    planned_s: dict[int, float] | None = None  # by clip; None if each arrives when the one before is answered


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

    def decode(
        self,
        waves: Sequence[np.ndarray],
        advance: Advance = lambda *_: None,
        prepared: bool = False,
        schedule: Schedule | None = None,
    ) -> Timed:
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
                return self._attempt(waves, advance, prepared, schedule)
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

    def _attempt(
        self, waves: Sequence[np.ndarray], advance: Advance, prepared: bool, schedule: Schedule | None
    ) -> Timed:
        system, clock = self.system, Clock(self.system.device)
        spans, cut_s = self._spans(waves, clock)
        parts = [waves[span.clip][span.start : span.stop] for span in spans]
        self._in_flight = min(self.config.batch_limit or len(parts), len(parts))  # should warm-up itself run out

        began = time.perf_counter()
        if not prepared:
            drafting = system.drafter.prepare(parts, self.config) if system.drafter else 0
            self._in_flight = system.prepare(parts, self.config) or drafting
        warm_up_s = time.perf_counter() - began

        order, arrivals = self._arrivals(spans, schedule, clock) if schedule else ([], None)
        transcripts = {}
        waited_before_s = waited_s() if self._for_a_run else 0.0
        clock.enter("other")
        for at, transcript in self._transcribe(parts, clock, arrivals):
            transcripts[at] = transcript
            advance(len(parts[at]) / SAMPLE_RATE, len(parts[at]) / len(waves[spans[at].clip]))
        clock.stop()
        waited = waited_s() - waited_before_s if self._for_a_run else 0.0

        answered_s = arrivals.latency_s if arrivals else {}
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
            latency_s={order[at]: cut_s[order[at]] + time_s for at, time_s in answered_s.items()},
        )

    def _arrivals(self, spans: list[_Span], schedule: Schedule, clock: Clock) -> tuple[list[int], Arrivals]:
        """The clips in their order of arrival, and a request for each."""
        parts_of: dict[int, list[int]] = {}
        for at, span in enumerate(spans):
            parts_of.setdefault(span.clip, []).append(at)
        planned = schedule.planned_s
        order = list(parts_of) if planned is None else sorted(parts_of, key=planned.__getitem__)
        planned_s = None if planned is None else [planned[clip] for clip in order]
        self._in_flight = max(1, self._in_flight)
        if planned is None:
            self._in_flight = min(self._in_flight, max(map(len, parts_of.values())))
        return order, Arrivals([parts_of[clip] for clip in order], planned_s, self._in_flight, clock)

    def _transcribe(
        self, parts: list[np.ndarray], clock: Clock, arrivals: Arrivals | None
    ) -> Iterator[tuple[int, Transcript]]:
        if arrivals is None:
            yield from self.system.transcribe(parts, self.config, clock)
            return
        family = System if _has_own_transcribe(type(self.system)) else type(self.system)
        for at, transcript in family.transcribe_arrivals(self.system, parts, self.config, clock, arrivals):
            arrivals.answer(at)
            yield at, transcript

    def _spans(self, waves: Sequence[np.ndarray], clock: Clock) -> tuple[list[_Span], list[float]]:
        """What the model gets: each clip whole, or in pieces if it is too long. Also the time of cutting each."""
        max_samples = (self.config.model.max_clip_s or np.inf) * SAMPLE_RATE
        spans = []
        cut_s = [0.0] * len(waves)
        for clip, wave in enumerate(waves):
            if len(wave) > max_samples:
                before_s = clock.stop()
                clock.enter("cut")
                spans += [
                    _Span(clip, start, stop) for start, stop in cut_at_pauses(wave, self.system.piece_s(self.config))
                ]
                cut_s[clip] = clock.stop() - before_s
            elif len(wave):
                spans.append(_Span(clip, 0, len(wave)))
        return spans, cut_s


def _has_own_transcribe(family: type[System]) -> bool:
    """Whether a user's subclass changes `transcribe`, which the built-in `transcribe_arrivals` would go around."""
    for parent in family.__mro__:
        if "transcribe_arrivals" in vars(parent):
            break
        if "transcribe" in vars(parent) and not parent.__module__.startswith("bench."):
            return True
    return False
