"""What `plain`, `fused` and `checked` each provide. `plain` defines every operation."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from bench.engine.ops.linear import Linear


class FrameLayout(Protocol):
    """An encoder's operations across frames, for clips laid end to end."""

    def attend(self, qkv: Tensor, distances: Tensor | None) -> Tensor: ...

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor: ...


class TokenLayout(Protocol):
    """A decoder's self-attention. Token i is at `positions[i]` of the cache row `rows[i]`."""

    rows: Tensor
    positions: Tensor

    def attend(self, qkv: Tensor, keys: Tensor, values: Tensor, rotation: Tensor | None, scale: float) -> Tensor: ...


class MemoryLayout(Protocol):
    """A decoder's cross-attention."""

    def attend(self, queries: Tensor, memory: Tensor) -> Tensor: ...


class Ops(Protocol):
    """A module of operations."""

    CAPTURABLE: bool  # in a CUDA graph

    def layer_norm(self, x: Tensor, offset: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor: ...

    def rms_norm(self, x: Tensor, weight: Tensor, eps: float) -> Tensor: ...

    def silu_linear(self, x: Tensor, linear: Linear) -> Tensor: ...

    def glu(self, x: Tensor) -> Tensor: ...

    def swiglu(self, x: Tensor) -> Tensor: ...

    def frame_layout(self, counts: np.ndarray, context: int, taps: int, device: torch.device) -> FrameLayout: ...

    def token_layout(
        self, table: Tensor, rows: Tensor, positions: Tensor, counts: np.ndarray | None
    ) -> TokenLayout: ...

    def memory_layout(self, sequences: Tensor, lengths: Tensor) -> MemoryLayout: ...
