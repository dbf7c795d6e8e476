"""From waveforms to the embeddings that stand for them in a prompt."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from bench.engine.ops.protocol import Ops
from bench.engine.packing import ranges, starts_of, upload
from bench.layers.mel import LogMel, lengthen
from bench.layers.window_encoder import ENCODER_WIDTHS, MELS_PER_FRAME, WINDOWS_AT_ONCE, WindowEncoder

Layer = TypeVar("Layer", bound=nn.Module)


def in_float32(layer: Layer) -> Layer:
    """For the layer that reads the features, which then need no rounding. Stock's own layer stays as it is."""
    return deepcopy(layer).float()


class AudioEncoder(ABC):
    """A checkpoint's front end, encoder and projector, arranged for the packed engine."""

    def __init__(self, model: Any, processor: Any) -> None:
        self.device = model.device
        self.log_mel = LogMel.like_whisper(processor.feature_extractor, model.device)
        self.projector = model.model.multi_modal_projector

    @abstractmethod
    def frame_counts(self, samples: np.ndarray) -> np.ndarray:
        """The work on clips of so many samples: 50 frames for each second that is encoded."""

    @abstractmethod
    def token_counts(self, samples: np.ndarray) -> np.ndarray:
        """How many embeddings each of those clips gets."""

    @abstractmethod
    def working_values(self, frames: int) -> int:
        """The most values that a pass over so many frames holds at once."""

    @abstractmethod
    def __call__(self, waves: Sequence[np.ndarray], ops: Ops) -> Tensor:
        """The clips' embeddings end to end: [tokens, the LLM's hidden size]."""


class WindowedEncoder(AudioEncoder):
    """Fills each clip to whole windows, encodes each window alone, and projects a few frames side by side."""

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self.encoder = self.window_encoder(model.model.audio_tower, processor.feature_extractor)
        self.window_mels = MELS_PER_FRAME * self.encoder.frames
        self.window_samples = self.window_mels * self.log_mel.hop
        self.frames_per_token = self.projector.linear_1.in_features // self.encoder.hidden_size

    def window_encoder(self, stock: Any, extractor: Any) -> WindowEncoder:
        """From the transformers encoder, which by default has Whisper's names."""
        return WindowEncoder.like_whisper(stock, in_float32(stock.conv1))

    def window_counts(self, samples: np.ndarray) -> np.ndarray:
        """How many windows each clip takes."""
        return np.maximum(1, -(-samples // self.window_samples))

    def frame_counts(self, samples: np.ndarray) -> np.ndarray:
        return self.window_counts(samples) * self.encoder.frames

    def working_values(self, frames: int) -> int:
        at_once = WINDOWS_AT_ONCE[self.device.type] * self.encoder.frames
        return (ENCODER_WIDTHS * min(frames, at_once) + 2 * frames) * self.encoder.hidden_size

    def stretches(self, wave: np.ndarray) -> list[np.ndarray]:
        """The parts of a clip that each get features of their own, with their own floor. By default, its windows."""
        return np.split(wave, range(self.window_samples, len(wave), self.window_samples))

    def __call__(self, waves: Sequence[np.ndarray], ops: Ops) -> Tensor:
        windows = self._features([stretch for wave in waves for stretch in self.stretches(wave)])
        states = torch.cat([self.encoder(part) for part in windows.split(WINDOWS_AT_ONCE[self.device.type])])
        samples = np.array([len(wave) for wave in waves])
        starts = starts_of(self.frame_counts(samples)) // self.frames_per_token
        kept = upload(ranges(starts, self.token_counts(samples)), self.device)
        return self.projector(states.view(-1, self.projector.linear_1.in_features)[kept])

    def _features(self, stretches: list[np.ndarray]) -> Tensor:
        """[windows, mel frames, mels]."""
        counts = self.window_counts(np.array([len(stretch) for stretch in stretches]))
        filled = list(map(lengthen, stretches, counts * self.window_samples))
        return self.log_mel(filled, counts * self.window_mels).unflatten(0, (-1, self.window_mels))
