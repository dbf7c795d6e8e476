"""Transformer-XL's self-attention, on clips laid end to end."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel

from bench.engine.ops.attention import attention
from bench.engine.packing import batches, longest_first, ranges, starts_of, upload
from bench.layers.fusing import linear_of
from bench.layers.transformer import UNPLANNED_ATTENTION

GROUP_SCORES = {"cpu": 2**15, "cuda": 2**23}  # of one head at once; on a CPU, few enough to stay in its cache
ALIGNMENT = 8  # frames; CUDA's attention copies a bias whose rows have another length
SHORT_FRAMES = 32  # clips up to this length are alike, since padding them costs less than another group


class _Group(NamedTuple):
    frames: Tensor  # [clips, width]; each clip is padded by repeating its last frame
    mask: Tensor  # [clips, 1, 1, width], added to the scores


class ClipGroups:
    """Clips of `counts` frames, in padded groups of like length. Attention takes one group at a time."""

    def __init__(self, counts: np.ndarray, device: torch.device) -> None:
        starts = starts_of(counts)
        widths = -(-counts // ALIGNMENT) * ALIGNMENT
        half_octaves = np.ceil(2 * np.log2(np.maximum(counts, SHORT_FRAMES)))
        self.max_width = int(widths.max())
        self.groups: list[_Group] = []
        padded_starts = np.empty_like(counts)
        padded_frames = 0
        for _, alike in groupby(longest_first(counts), half_octaves.__getitem__):
            for clips in batches(alike, widths**2, GROUP_SCORES[device.type], None):
                place = np.arange(widths[clips[0]])
                frames = starts[clips, None] + np.minimum(place, counts[clips, None] - 1)
                mask = np.where(place < counts[clips, None], 0, -np.inf).astype(np.float32)
                self.groups.append(_Group(upload(frames, device), upload(mask, device)[:, None, None]))
                padded_starts[clips] = padded_frames + np.arange(len(clips)) * len(place)
                padded_frames += frames.size
        self.unpadded = upload(ranges(padded_starts, counts), device)  # each frame's place among the groups' frames


class RelativeAttention:
    """Runs a `ParakeetEncoderAttention`. Its projections keep their dtype, and the scores are in float32."""

    def __init__(self, module: Any) -> None:
        self.qkv = linear_of(module.q_proj, module.k_proj, module.v_proj)
        self.position_keys = linear_of(module.relative_k_proj)
        self.out = linear_of(module.o_proj)
        self.content_bias = module.bias_u  # [heads, dim]
        self.position_bias = module.bias_v

    def __call__(self, x: Tensor, positions: Tensor, clips: ClipGroups) -> Tensor:
        """x: [frames, hidden]. positions: [2 * clips.max_width - 1, hidden], by key place minus query place."""
        heads, dim = self.content_bias.shape
        qkv = self.qkv(x).view(-1, 3, heads, dim)
        distances = self.position_keys(positions).float().mul_(dim**-0.5).view(-1, heads, dim).permute(1, 2, 0)
        with sdpa_kernel(UNPLANNED_ATTENTION):
            attended = [self._attend(qkv, distances, group) for group in clips.groups]
        return self.out(torch.cat(attended).index_select(0, clips.unpadded))

    def _attend(self, qkv: Tensor, distances: Tensor, group: _Group) -> Tensor:
        """distances: [heads, dim, distances]. Gives [clips * width, hidden]."""
        clips, width = group.frames.shape
        q, k, v = qkv.index_select(0, group.frames.flatten()).float().unbind(1)
        centre = distances.shape[2] // 2
        by_distance = (q + self.position_bias).transpose(0, 1) @ distances[..., centre - width + 1 : centre + width]
        # A step down is a step back in distance, so the bias is a slanted window on `by_distance`.
        head_stride, row_stride, _ = by_distance.stride()
        strides = width * row_stride, head_stride, row_stride - 1, 1
        bias = by_distance.as_strided((clips, len(distances), width, width), strides, width - 1) + group.mask
        q, k, v = (part.unflatten(0, (clips, width)).transpose(1, 2) for part in (q + self.content_bias, k, v))
        attended = attention(q, k, v, bias)
        return attended.transpose(1, 2).to(qkv.dtype).reshape(clips * width, -1)
