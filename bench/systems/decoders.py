"""What the families with a decoder share: their methods run through the cascade, with or without a drafter."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.decoding.cascade import Cascade
from bench.decoding.target import Target
from bench.engine.ops import plain
from bench.engine.ops.choice import OpsChoice
from bench.engine.ops.protocol import Ops
from bench.errors import UserError
from bench.records import Transcript
from bench.runtime.arrivals import Arrivals
from bench.runtime.clock import Clock
from bench.systems.base import System
from bench.systems.source import Source


class DecoderSystem(System):
    """A family that supplies a `Target` for each job."""

    takes_drafter = True

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.ops_choice = OpsChoice(device, self.notes)
        self._warmed: object = None

    @classmethod
    def resolve(cls, source: Source, config: RunConfig) -> RunConfig:
        config = super().resolve(source, config)
        decoding = config.decoding
        if decoding.method != Method.ar and not (decoding.draft or decoding.drafter):
            raise UserError(
                f"{source.name} has no CTC head, so decoding={decoding.method} needs a drafter, "
                "such as decoding.drafter=wav2vec2-base-960h"
            )
        if decoding.method == Method.lossless and decoding.num_beams != 1:
            raise UserError("decoding=lossless is greedy: it takes decoding.num_beams=1")
        if decoding.method == Method.lossless and config.engine != EngineName.packed:
            raise UserError("decoding=lossless needs engine=packed; decoding=ar gives the same text on this engine")
        return config

    @classmethod
    def has_ctc_head(cls) -> bool:
        return False  # its `decoding=ctc` is the drafter alone

    @abstractmethod
    def target(self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops) -> Target:
        """The model, set up for these clips."""

    @torch.inference_mode()
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        def prepare_with(waves: Sequence[np.ndarray], ops: Ops) -> int:
            target = self.target(waves, config, ops)
            in_flight = target.reserve()
            job = config.decoding, config.engine, target.plan, ops
            if self._warmed != job:
                Cascade(target, config.decoding).warm_up(Clock(self.device))
                self._warmed = job
            return in_flight

        if config.decoding.method == Method.ctc and self.drafter:
            return 0  # no clip reaches this model
        if config.engine != EngineName.packed:
            return prepare_with(waves, plain)
        return self.ops_choice.warm_up(prepare_with, waves, config.decoding.method)

    @torch.inference_mode()
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        drafts = self.drafter.draft(waves, config, clock) if self.drafter else None
        yield from Cascade(self.target(waves, config, self.ops_choice.ops), config.decoding).decode(clock, drafts)

    @torch.inference_mode()
    def transcribe_arrivals(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock, arrivals: Arrivals
    ) -> Iterator[tuple[int, Transcript]]:
        """On the packed engine, new clips join between any two of the decoder's passes."""
        if config.engine != EngineName.packed or config.task.segments > 1:
            yield from super().transcribe_arrivals(waves, config, clock, arrivals)
            return
        cascade = Cascade(self.target(waves, config, self.ops_choice.ops), config.decoding)
        while arrivals.pending:
            if clips := arrivals.take():
                drafts = self.drafter.draft([waves[clip] for clip in clips], config, clock) if self.drafter else None
                yield from cascade.submit(clips, clock, drafts)
            yield from cascade.step(clock)

    def release(self) -> None:
        self._warmed = None
