"""Linear layers, each on the kernel that suits its device, its dtype and the processor."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.runtime import processor

ONEDNN_MIN_PRODUCTS = 2**21  # below this, calling oneDNN costs more than it saves
# Without VNNI, two products are first summed in 16 bits, and 2 * 255 * 63 still fits. One range keeps all processors'
# results alike.
MAX_WEIGHT, MAX_INPUT = 63, 255
NO_POST_OP: tuple[str, list, str] = ("none", [], "")


class Linear:
    """PyTorch's own product. weight: [outputs, inputs]. An input is cast to the weight's dtype."""

    quantized = False

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight = weight
        self.bias = bias
        self.dtype = weight.dtype  # of its outputs

    def __call__(self, x: Tensor) -> Tensor:
        """[..., inputs] to [..., outputs]."""
        return F.linear(x.to(self.dtype), self.weight, self.bias)

    def unrounded(self, x: Tensor) -> Tensor:
        """The result in float32. Rounded to bfloat16, a logit near 20 would be off by up to 0.06 nats."""
        if x.is_cuda and self.dtype != torch.float32 and self.bias is None:
            return torch.mm(x, self.weight.T, out_dtype=torch.float32)
        return self(x).float()

    def add_to(self, stream: Tensor, x: Tensor, alpha: float = 1) -> None:
        """Add `alpha` times the result to `stream`, within the product."""
        stream.addmm_(x, self.weight.T, alpha=alpha)
        if self.bias is not None:
            stream.add_(self.bias, alpha=alpha)


class _CpuLinear(Linear):
    """One whose kernel reads a copy of the weights, in a form of its own."""

    def add_to(self, stream: Tensor, x: Tensor, alpha: float = 1) -> None:
        stream.add_(self(x), alpha=alpha)


class OneDnnLinear(_CpuLinear):
    """On oneDNN, with the weights laid out in its blocks."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self._blocked = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), None)

    def __call__(self, x: Tensor) -> Tensor:
        if x.numel() * len(self.weight) < ONEDNN_MIN_PRODUCTS:
            return super().__call__(x)
        return onednn_product(x.to(self.dtype), self._blocked, self.bias)


class WidenedLinear(_CpuLinear):
    """For a dtype that the processor cannot multiply. Its products are summed in float32 anyway."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self._wide = make_linear(weight.float(), None if bias is None else bias.float())

    def __call__(self, x: Tensor) -> Tensor:
        return self.unrounded(x).to(self.dtype)

    def unrounded(self, x: Tensor) -> Tensor:
        return self._wide(x.to(self.dtype))


class Int8Linear(_CpuLinear):
    """Multiplies integers. Each output has its own scale, and so has each row of the input, whatever its neighbours."""

    quantized = True

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self._scales = _nonzero(weight.abs().amax(1) / MAX_WEIGHT)
        integers = torch.round(weight / self._scales[:, None]).to(torch.int8)
        self._blocked = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._weight_sums = integers.sum(1) * self._scales
        self._bias = torch.zeros(len(weight)) if bias is None else bias

    def __call__(self, x: Tensor) -> Tensor:
        # A row is stored as steps above its least value, so a row that is nearly all positive wastes no bit.
        rows = x.flatten(0, -2)
        least = rows.amin(1, keepdim=True)
        step = _nonzero(rows.amax(1, keepdim=True).sub_(least).div_(MAX_INPUT))
        integers = torch.addcdiv(0.5 - least / step, rows, step).to(torch.uint8)
        weights = self._blocked, self._scales, self._zero_points
        sums = torch.ops.onednn.qlinear_pointwise(integers, 1.0, 0, *weights, None, 1.0, 0, torch.float32, *NO_POST_OP)
        out = torch.addcmul(self._bias, sums, step, out=sums).addcmul_(least, self._weight_sums)
        return out.view(*x.shape[:-1], len(self.weight))


def _nonzero(scales: Tensor) -> Tensor:
    return scales.clamp_min_(1e-20)


def onednn_product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` on oneDNN."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, *NO_POST_OP)


def make_linear(weight: Tensor, bias: Tensor | None = None, quantized: bool = False) -> Linear:
    """The fastest layer for these weights where they are. A `quantized` one takes them in float32, on a CPU."""
    if weight.device.type != "cpu":
        return Linear(weight, bias)
    if quantized:
        return Int8Linear(weight, bias)
    if not processor.multiplies(weight.dtype):
        return WidenedLinear(weight, bias)
    return OneDnnLinear(weight, bias) if processor.prefers_onednn() else Linear(weight, bias)
