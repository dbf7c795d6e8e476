"""A conformer block with Shaw's relative positions, on clips laid end to end."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.engine.ops.protocol import FrameLayout, Ops
from bench.layers.fusing import folded_depthwise, linear_of, pointwise_linear


class _Norm(NamedTuple):
    owed_bias: Tensor
    module: Any

    def __call__(self, x: Tensor, ops: Ops) -> Tensor:
        return ops.layer_norm(x, self.owed_bias, self.module.weight, self.module.bias, self.module.eps)


class _FeedForward:
    def __init__(self, module: Any) -> None:
        self.up = linear_of(module.up_proj)
        self.down = linear_of(module.down_proj, with_bias=False)

    def add_to(self, stream: Tensor, x: Tensor, ops: Ops) -> None:
        self.down.add_to(stream, ops.silu_linear(x, self.up), alpha=0.5)


class ConformerBlock:
    """Runs a transformers layer's weights. Nothing passes from one clip to another."""

    def __init__(self, layer: Any) -> None:
        attention, conv = layer.attn, layer.conv
        self.first = _FeedForward(layer.ff1)
        self.second = _FeedForward(layer.ff2)
        self.heads = attention.num_heads
        self.qkv = linear_of(attention.to_q, attention.to_kv)
        self.attention_out = linear_of(attention.to_out, with_bias=False)
        reach = attention.context_size - 1
        centre = attention.max_pos_emb
        self.distances = attention.rel_pos_emb.weight[centre - reach : centre + reach + 1].flip(0)

        self.conv_up = pointwise_linear(conv.up_conv, like=self.qkv)
        self.conv_down = pointwise_linear(conv.down_conv, like=self.qkv, with_bias=False)
        self.taps, self.taps_bias = folded_depthwise(conv.depth_conv.conv, conv.batch_norm)

        # Each branch adds into the stream within its last product, which then has no room for a bias.
        # The biases owed so far are added where the stream is next read, by the norms.
        biases = [
            layer.ff1.down_proj.bias / 2,
            attention.to_out.bias,
            conv.down_conv.bias,
            layer.ff2.down_proj.bias / 2,
        ]
        owed = [bias.clone() for bias in torch.stack([torch.zeros_like(biases[0]), *biases]).float().cumsum(0)]
        self.first_norm = _Norm(owed[0], layer.ff1.pre_norm)
        self.attention_norm = _Norm(owed[1], attention.pre_norm)
        self.conv_norm = _Norm(owed[2], conv.norm)
        self.second_norm = _Norm(owed[3], layer.ff2.pre_norm)
        self.final_norm = _Norm(owed[4], layer.post_norm)

    def __call__(self, x: Tensor, layout: FrameLayout, ops: Ops) -> Tensor:
        """Overwrites x: [frames, hidden]."""
        self.first.add_to(x, self.first_norm(x, ops), ops)
        qkv = self.qkv(self.attention_norm(x, ops)).view(len(x), 3, self.heads, -1)
        self.attention_out.add_to(x, layout.attend(qkv, self.distances))
        gated = ops.glu(self.conv_up(self.conv_norm(x, ops)))
        self.conv_down.add_to(x, layout.convolve(gated, self.taps, self.taps_bias))
        self.second.add_to(x, self.second_norm(x, ops), ops)
        return self.final_norm(x, ops)
