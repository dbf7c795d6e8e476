"""A family with a decoder whose reference, and whose `engine=transformers`, are its `StockCall`."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import torch

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.decoding.batchwise import stored_batches
from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.clock import Clock
from bench.systems.decoders import DecoderSystem
from bench.systems.source import Source
from bench.systems.stock.call import StockCall
from bench.systems.stock.steering import require_plain_search


class CalledSystem(DecoderSystem):
    """Loads `model`, `processor` and `tokenizer`. A family names its `Call`, and supplies `target`."""

    Call: ClassVar[type[StockCall]]
    methods: ClassVar[tuple[str, ...]] = (Method.ar, Method.speculative, Method.lossless, Method.ctc)
    has_own_search: ClassVar[bool] = True  # its `target` searches on the packed engine, not with `generate`

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.processor = self.Call.load_processor(source)
        self.tokenizer = self.processor.tokenizer
        self.model = self.Call.load_model(source, dtype).to(device)
        self.parameters = self.model.num_parameters()

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        cls.Call.check(source, config)
        if cls.has_own_search and config.engine == EngineName.packed:
            require_plain_search(source.name, source.read_json("generation_config.json"))
        return super().check(source, config)

    def call(self, config: RunConfig) -> StockCall:
        """For this job. A packed target takes its `language`, `token_limit`, `end_tokens` and `text` from it."""
        return self.Call(self.source, self.model, self.processor, config)

    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        if config.engine == EngineName.packed:
            return super().prepare(waves, config)
        self.call(config.with_decoding(max_new_tokens=2))([min(waves, key=len)[:SAMPLE_RATE]])
        return len(stored_batches(range(len(waves)), config.batch_limit)[0])

    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        if config.engine == EngineName.packed:
            yield from super().transcribe(waves, config, clock)
            return
        clock.enter("generate")
        call = self.call(config)
        for batch in stored_batches(range(len(waves)), config.batch_limit):
            yield from zip(batch, call([waves[clip] for clip in batch]), strict=True)

    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        return self.call(config)([wave])[0]
