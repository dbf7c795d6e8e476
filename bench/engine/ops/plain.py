"""The operations in plain PyTorch: what a CPU runs, and the definition that the Triton kernels must meet."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.engine.ops.attention import attention
from bench.engine.ops.linear import Linear
from bench.engine.packing import batches, longest_first, pieces, spaced_out, starts_of, upload

CAPTURABLE = False  # in a CUDA graph
GROUP_KEYS = 4096  # gathered at once: few enough to stay in a CPU's cache


def layer_norm(x: Tensor, offset: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    """LayerNorm of `x + offset`."""
    return F.layer_norm(x + offset.to(x.dtype), weight.shape, weight, bias, eps)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    """RMSNorm of each row."""
    return F.rms_norm(x, weight.shape, weight, eps)


def silu_linear(x: Tensor, linear: Linear) -> Tensor:
    """A linear layer, then SiLU."""
    return F.silu(linear(x), inplace=True)


def glu(x: Tensor) -> Tensor:
    """Each row's first half, times the sigmoid of its second."""
    return F.glu(x)


def swiglu(x: Tensor) -> Tensor:
    """Each row's first half, times the SiLU of its second."""
    value, gate = x.chunk(2, -1)
    return F.silu(gate).mul_(value)


def _relative_bias(queries: Tensor, distances: Tensor) -> Tensor:
    """Shaw's term for each query and key of a block: [1, heads, size, size]."""
    heads, size, _ = queries.shape
    centre = len(distances) // 2
    by_distance = queries.contiguous() @ distances[centre - size + 1 : centre + size].T
    # A step down is a step back in distance, so the bias is a slanted window on `by_distance`.
    return by_distance.as_strided((heads, size, size), (size * (2 * size - 1), 2 * size - 2, 1), size - 1)[None]


class Frames:
    """For clips of `counts` frames, attention blocks of `context` frames, and convolutions of `taps`."""

    def __init__(self, counts: np.ndarray, context: int, taps: int, device: torch.device) -> None:
        self.blocks = pieces(counts, context)[1].tolist()
        spread = spaced_out(counts, gap=taps)
        self.spread = upload(spread, device)
        self.spread_size = int(spread[-1]) + 1

    def attend(self, qkv: Tensor, distances: Tensor | None) -> Tensor:
        """Attention within blocks, with Shaw's relative positions if there are any.

        qkv: [frames, 3, heads, dim]. distances: [2 * context - 1, dim], by key place minus query place.
        """
        if distances is not None:
            distances = distances * qkv.shape[-1] ** -0.5
        out = torch.empty_like(qkv[:, 0])
        for block, target in zip(qkv.split(self.blocks), out.split(self.blocks), strict=True):
            q, k, v = block.permute(1, 2, 0, 3)
            bias = None if distances is None else _relative_bias(q, distances)
            target.copy_(attention(q[None], k[None], v[None], bias)[0].transpose(0, 1))
        return out.flatten(1)

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Depthwise convolution within clips, then SiLU. weight: [taps, channels]."""
        taps, channels = weight.shape
        spread = x.new_zeros(self.spread_size, channels).index_copy_(0, self.spread, x)
        image = spread[None, None].permute(0, 3, 1, 2)  # channels last, which oneDNN runs without a copy
        kernel = weight.T[:, None, None].to(x.dtype)
        out = F.conv2d(image, kernel, bias.to(x.dtype), padding=(0, taps // 2), groups=channels)
        return F.silu(out[0, :, 0].T.index_select(0, self.spread), inplace=True)


class Tokens:
    """A decoder's self-attention. Token i is at `positions[i]` of the cache row `rows[i]`.

    `counts` says how many consecutive tokens each row has, where the caller knows.
    """

    def __init__(self, table: Tensor, rows: Tensor, positions: Tensor, counts: np.ndarray | None = None) -> None:
        if counts is None:
            counts = rows.unique_consecutive(return_counts=True)[1].cpu().numpy()
        self.rows = rows
        self.positions = positions
        self.written = table[rows, positions].long()
        starts = starts_of(counts)
        lengths = positions.cpu().numpy()[starts + counts - 1] + 1
        # Rows of like length attend together. Each is padded to the group's most tokens by repeating its last.
        self.groups = []
        for group in batches(longest_first(lengths), lengths * np.maximum(1, counts // 16), GROUP_KEYS, None):
            padded = starts[group, None] + np.minimum(np.arange(counts[group].max()), counts[group, None] - 1)
            tokens = upload(padded, rows.device)
            length = lengths[group[0]]
            visible = torch.arange(length, device=rows.device) <= positions[tokens, None]
            self.groups.append((tokens, table[rows[tokens[:, 0]], :length].flatten(), visible[:, None]))

    def attend(self, qkv: Tensor, keys: Tensor, values: Tensor, rotation: Tensor | None, scale: float) -> Tensor:
        """Rotate queries and keys, store keys and values, and attend causally to the row's cache.

        qkv: [tokens, heads + 2 * kv heads, dim]. keys, values: [slots, kv heads, dim].
        rotation: [positions, 2, dim / 2], the cosines and sines; None for a decoder without RoPE.
        """
        _, kv_heads, dim = keys.shape
        rotated = qkv[:, :-kv_heads]
        if rotation is not None:
            cos, sin = rotation[self.positions, :, None].to(qkv.dtype).unbind(1)
            low, high = rotated.chunk(2, -1)
            rotated = torch.cat([low * cos - high * sin, high * cos + low * sin], -1)
        keys.index_copy_(0, self.written, rotated[:, -kv_heads:])
        values.index_copy_(0, self.written, qkv[:, -kv_heads:])
        queries = rotated[:, :-kv_heads]
        out = torch.empty_like(queries)
        for tokens, slots, visible in self.groups:
            rows, width = tokens.shape
            k, v = (t.index_select(0, slots).view(rows, -1, kv_heads, dim).transpose(1, 2) for t in (keys, values))
            q = queries[tokens].transpose(1, 2)
            # With one token to a row, the heads that share keys become the queries of one product.
            folded = q.reshape(rows, kv_heads, -1, dim) if width == 1 else q
            attended = attention(folded, k, v, visible, scale=scale, enable_gqa=True)
            out[tokens] = attended.reshape(q.shape).transpose(1, 2)
        return out.flatten(1)


def _reach(lengths: Tensor) -> tuple[int, Tensor | None]:
    """The longest of some memories, and which of its frames each has, unless all have all."""
    shortest, longest = map(int, lengths.aminmax())
    if shortest == longest:
        return longest, None
    return longest, torch.arange(longest, device=lengths.device) < lengths[:, None, None, None]


class Memory:
    """A decoder's cross-attention. Token i reads the memory of `sequences[i]`. Memory s has `lengths[s]` frames."""

    def __init__(self, sequences: Tensor, lengths: Tensor) -> None:
        owners, counts = (part.tolist() for part in sequences.unique_consecutive(return_counts=True))
        # Neighbouring sequences with as many tokens each attend together, so that no memory is ever gathered.
        self.runs: list[tuple[slice, int]] = []
        for owner, count in zip(owners, counts, strict=True):
            continues = self.runs and self.runs[-1][0].stop == owner and self.runs[-1][1] == count
            first = self.runs.pop()[0].start if continues else owner
            self.runs.append((slice(first, owner + 1), count))
        self.sizes = [(run.stop - run.start) * count for run, count in self.runs]
        self.reach = [_reach(lengths[run]) for run, _ in self.runs]

    def attend(self, queries: Tensor, memory: Tensor) -> Tensor:
        """queries: [tokens, heads, dim]. memory: [sequences, 2, heads, frames, dim], the keys and the values."""
        attended = []
        for (run, count), (frames, visible), part in zip(self.runs, self.reach, queries.split(self.sizes), strict=True):
            q = part.unflatten(0, (-1, count)).transpose(1, 2)
            keys, values = memory[run, :, :, :frames].unbind(1)
            out = attention(q, keys, values, visible)
            attended.append(out.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(attended)


frame_layout = Frames
token_layout = Tokens
memory_layout = Memory
