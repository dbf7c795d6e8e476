"""The original transformer's blocks, with LayerNorm and biases, on frames or tokens laid end to end."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.engine.ops.attention import attention
from bench.layers.fusing import linear_of

# cuDNN's attention plans anew for each shape.
UNPLANNED_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

Attend = Callable[[Tensor], Tensor]  # [rows, 3, heads, dim] to [rows, heads * dim]


class SelfAttention:
    """The projections of a transformers attention module. The caller says who attends to whom."""

    def __init__(self, module: Any) -> None:
        self.heads = module.num_heads
        self.qkv = linear_of(module.q_proj, module.k_proj, module.v_proj)
        self.out = linear_of(module.out_proj)

    def __call__(self, x: Tensor, attend: Attend) -> Tensor:
        return self.out(attend(self.qkv(x).view(len(x), 3, self.heads, -1)))


class FeedForward:
    """Two of a transformers layer's linear layers, around an activation."""

    def __init__(self, up: Any, activation: Callable[[Tensor], Tensor], down: Any) -> None:
        self.up = linear_of(up)
        self.activation = activation
        self.down = linear_of(down)

    def __call__(self, x: Tensor) -> Tensor:
        return self.down(self.activation(self.up(x)))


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


def with_whisper_names(module: Any) -> SimpleNamespace:
    """The projections of a transformers attention module with Llama's names, under those that Whisper's has."""
    return SimpleNamespace(
        num_heads=module.config.num_attention_heads,
        q_proj=module.q_proj,
        k_proj=module.k_proj,
        v_proj=module.v_proj,
        out_proj=module.o_proj,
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
        return attention(q, k, v).transpose(1, 2).reshape(len(qkv), -1)
