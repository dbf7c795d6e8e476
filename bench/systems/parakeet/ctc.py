"""Parakeet with a CTC head."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from bench.config.run import RunConfig
from bench.systems.parakeet.base import Parakeet
from bench.systems.stock.ctc import CTC


class ParakeetCTC(Parakeet, CTC):
    """Its `reference` and `engine=transformers` are those of any CTC model."""

    def may_pad(self) -> bool:
        return True

    def warm_up(self, waves: list[np.ndarray], config: RunConfig) -> None:
        if self.encoder:
            self.ops_choice.warm_up(lambda clips, ops: len(self.encode(clips, ops)[1]), waves, config.decoding.method)
        super().warm_up(waves, config)

    def logits(self, waves: list[np.ndarray], config: RunConfig) -> tuple[Tensor, np.ndarray]:
        if not self.encoder:
            return super().logits(waves, config)
        states, counts = self.encode(waves, self.ops_choice.ops)
        head = self.model.ctc_head
        return F.linear(states, head.weight[..., 0], head.bias), counts
