"""Log-mel features of clips laid end to end, on torch.stft: torchaudio does not import beside a CPU build of torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers.audio_utils import mel_filter_bank

from bench.engine.packing import ranges, starts_of, upload
from bench.records import SAMPLE_RATE

CUDA_HOPS = 16_384
FLOOR = 8.0  # decades below a clip's peak


def lengthen(wave: np.ndarray, samples: int) -> np.ndarray:
    """The wave, filled with silence if it has fewer samples."""
    return wave if len(wave) >= samples else np.pad(wave, (0, samples - len(wave)))


def htk_filters(fft: int, mels: int) -> np.ndarray:
    """The filters that torchaudio makes by default: [bins, mels]."""
    return mel_filter_bank(fft // 2 + 1, mels, 0, SAMPLE_RATE / 2, SAMPLE_RATE, mel_scale="htk")


class LogMel:
    """Centred Hann windows, log10 of the mel power, a floor below each clip's peak, and a scale near [-1, 1]."""

    def __init__(self, filters: np.ndarray, fft: int, window: int, hop: int, device: torch.device) -> None:
        self.filters = torch.from_numpy(filters).to(device, torch.float32)
        self.window = torch.hann_window(window, device=device)
        self.fft = fft
        self.hop = hop
        self.device = device
        self.min_samples = fft // 2 + 1  # a clip's edges are mirrored

    @staticmethod
    def like_whisper(extractor: Any, device: torch.device) -> "LogMel":
        """With the settings of a transformers feature extractor of Whisper's kind."""
        return LogMel(extractor.mel_filters, extractor.n_fft, extractor.n_fft, extractor.hop_length, device)

    def __call__(self, waves: Sequence[np.ndarray], counts: np.ndarray) -> Tensor:
        """The first `counts` frames of each clip: [frames, mels]."""
        signal, first_hops = self._lay_out([lengthen(wave, self.min_samples) for wave in waves])
        power = torch.cat([self._mel_power(stretch) for stretch in self._stretches(signal)])
        mel = power[upload(ranges(first_hops, counts), self.device)].clamp_(min=1e-10).log10_()
        owner = upload(np.repeat(np.arange(len(waves)), counts), self.device)
        peaks = mel.new_empty(len(waves)).scatter_reduce_(0, owner, mel.amax(1), "amax", include_self=False)
        return torch.maximum(mel, peaks[owner, None] - FLOOR).div_(4).add_(1)

    def _stretches(self, signal: Tensor) -> Sequence[Tensor]:
        """On CUDA they have one length, since cuFFT takes a tenth of a second to plan for another."""
        if not signal.is_cuda:
            return [signal]
        step = CUDA_HOPS * self.hop
        overlap = self.fft - self.hop
        return F.pad(signal, (0, -len(signal) % step + overlap)).unfold(0, step + overlap, step).unbind()

    def _mel_power(self, signal: Tensor) -> Tensor:
        spectrum = torch.stft(
            signal, self.fft, self.hop, len(self.window), self.window, center=False, return_complex=True
        ).T
        return spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag) @ self.filters

    def _lay_out(self, waves: list[np.ndarray]) -> tuple[Tensor, np.ndarray]:
        """One signal that holds each clip between its own mirrored edges, and the hop that each starts on."""
        edge = self.fft // 2
        hops = np.array([-(-(len(wave) + 2 * edge) // self.hop) for wave in waves])
        signal = torch.empty(int(hops.sum()) * self.hop, pin_memory=self.window.is_cuda)
        samples = signal.numpy()
        for wave, start, size in zip(waves, starts_of(hops) * self.hop, hops * self.hop, strict=True):
            spare = np.zeros(size - len(wave) - 2 * edge, np.float32)
            parts = wave[edge:0:-1], wave, wave[-2 : -edge - 2 : -1], spare
            np.concatenate(parts, out=samples[start : start + size])
        return signal.to(self.device, non_blocking=True), starts_of(hops)
