"""An encoder of Whisper's kind: two convolutions, then transformer blocks that see one whole window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.layers.convolution import Convolution
from bench.layers.transformer import EncoderBlock, attend_within_windows, whisper_block

MELS_PER_FRAME = 2  # the second convolution's stride
WINDOWS_AT_ONCE = {"cpu": 1, "cuda": 24}  # a second window takes a CPU's encoder out of its cache
ENCODER_WIDTHS = 16  # the values that a pass holds for a frame, in hidden sizes


@dataclass
class WindowEncoder:
    """Takes whole windows of `frames`, as it was trained on. Each convolution computes in its own weights' dtype."""

    convolutions: Sequence[Convolution]
    blocks: list[EncoderBlock]
    norm: nn.LayerNorm
    frames: int
    positions: Tensor | None = None  # [frames, hidden], to add
    rotation: Tensor | None = None  # [frames, 2, rotated channels / 2]: RoPE's cosines and sines

    @classmethod
    def like_whisper(cls, stock: Any, first_convolution: nn.Conv1d | None = None) -> "WindowEncoder":
        """From a transformers encoder with Whisper's names. `first_convolution` stands in for its own."""
        return cls(
            convolutions=[Convolution(first_convolution or stock.conv1), Convolution(stock.conv2)],
            blocks=[whisper_block(layer) for layer in stock.layers],
            norm=stock.layer_norm,
            frames=len(stock.embed_positions.weight),
            positions=stock.embed_positions.weight,
        )

    @property
    def hidden_size(self) -> int:
        """Of each frame that it gives."""
        return len(self.norm.weight)

    def __call__(self, mels: Tensor) -> Tensor:
        """[windows, mel frames, mels] to [windows, frames, hidden]."""
        x = mels
        for convolution in self.convolutions:
            x = F.gelu(_convolve_windows(convolution, x.to(convolution.dtype)))
        if self.positions is not None:
            x += self.positions
        x = x.flatten(0, 1)
        for block in self.blocks:
            x = block(x, self._attend)
        return self.norm(x).unflatten(0, (-1, self.frames))

    def _attend(self, qkv: Tensor) -> Tensor:
        if self.rotation is not None:
            _rotate(qkv.unflatten(0, (-1, self.frames))[:, :, :2], self.rotation)
        return attend_within_windows(qkv, self.frames)


def _convolve_windows(convolution: Convolution, x: Tensor) -> Tensor:
    """Three taps, and a zero frame on either side of each window. The outputs that straddle two windows are dropped."""
    windows, frames, _ = x.shape
    end_to_end = F.pad(F.pad(x, (0, 0, 1, 1)).flatten(0, 1), (0, 0, 0, 2))
    return convolution(end_to_end).unflatten(0, (windows, -1))[:, : frames // convolution.stride]


def _rotate(heads: Tensor, rotation: Tensor) -> None:
    """RoPE in place, on as many of the first channels as `rotation` covers. heads: [windows, frames, 2, heads, dim]."""
    cos, sin = rotation[:, :, None, None].unbind(1)
    rotated = heads[..., : 2 * cos.shape[-1]]
    low, high = rotated.chunk(2, -1)
    rotated.copy_(torch.cat([low * cos - high * sin, high * cos + low * sin], -1))
