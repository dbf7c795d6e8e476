"""Canary and Cohere Transcribe, on either engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from bench.config.choices import EngineName
from bench.config.run import RunConfig
from bench.decoding.target import Target
from bench.engine.ops.protocol import Ops
from bench.errors import UserError
from bench.layers.fastconformer import require_fastconformer
from bench.systems.canary.network import PackedCanary
from bench.systems.canary.packed import PackedTarget
from bench.systems.canary.stock import CanaryCall, CohereCall
from bench.systems.source import Source
from bench.systems.stock.call import StockCall
from bench.systems.stock.called import CalledSystem


@dataclass
class CanaryOptions:
    """Unset, `punctuation` is as on the leaderboard: on for Canary, and off for Cohere."""

    punctuation: bool | None = None


class Canary(CalledSystem):
    """On `engine=transformers` the whole model is in `dtype`, as the leaderboard has it."""

    Call: ClassVar[type[CanaryCall]] = CanaryCall
    Options = CanaryOptions

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.packed: PackedCanary | None = None
        self._loaded_for = EngineName.packed
        self._prompts: dict[tuple[str | None, bool], list[int]] = {}

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        if config.engine == EngineName.packed:
            require_fastconformer(source.name, source.config.encoder_config)
            decoder = getattr(source.config, "decoder_config", source.config)
            heads = decoder.num_attention_heads
            if decoder.num_key_value_heads != heads or heads * decoder.head_dim != decoder.hidden_size:
                raise UserError(f"the packed engine cannot run the attention of {source.name}: set engine=transformers")
        return super().check(source, config)

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return 40.0  # its makers cut longer ones too

    def target(self, waves: Sequence[np.ndarray], config: RunConfig, ops: Ops) -> Target:
        self.packed = self.packed or PackedCanary(self.model, self.processor.feature_extractor)
        call = self.Call(self.source, self.model, self.processor, config)
        asked = call.language, call.punctuation
        if asked not in self._prompts:
            self._prompts[asked] = call.prompt()
        return PackedTarget(self.packed, call, self._prompts[asked], ops, waves)

    def prepare(self, waves: Sequence[np.ndarray], config: RunConfig) -> int:
        if self.dtype != torch.float32 and config.engine != self._loaded_for:
            self.packed = self.model = None  # the old weights go before the new come
            loader = self.Call if config.engine == EngineName.packed else StockCall
            self.model = loader.load_model(self.source, self.dtype).to(self.device)
            self._loaded_for = config.engine
        return super().prepare(waves, config)

    def release(self) -> None:
        super().release()
        if self.packed:
            self.packed.engine.release()


class Cohere(Canary):
    """Cohere Transcribe 03-2026."""

    Call = CohereCall

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return 1800.0  # its processor cuts them further
