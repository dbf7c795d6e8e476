"""The original transformer's blocks, with LayerNorm and biases, on frames or tokens laid end to end."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.layers.fusing import stacked, stacked_bias

# cuDNN's attention plans anew for each shape.
UNPLANNED_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

Attend = Callable[[Tensor], Tensor]  # [rows, 3, heads, dim] to [rows, heads * dim]


class SelfAttention:
    """The projections of a transformers attention module. The caller says who attends to whom."""

    def __init__(self, module: Any) -> None:
        self.heads = module.num_heads
        self.qkv_weight = stacked(module.q_proj, module.k_proj, module.v_proj)
        self.qkv_bias = stacked_bias(module.q_proj, module.k_proj, module.v_proj)
        self.out = module.out_proj

    def __call__(self, x: Tensor, attend: Attend) -> Tensor:
        qkv = F.linear(x.to(self.qkv_weight.dtype), self.qkv_weight, self.qkv_bias)
        return F.linear(attend(qkv.view(len(x), 3, self.heads, -1)), self.out.weight, self.out.bias)


@dataclass
class FeedForward:
    """Two linear layers around an activation."""

    up: nn.Linear
    activation: Callable[[Tensor], Tensor]
    down: nn.Linear

    def __call__(self, x: Tensor) -> Tensor:
        inner = self.activation(F.linear(x.to(self.up.weight.dtype), self.up.weight, self.up.bias))
        return F.linear(inner, self.down.weight, self.down.bias)


@dataclass
class EncoderBlock:
    """The residual stream keeps its own dtype, which may be wider than the linear layers'."""

    attention_norm: nn.LayerNorm
    attention: SelfAttention
    feed_forward_norm: nn.LayerNorm
    feed_forward: FeedForward
    norm_first: bool = True

    def __call__(self, x: Tensor, attend: Attend) -> Tensor:
        """Overwrites x: [frames, hidden]."""
        if self.norm_first:
            x += self.attention(self.attention_norm(x), attend)
            return x.add_(self.feed_forward(self.feed_forward_norm(x)))
        x = self.attention_norm(x.add_(self.attention(x, attend)))
        return self.feed_forward_norm(x.add_(self.feed_forward(x)))


def with_whisper_names(attention: Any) -> SimpleNamespace:
    """The projections of a transformers attention module with Llama's names, under those that Whisper's has."""
    return SimpleNamespace(
        num_heads=attention.config.num_attention_heads,
        q_proj=attention.q_proj,
        k_proj=attention.k_proj,
        v_proj=attention.v_proj,
        out_proj=attention.o_proj,
    )


def whisper_feed_forward(layer: Any) -> FeedForward:
    """That of a transformers layer with Whisper's names."""
    return FeedForward(layer.fc1, layer.activation_fn, layer.fc2)


def whisper_block(layer: Any) -> EncoderBlock:
    """From a transformers encoder layer with Whisper's names."""
    return EncoderBlock(
        attention_norm=layer.self_attn_layer_norm,
        attention=SelfAttention(layer.self_attn),
        feed_forward_norm=layer.final_layer_norm,
        feed_forward=whisper_feed_forward(layer),
    )


def attend_within_windows(qkv: Tensor, frames: int) -> Tensor:
    """An `Attend` for windows that all have so many frames."""
    q, k, v = qkv.unflatten(0, (-1, frames)).permute(2, 0, 3, 1, 4)
    with sdpa_kernel(UNPLANNED_ATTENTION):
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(len(qkv), -1)
