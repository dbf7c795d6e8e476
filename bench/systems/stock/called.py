"""A packed family with a decoder whose reference, and whose `engine=transformers`, are its `StockCall`."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.records import Transcript
from bench.runtime.clock import Clock
from bench.systems.decoders import DecoderSystem
from bench.systems.source import Source
from bench.systems.stock.calling import Calling
from bench.systems.stock.steering import require_plain_search


class CalledSystem(DecoderSystem, Calling):
    """A family names its `Call`, and supplies `target`."""

    methods: ClassVar[tuple[str, ...]] = (Method.ar, Method.speculative, Method.lossless, Method.ctc)
    quantizes = True

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        if config.engine == EngineName.packed:
            require_plain_search(source.name, source.read_json("generation_config.json"))
        return super().check(source, config)

    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        if config.engine == EngineName.packed:
            return super().prepare(waves, config)
        return Calling.prepare(self, waves, config)

    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        if config.engine == EngineName.packed:
            return super().transcribe(waves, config, clock)
        return Calling.transcribe(self, waves, config, clock)

    def release(self) -> None:
        super().release()
        Calling.release(self)
