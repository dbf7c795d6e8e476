"""NeMo's log-mel features, of clips laid end to end."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.engine.packing import ranges, spaced_out, starts_of, upload
from bench.layers.mel import LogMel

LOG_GUARD = 2**-24
DEVIATION_GUARD = 1e-5


class NemoLogMel(LogMel):
    """What transformers' Parakeet or Cohere `extractor` computes: dither, pre-emphasis, and each band normalized."""

    def __init__(self, extractor: Any, device: torch.device) -> None:
        filters = extractor.mel_filters.numpy().T
        super().__init__(filters, extractor.n_fft, extractor.win_length, extractor.hop_length, device)
        self.window = torch.hann_window(extractor.win_length, periodic=False, device=device)
        self.preemphasis = extractor.preemphasis or 0.0
        # Parakeet's extractor keeps a `dither` that its settings name, but never applies it.
        self.dither = extractor.dither if hasattr(extractor, "_apply_dither") else 0.0
        self.min_samples = 2 * self.hop  # one frame has no deviation

    def frame_counts(self, samples: np.ndarray) -> np.ndarray:
        """How many frames the extractor leaves unmasked."""
        return np.maximum(samples, self.min_samples) // self.hop

    def __call__(self, waves: Sequence[np.ndarray], counts: np.ndarray) -> Tensor:
        """The clips' frames, of which `frame_counts` gives the `counts`: [frames, mels]."""
        signal, first_hops = self._lay_out(list(waves))
        power = torch.cat([self._mel_power(stretch) for stretch in self._stretches(signal)])
        mel = power[upload(ranges(first_hops, counts), self.device)].add_(LOG_GUARD).log_()
        owner = upload(np.repeat(np.arange(len(waves)), counts), self.device)
        frames = upload(counts, self.device)[:, None]
        mel -= (_clip_sums(mel, counts) / frames)[owner]
        deviations = (_clip_sums(mel.square(), counts) / (frames - 1)).sqrt_()
        return mel.div_(deviations.add_(DEVIATION_GUARD)[owner])

    def _lay_out(self, waves: list[np.ndarray]) -> tuple[Tensor, np.ndarray]:
        """One pre-emphasized signal that holds each clip between silent edges, and the hop that each starts on."""
        edge = self.fft // 2
        lengths = np.array([len(wave) for wave in waves])
        hops = -(-(np.maximum(lengths, self.min_samples) + 2 * edge) // self.hop)
        starts = starts_of(hops) * self.hop + edge
        signal = torch.zeros(int(hops.sum()) * self.hop, pin_memory=self.window.is_cuda)
        for wave, start in zip(waves, starts.tolist(), strict=True):
            clip = signal[start : start + len(wave)]
            clip.numpy()[:] = wave
            if self.dither > 0:  # on the host, since a device's generator gives other noise
                clip += self.dither * torch.randn(len(wave), generator=torch.Generator().manual_seed(len(wave)))
        signal = signal.to(self.device, non_blocking=True)
        signal[1:] -= self.preemphasis * signal[:-1]
        return signal.index_fill_(0, upload(starts + lengths, self.device), 0), starts_of(hops)


def _clip_sums(values: Tensor, counts: np.ndarray) -> Tensor:
    """[frames, mels] to [clips, mels], added in the extractor's order: along rows that end in its masked frame.

    In a silent band the rounding error of the mean is all that is left, and normalizing magnifies it.
    """
    rows = values.new_zeros(values.shape[1], len(values) + len(counts))
    rows.index_copy_(1, upload(spaced_out(counts, gap=1), values.device), values.T)
    return torch.stack([clip.sum(1) for clip in rows.split((counts + 1).tolist(), 1)])
