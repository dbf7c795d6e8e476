"""Omnilingual ASR's CTC models, whose mask has a name of its own."""

import numpy as np
from torch import Tensor

from bench.config.run import RunConfig
from bench.systems.source import Source
from bench.systems.stock.ctc import CTC, valid_frames

MAX_CLIP_S = 40.0  # its makers' limit


class OmniCTC(CTC):
    """Its mask keeps padding out, and its `generate` blanks the padded frames, on either engine."""

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return MAX_CLIP_S

    def may_pad(self) -> bool:
        return True

    def logits(self, waves: list[np.ndarray], config: RunConfig) -> tuple[Tensor, np.ndarray]:
        inputs = self.extractor(waves, self.input_dtype)
        samples = inputs["padding_mask"].sum(1).cpu()
        return valid_frames(self.model(**inputs).logits, self.model._get_subsampling_output_length(samples).numpy())
