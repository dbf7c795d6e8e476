"""Convolutions over time as matrix products, which need no plan for each new length, as cuDNN's do."""

import torch
from torch import Tensor, nn


class Convolution:
    """An ungrouped `Conv1d` on [frames, channels], without its padding."""

    def __init__(self, module: nn.Conv1d) -> None:
        outputs, self.channels, self.taps = module.weight.shape
        self.stride = module.stride[0]
        self.bias = module.weight.new_zeros(outputs) if module.bias is None else module.bias
        # The frames of one stride lie side by side in memory, so each stride's taps are one product.
        by_tap = module.weight.permute(2, 1, 0)
        self.weights = [part.flatten(0, 1).contiguous() for part in by_tap.split(self.stride)]

    def output_frames(self, frames: int) -> int:
        """How many outputs so many frames give."""
        return (frames - self.taps) // self.stride + 1

    def __call__(self, x: Tensor) -> Tensor:
        """x: [frames, channels], contiguous."""
        count = self.output_frames(len(x))

        def inputs(part: int) -> Tensor:
            shape = count, len(self.weights[part])
            return x[part * self.stride :].as_strided(shape, (self.stride * self.channels, 1))

        out = torch.addmm(self.bias, inputs(0), self.weights[0])
        for part in range(1, len(self.weights)):
            out.addmm_(inputs(part), self.weights[part])
        return out
