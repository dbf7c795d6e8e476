"""What the benchmark asks of a peer."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from bench.config.run import RunConfig


class Peer(ABC):
    """Another way to run a checkpoint, loaded. It is made from a `Subject`, a `Model` of it and the `Options`."""

    packages: ClassVar[tuple[str, ...]] = ()  # of the `peers` extra
    batch_sizes: ClassVar[dict[str, tuple[int, ...]]]  # to try, by device

    def max_clip_s(self, config: RunConfig) -> float:
        """A longer recording is cut at pauses, on the peer's clock, and its pieces are batched."""
        return config.model.max_clip_s or np.inf

    @abstractmethod
    def transcribe(self, waves: list[np.ndarray], config: RunConfig) -> list[str]:
        """One batch, from waveforms to text, by the search that `config` names."""
