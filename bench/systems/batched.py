"""What the families that run on stock transformers share: loading, batching and warming up."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
import soxr
import torch
from transformers import AutoFeatureExtractor, AutoTokenizer

from bench.config.run import RunConfig
from bench.engine.checkpoint import load_weights
from bench.engine.features import lengthen
from bench.engine.packing import batches, longest_first
from bench.engine.stock import stored_batches
from bench.errors import UserError
from bench.records import SAMPLE_RATE, Transcript
from bench.runtime.clock import Clock
from bench.systems.base import System
from bench.systems.source import Source


class Batched(System):
    auto_class: ClassVar[Any]
    stage: ClassVar[str]
    least_samples: ClassVar[int]  # shorter clips are filled with silence, or a convolution would have no output

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        trust = {"trust_remote_code": source.trust_remote_code}
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(source.folder, **trust)
            self.extractor = self.load_extractor()
        except (ImportError, OSError, ValueError) as error:
            raise UserError(f"cannot load the processor of {source.name}: {' '.join(str(error).split())}") from error
        self.model = load_weights(self.auto_class, source.fetch(), dtype, **trust).to(device)
        self.parameters = self.model.num_parameters()
        self.warm = False

    def load_extractor(self) -> Any:
        return AutoFeatureExtractor.from_pretrained(self.source.folder, trust_remote_code=self.source.trust_remote_code)

    def features(self, waves: list[np.ndarray], **options: Any) -> Any:
        if (rate := self.extractor.sampling_rate) != SAMPLE_RATE:
            waves = [soxr.resample(wave, SAMPLE_RATE, rate) for wave in waves]
        return self.extractor(waves, sampling_rate=rate, return_tensors="pt", **options).to(self.device, self.dtype)

    def pads_exactly(self) -> bool:
        """Whether `decode` gives clips of unequal length what they would get alone."""
        return False

    def cost_s(self, wave: np.ndarray) -> float:
        return len(wave) / SAMPLE_RATE

    def budget_s(self) -> float:
        """The most audio in a batch."""
        return 600 if self.device.type == "cuda" else 6  # a CPU is slower on anything that outgrows its cache

    def batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> Iterator[list[int]]:
        if config.engine == "transformers":
            yield from map(list, stored_batches(len(waves), config.batch_limit))
            return
        order, costs = longest_first([len(wave) for wave in waves]), [self.cost_s(wave) for wave in waves]
        for _, alike in groupby(order, lambda at: self.pads_exactly() or len(waves[at])):
            yield from batches(alike, costs, self.budget_s(), config.batch_limit)

    @abstractmethod
    def decode(self, waves: list[np.ndarray], config: RunConfig) -> list[Transcript]: ...

    @torch.inference_mode()
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        planned = list(self.batches(waves, config))
        if not self.warm:
            sample = planned[-1] if self.device.type == "cuda" else planned[-1][-1:]
            self.decode([lengthen(waves[at][: 30 * SAMPLE_RATE], self.least_samples) for at in sample], config)
            self.warm = True
        return max(map(len, planned))

    @torch.inference_mode()
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        clock.enter(self.stage)
        for batch in self.batches(waves, config):
            transcripts = self.decode([lengthen(waves[at], self.least_samples) for at in batch], config)
            yield from zip(batch, transcripts, strict=True)

    def release(self) -> None:
        self.warm = False
