"""wav2vec2 and MMS."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from bench.config.choices import EngineName
from bench.config.run import RunConfig
from bench.engine.ops.choice import OpsChoice
from bench.engine.ops.protocol import Ops
from bench.errors import UserError
from bench.runtime.weights import loading
from bench.systems.languages import codes_for, require_language
from bench.systems.source import Source
from bench.systems.stock.ctc import CTC, CTCOptions, unspoken_labels
from bench.systems.wav2vec2.packed import PackedWav2Vec2


@dataclass
class Wav2Vec2Options(CTCOptions):
    """`adapter` is an MMS language, as its files spell it. By default it is the one for `dataset.language`."""

    adapter: str | None = None


class Wav2Vec2(CTC):
    """On the packed engine, unless it has the convolutional adapter of speech translation models."""

    Options = Wav2Vec2Options
    quantizes = True

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.ops_choice = OpsChoice(device, self.notes)
        self.packed: PackedWav2Vec2 | None = None

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        adapters, adapter = _adapter_files(source), cls.options(config).adapter
        if adapter and adapter not in adapters:
            raise UserError(f"{source.name} has no adapter.{adapter}.safetensors, for model.options.adapter")
        if adapters and not adapter:
            adapter = require_language(source.name, adapters, config.dataset.language)
            if len(codes := codes_for(config.dataset.language, adapters)) > 1:
                raise UserError(f"{source.name} has the adapters {', '.join(codes)}: set model.options.adapter to one")
            config = replace(config, model=replace(config.model, options=config.model.options | {"adapter": adapter}))
        return super().check(source, config)

    @classmethod
    def fetch(cls, source: Source, config: RunConfig) -> None:
        super().fetch(source, config)
        if adapter := cls.options(config).adapter:
            source.fetch(_adapter_files(source)[adapter])

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        return super().runs_on(source) if source.config.add_adapter else None

    @classmethod
    def languages(cls, source: Source) -> Collection[str] | None:
        return _adapter_files(source) or super().languages(source)

    def select(self, config: RunConfig) -> None:
        super().select(config)
        adapter = config.model.options.get("adapter")
        if adapter and adapter != self.model.target_lang:
            self._load_adapter(adapter)
        if not self._runs_packed(config):
            self.packed = None
        elif self.packed is None or self.packed.model is not self.model:
            self.packed = PackedWav2Vec2(self.model, self.extractor.stock.do_normalize)

    def _runs_packed(self, config: RunConfig) -> bool:
        return config.engine == EngineName.packed and not self.source.config.add_adapter

    def _load_adapter(self, adapter: str) -> None:
        self.source.fetch(_adapter_files(self.source)[adapter])
        with loading(f"the {adapter} adapter of {self.source.name}"):
            self.model.load_adapter(adapter)
            self.tokenizer.set_target_lang(adapter)
        self.unspoken = unspoken_labels(self.tokenizer)

    def warm_up(self, waves: list[np.ndarray], config: RunConfig) -> None:
        def run(waves: Sequence[np.ndarray], ops: Ops) -> int:
            return len(self._packed_logits(waves, ops)[1])

        if self.packed:
            self.ops_choice.warm_up(run, waves, config.decoding.method)
        super().warm_up(waves, config)

    def logits(self, waves: list[np.ndarray], config: RunConfig) -> tuple[Tensor, np.ndarray]:
        return self._packed_logits(waves, self.ops_choice.ops) if self.packed else super().logits(waves, config)

    def _packed_logits(self, waves: Sequence[np.ndarray], ops: Ops) -> tuple[Tensor, np.ndarray]:
        assert self.packed
        return self.packed(list(map(self.extractor.at_own_rate, waves)), ops)


def _adapter_files(source: Source) -> dict[str, str]:
    """By language. Of two formats, safetensors is taken."""
    named = (file.split(".") for file in sorted(source.files) if file.startswith("adapter.") and file.count(".") == 2)
    return {language: f"adapter.{language}.{suffix}" for _, language, suffix in named}
