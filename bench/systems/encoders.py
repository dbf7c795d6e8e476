"""What the families whose work is nearly all in an encoder share: their precision, and their warm-up."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from bench.config.choices import EngineName
from bench.config.run import RunConfig
from bench.layers.mel import lengthen
from bench.records import SAMPLE_RATE
from bench.runtime.weights import narrow_block_linears
from bench.systems.base import System
from bench.systems.source import Source

WARM_UP_S = 30


class EncoderSystem(System):
    """Below float32 only the blocks' linear layers are narrow, except on `engine=transformers`."""

    min_samples: ClassVar[int] = 640  # shorter clips are filled with silence, or a convolution would have no output

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self._load(EngineName.packed)
        self.parameters = self.model.num_parameters()
        self._warmed: object = None  # what the last warm-up was for

    @abstractmethod
    def load_model(self, dtype: torch.dtype) -> Any:
        """The transformers model, on the CPU."""

    @abstractmethod
    def batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> Iterator[list[int]]:
        """The positions of each batch's clips."""

    @abstractmethod
    def warm_up(self, waves: list[np.ndarray], config: RunConfig) -> None:
        """Run a batch, and keep nothing."""

    def _load(self, engine: EngineName) -> None:
        self.model: Any = None  # the old weights go before the new come
        self.input_dtype = self.dtype if engine == EngineName.transformers else torch.float32
        self.model = self.load_model(self.input_dtype)
        if self.input_dtype != self.dtype:
            narrow_block_linears(self.model, self.dtype)
        self.model.to(self.device)
        self._engine = engine

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return 60.0  # attention over a whole clip grows with its square

    def select(self, config: RunConfig) -> None:
        """Make the loaded weights those of this job."""
        if self.dtype != torch.float32 and config.engine != self._engine:
            self._load(config.engine)

    @torch.inference_mode()
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        self.select(config)
        planned = list(self.batches(waves, config))
        job = config.engine, config.decoding.needs_frames
        if self._warmed != job:
            sample = planned[-1] if self.device.type == "cuda" else planned[-1][-1:]
            self.warm_up([lengthen(waves[at][: WARM_UP_S * SAMPLE_RATE], self.min_samples) for at in sample], config)
            self._warmed = job
        return max(map(len, planned))

    def release(self) -> None:
        self._warmed = None
