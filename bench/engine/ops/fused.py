"""The operations of `plain` on CUDA: how each Triton kernel is launched. Tile sizes were chosen on an H100."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from triton import cdiv, next_power_of_2
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.engine.ops import attention_kernels, dense_kernels
from bench.engine.ops.linear import Linear
from bench.engine.packing import pieces, places, upload

CAPTURABLE = True
QUERY_TILE = 64
PROMPT_TILE = 16  # tokens; with four heads to a key, a full tile of queries
MEMORY_TILE = 16  # queries that read a memory together; the least that a product takes


def _key_tiles(dtype: torch.dtype, keys: int, stages: int) -> dict[str, int]:
    """Smaller in float32, to stay within the shared memory of consumer GPUs."""
    return {"KEYS": 32, "num_stages": 1} if dtype == torch.float32 else {"KEYS": keys, "num_stages": stages}


def _norm(x: Tensor, offset: Tensor | None, weight: Tensor, bias: Tensor | None, eps: float) -> Tensor:
    out, width = torch.empty_like(x), x.shape[1]
    block = next_power_of_2(width)
    dense_kernels.norm[(len(x),)](x, offset, weight, bias, out, eps, width, block, num_warps=min(8, cdiv(block, 512)))
    return out


def layer_norm(x: Tensor, offset: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return _norm(x, offset, weight, bias, eps)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return _norm(x, None, weight, None, eps)


@cache
def _hopper_processors(device: torch.device) -> int:
    """How many multiprocessors an H100 or H200 has; 0 for any other device."""
    is_hopper = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] == 9
    return torch.cuda.get_device_properties(device).multi_processor_count if is_hopper else 0


def silu_linear(x: Tensor, linear: Linear) -> Tensor:
    processors, (rows, columns, depth) = _hopper_processors(x.device), (128, 256, 64)
    weight = linear.weight
    has_whole_tiles = len(weight) % columns == 0 and x.shape[1] % depth == 0
    if not processors or x.dtype == torch.float32 or not has_whole_tiles:
        return F.silu(linear(x), inplace=True)
    bias = weight.new_zeros(len(weight)) if linear.bias is None else linear.bias
    out = x.new_empty(len(x), len(weight))
    tiled = zip((x, weight, out), ([rows, depth], [columns, depth], [rows, columns]), strict=True)
    dense_kernels.silu_linear[(processors,)](
        *(TensorDescriptor.from_tensor(*one) for one in tiled), bias, len(x), *weight.shape, rows, columns, depth,
        processors, num_warps=8, num_stages=3,
    )  # fmt: skip
    return out


def _gate(both: Tensor, silu: bool) -> Tensor:
    out = both.new_empty(len(both), both.shape[1] // 2)
    dense_kernels.gate[len(out), cdiv(out.shape[1], 1024)](both, out, out.shape[1], silu, 1024)
    return out


def glu(x: Tensor) -> Tensor:
    return _gate(x, silu=False)


def swiglu(x: Tensor) -> Tensor:
    return _gate(x, silu=True)


@dataclass
class Frames:
    """As `plain.Frames`, in two tensors, so that a graph can take them as inputs."""

    tiles: Tensor  # of queries: their block's start and size, and their offset in it. Zeros are no tile.
    room: Tensor  # of each frame: how far its clip reaches back and ahead

    def attend(self, qkv: Tensor, distances: Tensor | None) -> Tensor:
        frames, _, heads, dim = qkv.shape
        out = qkv.new_empty(frames, heads * dim)
        by_distance, context = None, 0
        if distances is not None:
            # One more distance, never read, makes the rows a multiple of eight wide.
            by_distance = torch.bmm(qkv[:, 0].transpose(0, 1), F.pad(distances, (0, 0, 0, 1)).T.expand(heads, -1, -1))
            context = by_distance.shape[2] // 2
        attention_kernels.within_blocks[len(self.tiles), heads](
            qkv, by_distance, self.tiles, out, dim**-0.5, frames, heads, dim, context, QUERY_TILE,
            **_key_tiles(qkv.dtype, 64, 2),
        )  # fmt: skip
        return out

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        out, (taps, channels), tile = torch.empty_like(x), weight.shape, 64
        dense_kernels.depthwise[cdiv(len(x), tile), cdiv(channels, tile)](
            x, weight, bias, self.room, out, len(x), channels, taps, tile, tile
        )
        return out


def frame_layout(counts: np.ndarray, context: int, taps: int, device: torch.device) -> Frames:
    """The layout of clips of `counts` frames."""
    starts, sizes = pieces(counts, context)
    per_block = -(-sizes // QUERY_TILE)
    tiles = np.repeat(starts, per_block), np.repeat(sizes, per_block), places(per_block) * QUERY_TILE
    behind = places(counts)
    room = behind, np.repeat(counts, counts) - behind
    return Frames(
        tiles=upload(np.stack(tiles, 1).astype(np.int32), device),
        room=upload(np.stack(room, 1).astype(np.int32), device),
    )


class Tokens:
    """As `plain.Tokens`."""

    def __init__(self, table: Tensor, rows: Tensor, positions: Tensor, counts: np.ndarray | None = None) -> None:
        self.table = table
        self.rows = rows
        self.positions = positions
        # Without counts every token is a tile of its own, which needs nothing from the host.
        self.tiles = None if counts is None else upload(np.stack(pieces(counts, PROMPT_TILE), 1), rows.device)

    def attend(self, qkv: Tensor, keys: Tensor, values: Tensor, rotation: Tensor | None, scale: float) -> Tensor:
        _, kv_heads, dim = keys.shape
        tokens, heads = len(qkv), qkv.shape[1] - 2 * kv_heads
        shared = keys, values, self.table, self.table.shape[1], self.rows, self.positions, heads, kv_heads, dim
        attention_kernels.rotate_and_store[(tokens,)](qkv, rotation, *shared, next_power_of_2(heads + 2 * kv_heads))
        out = qkv.new_empty(tokens, heads * dim)
        if self.tiles is None:
            tiles, per_tile, key_tiles = tokens, 1, _key_tiles(qkv.dtype, 64, 2)
        else:
            tiles, per_tile, key_tiles = len(self.tiles), PROMPT_TILE, _key_tiles(qkv.dtype, 32, 3)
        queries = max(16, next_power_of_2(per_tile * heads // kv_heads))
        attention_kernels.over_cache[tiles, kv_heads](qkv, self.tiles, out, scale, *shared, queries, **key_tiles)
        return out


class Memory:
    """As `plain.Memory`. It needs nothing from the host, so one graph serves beams, guesses and prompts."""

    def __init__(self, sequences: Tensor, lengths: Tensor) -> None:
        self.sequences = sequences
        self.lengths = lengths
        place = torch.arange(len(sequences), device=sequences.device)
        run_start = (place * (sequences != sequences.roll(1))).cummax(0).values
        self.starts_tile = ((place - run_start) % MEMORY_TILE == 0).int()

    def attend(self, queries: Tensor, memory: Tensor) -> Tensor:
        tokens, heads, dim = queries.shape
        out = queries.new_empty(tokens, heads * dim)
        attention_kernels.over_memory[tokens, heads](
            queries, memory, self.sequences, self.lengths, self.starts_tile, out, dim**-0.5, tokens, memory.shape[3],
            heads, dim, MEMORY_TILE, **_key_tiles(queries.dtype, 64, 3),
        )  # fmt: skip
        return out


token_layout = Tokens
memory_layout = Memory
