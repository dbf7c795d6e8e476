"""FastConformer's strided convolutions over time and frequency, on clips laid end to end."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.engine.packing import ranges, spaced_out, starts_of, upload

# Output frames at once. The first layer's output is large, and on CUDA one length spares cuDNN a plan for each.
STRETCH_FRAMES = {"cpu": 32, "cuda": 512}


class Subsampling:
    """Runs a `ParakeetEncoderSubsamplingConv2D`. Zeros part the clips at every layer, as they pad a clip alone."""

    def __init__(self, module: Any) -> None:
        self.layers = module.layers.to(memory_format=torch.channels_last)
        self.linear = module.linear
        self.factor = module.stride**module.num_layers
        self.reach = module.padding  # how many output frames away an output's inputs may lie

    def frame_counts(self, mel_counts: np.ndarray) -> np.ndarray:
        """How many frames the clips have afterwards."""
        return -(-mel_counts // self.factor)

    def __call__(self, mel: Tensor, mel_counts: np.ndarray) -> Tensor:
        """[mel frames, mels] to [frames, hidden]."""
        counts = self.frame_counts(mel_counts)
        stretch = STRETCH_FRAMES[mel.device.type]
        kept = spaced_out(counts, gap=self.reach)
        frames = int(kept[-1]) + 1
        if mel.is_cuda:
            frames += -frames % stretch
        first_rows = (kept[starts_of(counts)] + self.reach) * self.factor
        rows = upload(ranges(first_rows, mel_counts), mel.device)
        image = mel.new_zeros((frames + 2 * self.reach) * self.factor, mel.shape[1]).index_copy_(0, rows, mel)
        is_gap = torch.ones(len(image), dtype=torch.bool, device=mel.device).index_fill_(0, rows, False)
        parts = []
        for start in range(0, frames, stretch):
            with_edges = slice(start * self.factor, (start + stretch + 2 * self.reach) * self.factor)
            parts.append(self._convolve(image[with_edges], is_gap[with_edges]))
        return self.linear(torch.cat(parts).index_select(0, upload(kept, mel.device)))

    def _convolve(self, image: Tensor, is_gap: Tensor) -> Tensor:
        """The frames of a stretch, without its edges: [frames, channels * bands]."""
        x = image[None, :, :, None].permute(0, 3, 1, 2)
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d):
                x = layer(x)
                is_gap = is_gap[:: layer.stride[0]]
            else:
                x.masked_fill_(is_gap[:, None], 0)
                x = F.relu_(x) if isinstance(layer, nn.ReLU) else layer(x)
        return x[0, :, self.reach : x.shape[2] - self.reach].transpose(0, 1).flatten(1)
