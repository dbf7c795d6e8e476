"""A job's model: found and checked first, loaded later."""

from dataclasses import dataclass, replace

import torch

from bench.config.choices import EngineName
from bench.config.run import DecodingConfig, RunConfig, TaskConfig
from bench.errors import UserError
from bench.runtime.devices import device_of, dtype_of
from bench.runtime.memory import keep_freed_host_memory
from bench.systems.base import Drafter, System
from bench.systems.languages import require_language
from bench.systems.presets import drafter_config
from bench.systems.registry import family_of
from bench.systems.source import Source, find_model


@dataclass
class Model:
    """A model that is found and checked, but not loaded."""

    config: RunConfig  # with every `auto` that the model and the machine decide filled in
    source: Source
    family: type[System]
    drafter: "Model | None" = None  # of `decoding.drafter`, if the method drafts

    @classmethod
    def of(cls, config: RunConfig, source: Source) -> "Model":
        """Resolve the settings for this checkpoint, or refuse them. No weights are fetched."""
        family = family_of(source, config.model.family)
        device = device_of(config.device)
        config = replace(
            config, device=str(device), dtype=dtype_of(config.dtype, device), batch_size=config.batch_limit or "auto"
        )
        config = family.resolve(source, config)
        return cls(config, source, family, _drafter_of(config) if config.decoding.drafter else None)

    @property
    def weights_key(self) -> tuple:
        """Equal for jobs that can share one loaded model, whatever their drafters."""
        return self.source.name, self.source.revision, self.family, self.config.device, self.config.dtype

    def load(self) -> System:
        """The model on its device, with its drafter."""
        device = torch.device(self.config.device)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        system = self.family(self.source, device, getattr(torch, self.config.dtype))
        if device.type == "cpu":
            keep_freed_host_memory()
        self.attach_drafter(system)
        return system

    def attach_drafter(self, system: System) -> None:
        """Give a loaded model this job's drafter, or none. One that it has already is not loaded again."""
        held, system.drafter = system.drafter, None
        if self.drafter is None:
            return
        if held is None or held.weights_key != self.drafter.weights_key:
            del held  # the last drafter goes before the next comes
            loaded = self.drafter.load()
        else:
            loaded = held.system
        system.drafter = Drafter(loaded, self.drafter.config, self.drafter.weights_key)


def _drafter_of(config: RunConfig) -> Model:
    name = config.decoding.drafter or ""
    if config.engine != EngineName.packed:
        raise UserError("decoding.drafter needs engine=packed: the leaderboard's scripts have no separate drafter")
    model_config = drafter_config(name, config.decoding.drafter_revision, config.model.trust_remote_code)
    source = find_model(model_config, key="decoding.drafter")
    family = family_of(source, model_config.family)
    if not (method := family.draft_method()):
        raise UserError(
            f"decoding.drafter={name} is no CTC model or Parakeet transducer; wav2vec2-base-960h is one, for English"
        )
    require_language(f"the drafter {source.name}", family.languages(source), config.dataset.language)
    own = replace(config, model=model_config, decoding=DecodingConfig(method=method.value), task=TaskConfig())
    return Model.of(own, source)
