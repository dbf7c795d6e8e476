"""A decoder with absolute positions that reads the audio by cross-attention, over the shared cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bench.engine.cache import Cache, CacheSpec
from bench.engine.heads import Head
from bench.engine.ops.protocol import MemoryLayout, Ops, TokenLayout
from bench.engine.packing import upload
from bench.engine.protocol import LogitsProcessor
from bench.layers.fusing import linear_of
from bench.layers.transformer import FeedForward, SelfAttention

MEMORIES_AT_ONCE = {"cpu": 1, "cuda": 16}


class CrossAttention:
    """The projections of a transformers cross-attention module."""

    def __init__(self, module: Any) -> None:
        self.heads = module.num_heads
        self.query = linear_of(module.q_proj)
        self.key_and_value = linear_of(module.k_proj, module.v_proj)
        self.out = linear_of(module.out_proj)

    def memory(self, audio: Tensor) -> Tensor:
        """[clips, frames, hidden] to [clips, 2, heads, frames, dim]."""
        return self.key_and_value(audio).unflatten(2, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def __call__(self, x: Tensor, memory: Tensor, layout: MemoryLayout) -> Tensor:
        queries = self.query(x).view(len(x), self.heads, -1)
        return self.out(layout.attend(queries, memory))


@dataclass
class CrossDecoderBlock:
    """Three branches, each after its norm."""

    attention_norm: nn.LayerNorm
    attention: SelfAttention
    cross_attention_norm: nn.LayerNorm
    cross_attention: CrossAttention
    feed_forward_norm: nn.LayerNorm
    feed_forward: FeedForward


@dataclass
class CrossDecoder:
    """An `engine.protocol.Decoder`."""

    token_embeddings: Tensor
    position_embeddings: Tensor
    blocks: list[CrossDecoderBlock]
    norm: nn.LayerNorm
    head: Head
    memory_frames: int  # the most that a clip may have
    embedding_norm: nn.LayerNorm | None = None  # after the positions are added
    process_logits: LogitsProcessor | None = None
    audio_token: int = -1  # no audio is in the prompt

    def __post_init__(self) -> None:
        max_positions, hidden = self.position_embeddings.shape
        heads = self.blocks[0].attention.heads
        self.cache_spec = CacheSpec(
            layers=len(self.blocks),
            kv_heads=heads,
            head_dim=hidden // heads,
            dtype=self.token_embeddings.dtype,
            device=self.token_embeddings.device,
            memory_frames=self.memory_frames,
            max_positions=max_positions,
        )
        self.activations_per_token = 2 * len(self.blocks[0].feed_forward.up.weight) + 6 * hidden

    def embed(self, tokens: Tensor) -> Tensor:
        """[tokens] to [tokens, hidden], without positions."""
        return F.embedding(tokens, self.token_embeddings)

    def store_memory(self, audio: Sequence[Tensor], sequences: Tensor, cache: Cache) -> None:
        """Project each clip's audio to keys and values, once for all of its beams and steps."""
        count = MEMORIES_AT_ONCE[cache.device.type]
        cache.memory_lengths[sequences] = upload(np.array([len(clip) for clip in audio]), cache.device)
        for start in range(0, len(audio), count):
            states = pad_sequence(list(audio[start : start + count]), batch_first=True)
            for block, memory in zip(self.blocks, cache.memory, strict=True):
                used = memory[:, :, :, : states.shape[1]]
                used.index_copy_(0, sequences[start : start + count], block.cross_attention.memory(states))

    def forward(self, embedded: Tensor, layout: TokenLayout, cache: Cache, ops: Ops, wanted: Tensor | None) -> Tensor:
        """Store the tokens' keys and values, and return the head's input at the `wanted` ones, or at all."""
        memory_layout = ops.memory_layout(cache.sequences_of(layout.rows), cache.memory_lengths)
        x = embedded + self.position_embeddings[layout.positions]
        if self.embedding_norm:
            x = self.embedding_norm(x)
        for block, (keys, values), memory in zip(self.blocks, cache.layers, cache.memory, strict=True):
            x += block.attention(block.attention_norm(x), partial(_attend_causally, layout, keys, values))
            x += block.cross_attention(block.cross_attention_norm(x), memory, memory_layout)
            x += block.feed_forward(block.feed_forward_norm(x))
        return self.norm(x if wanted is None else x[wanted])


def _attend_causally(layout: TokenLayout, keys: Tensor, values: Tensor, qkv: Tensor) -> Tensor:
    return layout.attend(qkv.flatten(1, 2), keys, values, None, qkv.shape[-1] ** -0.5)
