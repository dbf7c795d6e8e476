"""granite-speech-5.0-470m-turboctc. Its own feature extractor needs torchaudio, so the features are made here."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.audio_utils import spectrogram, window_function

from bench.config.run import RunConfig
from bench.layers.mel import LogMel, htk_filters, lengthen
from bench.systems.stock.ctc import CTC, valid_frames

FFT, WINDOW, HOP = 512, 400, 160


class GraniteCTC(CTC):
    """Runs on stock transformers, whose mask keeps padding out."""

    needs_extractor = False
    budget_scale = 4  # it has no wide convolutions over samples

    def load_extractor(self) -> LogMel:
        filters = htk_filters(FFT, self.source.config.encoder_config.num_mel_bins)
        return LogMel(filters, FFT, WINDOW, HOP, self.device)

    def may_pad(self) -> bool:
        return True

    @property
    def _stride(self) -> int:
        return 2 ** len(self.source.config.encoder_config.subsample_layers)

    def _lengthened(self, wave: np.ndarray) -> tuple[np.ndarray, int]:
        """With an even number of mel frames, enough for one output step; and that number."""
        count = 2 * max(self._stride, -(-(len(wave) // HOP) // 2))
        return lengthen(wave, max(2 * HOP * self._stride, (count - 1) * HOP + 1)), count

    def features(self, wave: np.ndarray) -> Tensor:
        """Pairs of mel frames, each with its deltas: [frames, 4 * mels]."""
        wave, count = self._lengthened(wave)
        mel = self.extractor([wave], np.array([count]))
        edged = torch.cat([mel[:1], mel, mel[-1:]])
        return torch.cat([mel, (edged[2:] - edged[:-2]) / 2], 1).view(count // 2, -1)

    def logits(self, waves: list[np.ndarray], config: RunConfig) -> tuple[Tensor, np.ndarray]:
        features = [self.features(wave) for wave in waves]
        mask = pad_sequence([torch.ones(len(frames), dtype=torch.long) for frames in features], batch_first=True)
        logits = self.model(pad_sequence(features, batch_first=True).to(self.input_dtype), mask.to(self.device)).logits
        return valid_frames(logits, np.array([len(frames) // self._stride for frames in features]))

    def reference_inputs(self, wave: np.ndarray) -> Any:
        """By transformers' NumPy spectrogram, which shares no code with `features`."""
        wave, count = self._lengthened(wave)
        filters = htk_filters(FFT, self.source.config.encoder_config.num_mel_bins)
        window = window_function(WINDOW, "hann", frame_length=FFT)
        mel = spectrogram(wave, window, FFT, HOP, power=2.0, mel_filters=filters, log_mel="log10").T[:count]
        mel = np.maximum(mel, mel.max() - 8) / 4 + 1
        deltas = np.gradient(np.pad(mel, ((1, 1), (0, 0)), "edge"), axis=0)[1:-1]
        features = torch.from_numpy(np.hstack([mel, deltas]).reshape(1, count // 2, -1))
        return {"input_features": features.to(self.device, self.input_dtype)}
