"""A job's model: found and checked first, loaded later."""

from dataclasses import dataclass, replace

import torch

from bench.config.run import RunConfig
from bench.runtime.memory import keep_freed_host_memory
from bench.systems.base import System
from bench.systems.families import device_of, dtype_of, family_of
from bench.systems.source import Source


@dataclass
class Model:
    """A model that is found and checked, but not loaded."""

    config: RunConfig  # with every `auto` that the model and the machine decide filled in
    source: Source
    family: type[System]
    drafter: "Model | None" = None  # of `decoding.drafter`, if the method drafts

    @classmethod
    def of(cls, config: RunConfig, source: Source) -> "Model":
        family, device = family_of(source, config.model.family), device_of(config)
        size = config.batch_limit or "auto"
        config = replace(config, device=str(device), dtype=dtype_of(config, device), batch_size=size)
        return cls(family.resolve(source, config), source, family)

    @property
    def weights_key(self) -> tuple:
        """Equal for jobs that can share one loaded model."""
        return self.source.name, self.source.revision, self.family, self.config.device, self.config.dtype

    def load(self) -> System:
        device = torch.device(self.config.device)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        system = self.family(self.source, device, getattr(torch, self.config.dtype))
        if device.type == "cpu":
            keep_freed_host_memory()
        return system
