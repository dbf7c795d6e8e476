"""Joining weights for fewer, larger products."""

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
