"""The key-value cache: a pool of one-token slots, and a table of which slots each row reads.

Rows share slots by naming them, so the prompt's fixed start is stored once, beams share their prompt,
and reordering beams moves no keys. A sequence has a row for each beam, and one cross-attention memory for them all.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.engine.packing import upload

SPARE = 0  # the slot that padding writes to


@dataclass(frozen=True)
class CacheSpec:
    """What a decoder keeps for each token and each sequence."""

    layers: int
    kv_heads: int
    head_dim: int
    dtype: torch.dtype
    device: torch.device
    memory_frames: int = 0  # the most that cross-attention reads; 0 if the audio is part of the prompt
    max_positions: int | None = None  # of prompt and answer together
    rotation: Callable[[int], Tensor] | None = None  # for so many positions: [positions, 2, head_dim / 2]

    @property
    def slot_bytes(self) -> int:
        """Of one token's keys and values in all layers."""
        return 2 * self.layers * self.kv_heads * self.head_dim * self.dtype.itemsize

    @property
    def memory_bytes(self) -> int:
        """Of one sequence's cross-attention keys and values."""
        return self.memory_frames * self.slot_bytes


class Cache:
    """Room for `slots` tokens, among `sequences` of at most `width` positions."""

    def __init__(self, spec: CacheSpec, slots: int, sequences: int, beams: int, width: int) -> None:
        self.device = spec.device
        self.slots = slots
        self.sequences = sequences
        self.beams = beams
        self.width = width
        self.spare_row = sequences * beams
        self.rotation = spec.rotation(width) if spec.rotation else None

        def zeros(*shape: int) -> Tensor:  # a masked key that holds NaN would still spoil PyTorch's attention
            return torch.zeros(*shape, spec.head_dim, dtype=spec.dtype, device=spec.device)

        self.layers = [zeros(2, slots + 1, spec.kv_heads).unbind() for _ in range(spec.layers)]
        self.memory = [zeros(sequences, 2, spec.kv_heads, spec.memory_frames) for _ in range(spec.layers)]
        self.memory_lengths = torch.full((sequences,), spec.memory_frames, device=spec.device)  # the frames in use
        self.tokens = torch.zeros(slots + 1, dtype=torch.long, device=spec.device)  # the token in each slot
        self.table = torch.full((self.spare_row + 1, width), SPARE, dtype=torch.int32, device=spec.device)
        self.clear()

    def clear(self) -> None:
        """Make every slot free."""
        self._stack = np.arange(self.slots, 0, -1, dtype=np.int32)
        self.free = self.slots

    def take(self, count: int) -> np.ndarray:
        """Some free slots. The caller sees to it that there are enough."""
        self.free -= count
        return self._stack[self.free : self.free + count][::-1].copy()

    def give_back(self, slots: np.ndarray) -> None:
        """Free slots that `take` gave."""
        self._stack[self.free : self.free + len(slots)] = slots[::-1]
        self.free += len(slots)

    def assign(self, rows: list[int], slots: list[np.ndarray]) -> None:
        """Name each row's slots, by position."""
        block = np.full((len(rows), max(map(len, slots))), SPARE, np.int32)
        for line, named in zip(block, slots, strict=True):
            line[: len(named)] = named
        self.table[upload(np.array(rows), self.device), : block.shape[1]] = upload(block, self.device)

    def inherit(self, rows: Tensor, parents: Tensor, positions: Tensor) -> None:
        """Each row takes its parent's past, and keeps its own slots from its position on."""
        past = torch.arange(self.width, device=self.device) < positions[:, None]
        self.table[rows] = torch.where(past, self.table[parents], self.table[rows])

    def sequences_of(self, rows: Tensor) -> Tensor:
        """Whose memory each row reads. Padding reads the last, to no effect."""
        return (rows // self.beams).clamp_(max=self.sequences - 1)

    def history(self, rows: Tensor, positions: Tensor) -> Tensor:
        """Each row's tokens up to its position, filled to the table's width with the last of them."""
        upto = torch.minimum(torch.arange(self.width, device=self.device), positions[:, None])
        return self.tokens[self.table[rows[:, None], upto]]
