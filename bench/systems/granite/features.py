"""Granite Speech's input: log-mel frames in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from bench.engine.packing import ranges, starts_of, upload
from bench.errors import UserError
from bench.layers.mel import LogMel, htk_filters
from bench.records import SAMPLE_RATE
from bench.systems.source import Source


@dataclass(frozen=True)
class MelSettings:
    """Named as in preprocessor_config.json, with transformers' defaults for a checkpoint that has none."""

    n_mels: int = 80
    n_fft: int = 512
    win_length: int = 400
    hop_length: int = 160

    @classmethod
    def of(cls, source: Source) -> "MelSettings":
        """The checkpoint's own."""
        stored = source.read_json("processor_config.json").get("audio_processor", {})
        stored |= source.read_json("preprocessor_config.json")
        stored = {"n_mels": source.config.encoder_config.input_dim // 2} | stored.get("melspec_kwargs", {}) | stored
        if stored.get("sampling_rate", SAMPLE_RATE) != SAMPLE_RATE:
            raise UserError(f"{source.name} expects audio at {stored['sampling_rate']} Hz; Granite runs at 16,000")
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})


class FrontEnd:
    """Gives each clip the features that it would get alone."""

    def __init__(self, settings: MelSettings, device: torch.device) -> None:
        filters = htk_filters(settings.n_fft, settings.n_mels)
        self.log_mel = LogMel(filters, settings.n_fft, settings.win_length, settings.hop_length, device)

    def frame_counts(self, waves: Sequence[np.ndarray]) -> np.ndarray:
        """How many frames the encoder gets of each clip."""
        return self._mel_counts(waves) // 2

    def __call__(self, waves: Sequence[np.ndarray]) -> Tensor:
        """The clips end to end: [frames, 2 * mels]."""
        counts = self._mel_counts(waves)
        paired = upload(ranges(starts_of(counts), counts // 2 * 2), self.log_mel.device)
        return self.log_mel(waves, counts)[paired].view(len(paired) // 2, -1)

    def _mel_counts(self, waves: Sequence[np.ndarray]) -> np.ndarray:
        samples = np.maximum([len(wave) for wave in waves], max(self.log_mel.min_samples, self.log_mel.hop))
        return samples // self.log_mel.hop + 1
