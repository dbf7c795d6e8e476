"""What Parakeet's CTC models and transducers share."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from bench.config.choices import EngineName
from bench.config.dataset import DatasetConfig
from bench.config.run import RunConfig
from bench.engine.ops.choice import OpsChoice
from bench.engine.ops.protocol import Ops
from bench.layers.fastconformer import FastConformer, require_fastconformer
from bench.systems.encoders import EncoderSystem
from bench.systems.languages import AUTO, require_language
from bench.systems.source import Source
from bench.systems.stock.extractor import Extractor


class Parakeet(EncoderSystem):
    """On `engine=packed`, `encoder` runs the model's own."""

    budget_scale: ClassVar[float] = 8  # it has few frames, and large weights to read for each batch
    quantizes = True
    extractor: Extractor

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.ops_choice = OpsChoice(device, self.notes)
        self.encoder: FastConformer | None = None

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        if config.engine == EngineName.packed:
            require_fastconformer(source.name, source.config.encoder_config)
        # The model is told no language, so only one that the user names and its card lacks is known to be wrong.
        language = config.dataset.language
        if language != AUTO and (config.language_named or language != DatasetConfig.language):
            known = source.card_languages
            if known and "multilingual" not in known:
                require_language(source.name, known, language)
        return super().check(source, config)

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        return None

    def select(self, config: RunConfig) -> None:
        if config.engine != EngineName.packed:
            self.encoder = None
        super().select(config)
        if config.engine == EngineName.packed and self.encoder is None:
            self.encoder = FastConformer(self.model.encoder, self.extractor.stock)

    def encode(self, waves: Sequence[np.ndarray], ops: Ops) -> tuple[Tensor, np.ndarray]:
        """The encoder's states of the clips end to end, and how many frames each has."""
        assert self.encoder
        return self.encoder(list(map(self.extractor.at_own_rate, waves)), ops)
