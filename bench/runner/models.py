"""A job's model: found and checked first, loaded later."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from bench.config.choices import Dtype, EngineName
from bench.config.run import DecodingConfig, RunConfig, TaskConfig
from bench.errors import UserError
from bench.paths import BUNDLED
from bench.runner.code import unread_keys
from bench.runner.rules import with_resolved_rules
from bench.runner.scenarios import with_scenario_resolved, without_padded_batches
from bench.runtime.devices import device_of, dtype_of
from bench.runtime.memory import keep_freed_host_memory
from bench.runtime.weights import narrow_block_linears
from bench.systems.base import Drafter, System
from bench.systems.languages import require_language
from bench.systems.presets import drafter_config
from bench.systems.registry import family_of
from bench.systems.source import Source, find_model

SERVED = "bench.systems.served.system:Served"
# What stands in a config for a key that the family ignores, so that a sweep over it runs once.
UNSET = {"engine": EngineName.packed, "dtype": Dtype.auto, "device": "cpu"}


@dataclass
class Model:
    """A model that is found and checked, but not loaded."""

    config: RunConfig  # with every `auto` that the model and the machine decide filled in
    source: Source
    family: type[System]
    drafter: "Model | None" = None  # of `decoding.drafter`, if the method drafts
    ignored_keys: frozenset[str] = frozenset()  # those of engine, dtype and device that change nothing
    label: str | None = None  # for messages, where another model of the sweep has the same name

    @classmethod
    def of(cls, config: RunConfig, source: Source) -> "Model":
        """Resolve the settings for this checkpoint, or refuse them. No weights are fetched."""
        family = family_of(source, config.model.family or (SERVED if config.model.url else None))
        ignored = _ignored_keys(family, config)
        unset: dict[str, Any] = {key: UNSET[key] for key in ignored}
        config = without_padded_batches(with_scenario_resolved(replace(config, **unset)))
        device = device_of(config.device)
        dtype = config.dtype if "dtype" in ignored else dtype_of(config.dtype, device)
        config = replace(config, device=str(device), dtype=dtype, batch_size=config.batch_limit or "auto")
        config = family.resolve(source, config)
        config = replace(config, decoding=with_resolved_rules(config.decoding))
        return cls(config, source, family, _drafter_of(config) if config.decoding.drafter else None, ignored)

    @property
    def path(self) -> Path | None:
        """The folder of a user's own checkpoint."""
        model = self.config.model
        return None if self.source.on_hub or model.url or model.id.startswith(BUNDLED) else self.source.folder.resolve()

    @property
    def weights_key(self) -> tuple:
        """Equal for jobs that can share one loaded model, whatever their drafters."""
        return self.source.name, self.source.revision, self.family, self.config.device, self.config.dtype

    def load(self) -> System:
        """The model on its device, with its drafter."""
        device = torch.device(self.config.device)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        dtype = dtype_of(self.config.dtype, device)
        system = self.family(self.source, device, torch.float32 if dtype == Dtype.int8 else getattr(torch, dtype))
        if dtype == Dtype.int8:
            narrow_block_linears(system.model, torch.int8)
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


def _ignored_keys(family: type[System], config: RunConfig) -> frozenset[str]:
    """Those that the family declares, and those that a user's own family never reads."""
    if unknown := set(family.ignored_keys) - UNSET.keys():
        raise UserError(f"{family.__name__}.ignored_keys holds {min(unknown)}; it may hold {', '.join(UNSET)}")
    ignored = frozenset(family.ignored_keys)
    if config.model.family and not (config.decoding.drafter and family.takes_drafter):  # a drafter reads them
        ignored |= unread_keys(family, System)
    return ignored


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
