"""A family that decodes by its `StockCall`, a batch at a time."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.decoding.batchwise import stored_batches
from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.clock import Clock
from bench.systems.base import System
from bench.systems.source import Source
from bench.systems.stock.call import StockCall
from bench.systems.stock.steering import overruled, with_stored_penalty


class Calling(System):
    """Loads `model`, `processor` and `tokenizer`. Its batches are the leaderboard's, and its reference is one clip."""

    Call: ClassVar[type[StockCall]]
    _warm_call: RunConfig | None = None  # the settings that the stock call is warmed up for

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        call_type = self.call_type(source)
        self.processor = call_type.load_processor(source)
        self.tokenizer = self.processor.tokenizer
        self.model = call_type.load_model(source, dtype).to(device)
        self.parameters = self.model.num_parameters()
        self.notes += overruled(source.read_json("generation_config.json"))

    @classmethod
    def call_type(cls, source: Source) -> type[StockCall]:
        """How this checkpoint is called."""
        return cls.Call

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        cls.call_type(source).check(source, config)
        return super().check(source, with_stored_penalty(config, source.read_json("generation_config.json")))

    def call(self, config: RunConfig) -> StockCall:
        """For this job. A packed target takes its `language`, `token_limit`, `end_tokens` and `text` from it."""
        return self.call_type(self.source)(self.source, self.model, self.processor, config)

    def call_batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> list[list[int]]:
        """The positions of each call's clips."""
        return stored_batches(range(len(waves)), config.batch_limit)

    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        if self._warm_call != config:
            self.call(config.with_decoding(max_new_tokens=2))([min(waves, key=len)[:SAMPLE_RATE]])
            self._warm_call = config
        return max(map(len, self.call_batches(waves, config)))

    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        clock.enter("generate")
        return self.call(config).in_batches(waves, self.call_batches(waves, config))

    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        return self.call(config)([wave])[0]

    def release(self) -> None:
        self._warm_call = None
