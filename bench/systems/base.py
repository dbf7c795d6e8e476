"""What the runner asks of a model family."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch

from bench.config.checks import for_method
from bench.config.run import RunConfig, TaskConfig
from bench.errors import UserError
from bench.records import Transcript
from bench.runtime.clock import Clock
from bench.systems.source import Source

HOUR_S = 3600.0


class System(ABC):
    methods: ClassVar[tuple[str, ...]]  # the default first
    parameters = 0

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        """Subclasses load their weights here."""
        self.source, self.device, self.dtype = source, device, dtype

    @classmethod
    def resolve(cls, source: Source, config: RunConfig) -> RunConfig:
        """Fill in what the model decides, and refuse what it cannot do. Runs before any weights are fetched."""
        method = cls.methods[0] if config.decoding.method == "auto" else config.decoding.method
        if method not in cls.methods:
            raise UserError(f"{source.name} cannot do decoding={method}; it has {', '.join(cls.methods)}")
        model = replace(config.model, max_clip_s=config.model.max_clip_s or cls.max_clip_s(source, config))
        return cls.check(source, replace(config, model=model, decoding=for_method(config.decoding, method)))

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        """The family's own part of `resolve`."""
        if config.task != TaskConfig() or config.model.system_prompt:
            raise UserError(f"{source.name} takes no prompt, so it has only task=asr with no options")
        return replace(config, decoding=replace(config.decoding, draft=None))

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        """The length above which a recording is cut, unless the user sets one."""
        return 30.0

    def window_s(self, config: RunConfig) -> float:
        """How much audio to hand over at once: enough to batch well, and about a minute's work at most."""
        if self.device.type == "cuda":
            return 2 * HOUR_S * min(1, (config.batch_limit or 16) / 16)
        return float(np.clip(2e11 / max(1, self.parameters), 120, HOUR_S))

    @abstractmethod
    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        """Allocate and warm up, off the clock, keeping nothing of the clips. Returns the most clips in flight."""

    @abstractmethod
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        """Each clip's position and transcript, in any order. `clock.enter` names the stages."""

    def release(self) -> None:  # noqa: B027
        """Free what `prepare` allocated."""
