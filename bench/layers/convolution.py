"""Convolutions over time as matrix products, which need no plan for each new length, as cuDNN's do."""

from torch import Tensor, nn

from bench.engine.ops.linear import make_linear


class Convolution:
    """An ungrouped `Conv1d` on [frames, channels], without its padding."""

    def __init__(self, module: nn.Conv1d) -> None:
        _, self.channels, self.taps = module.weight.shape
        self.stride = module.stride[0]
        self.dtype = module.weight.dtype
        # The frames of one stride lie side by side in memory, so each stride's taps are one product.
        first, *later = (part.flatten(1).contiguous() for part in module.weight.transpose(1, 2).split(self.stride, 1))
        self.products = [make_linear(first, module.bias), *map(make_linear, later)]

    def output_frames(self, frames: int) -> int:
        """How many outputs so many frames give."""
        return (frames - self.taps) // self.stride + 1

    def __call__(self, x: Tensor) -> Tensor:
        """x: [frames, channels], contiguous."""
        count = self.output_frames(len(x))

        def inputs(part: int) -> Tensor:
            shape = count, self.products[part].weight.shape[1]
            return x[part * self.stride :].as_strided(shape, (self.stride * self.channels, 1))

        out = self.products[0](inputs(0))
        for part in range(1, len(self.products)):
            self.products[part].add_to(out, inputs(part))
        return out
