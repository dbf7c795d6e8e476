"""A checkpoint's own feature extractor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import soxr
import torch
from transformers import AutoFeatureExtractor

from bench.records import SAMPLE_RATE
from bench.runtime.weights import loading
from bench.systems.source import Source


def at_rate(wave: np.ndarray, rate: int) -> np.ndarray:
    """A wave of ours at another rate."""
    return wave if rate == SAMPLE_RATE else soxr.resample(wave, SAMPLE_RATE, rate)


class Extractor:
    """A transformers feature extractor, for waveforms at our rate."""

    def __init__(self, source: Source, device: torch.device) -> None:
        with loading(f"the feature extractor of {source.name}"):
            self.stock = AutoFeatureExtractor.from_pretrained(
                source.extractor_folder, trust_remote_code=source.trust_remote_code
            )
        self.device = device

    def at_own_rate(self, wave: np.ndarray) -> np.ndarray:
        """The wave at the rate that the model was trained on."""
        return at_rate(wave, self.stock.sampling_rate)

    def __call__(self, waves: Sequence[np.ndarray], dtype: torch.dtype, **options: Any) -> Any:
        """The model's inputs, on its device."""
        resampled = list(map(self.at_own_rate, waves))
        inputs = self.stock(resampled, sampling_rate=self.stock.sampling_rate, return_tensors="pt", **options)
        return inputs.to(self.device, dtype)
