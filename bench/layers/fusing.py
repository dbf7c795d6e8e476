"""From transformers' modules to the engine's, joining weights for fewer, larger products."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.engine.ops.linear import Linear, make_linear
from bench.runtime.weights import NarrowLinear


def linear_of(*layers: Any, with_bias: bool = True) -> Linear:
    """One product for linear layers that read the same input. They keep working, on views of its weight."""
    bare = [layer.layer if isinstance(layer, NarrowLinear) else layer for layer in layers]
    weight = bare[0].weight
    if len(bare) > 1:
        weight = torch.cat([layer.weight for layer in bare])
        for layer, part in zip(bare, weight.split([len(layer.weight) for layer in bare]), strict=True):
            layer.weight.data = part
    bias = None
    if with_bias and any(layer.bias is not None for layer in bare):
        bias = torch.cat([weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias for layer in bare])
    return make_linear(weight, bias, quantized=isinstance(layers[0], NarrowLinear) and layers[0].quantized)


def pointwise_linear(convolution: nn.Conv1d, like: Linear, with_bias: bool = True) -> Linear:
    """A convolution of one tap, as a product that is as narrow as `like`."""
    bias = convolution.bias.to(like.dtype) if with_bias and convolution.bias is not None else None
    return make_linear(convolution.weight[..., 0].to(like.dtype), bias, quantized=like.quantized)


def folded_depthwise(convolution: nn.Conv1d, norm: Any) -> tuple[Tensor, Tensor]:
    """A depthwise convolution and the BatchNorm after it as one, in float32: [taps, channels], and a bias."""
    gain = norm.weight.float() * (norm.running_var.float() + norm.eps).rsqrt()
    mean = norm.running_mean.float()
    if convolution.bias is not None:
        mean = mean - convolution.bias.float()
    return (convolution.weight[:, 0].float().T * gain).contiguous(), norm.bias.float() - mean * gain
