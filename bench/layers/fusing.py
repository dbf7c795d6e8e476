"""Joining weights for fewer, larger products."""

from typing import Any

import torch
from torch import Tensor, nn


def stacked(*layers: nn.Linear) -> Tensor:
    """The layers' weights as one matrix. The layers keep working, on views of it, so no memory is added."""
    weight = torch.cat([layer.weight for layer in layers])
    for layer, part in zip(layers, weight.split([len(layer.weight) for layer in layers]), strict=True):
        layer.weight.data = part
    return weight


def stacked_bias(*layers: nn.Linear) -> Tensor:
    """The bias that goes with `stacked`, with zeros for a layer that has none."""
    return torch.cat(
        [layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias for layer in layers]
    )


def folded_depthwise(convolution: nn.Conv1d, norm: Any) -> tuple[Tensor, Tensor]:
    """A depthwise convolution and the BatchNorm after it as one, in float32: [taps, channels], and a bias."""
    gain = norm.weight.float() * (norm.running_var.float() + norm.eps).rsqrt()
    mean = norm.running_mean.float()
    if convolution.bias is not None:
        mean = mean - convolution.bias.float()
    return (convolution.weight[:, 0].float().T * gain).contiguous(), norm.bias.float() - mean * gain
