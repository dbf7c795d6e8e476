"""RoPE's angles, as transformers computes them."""

from typing import Any

import torch
from torch import Tensor


def rotation_table(rotary_embedding: Any, width: int, device: torch.device) -> Tensor:
    """The cosines and sines of so many positions, in float32: [positions, 2, rotated channels / 2]."""
    positions = torch.arange(width, device=device)[None]
    # transformers repeats the angles for the second half of a head.
    cos, sin = (both[0].chunk(2, -1)[0] for both in rotary_embedding(positions.float(), positions))
    return torch.stack([cos, sin], 1)
