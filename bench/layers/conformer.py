"""A conformer block with Shaw's relative positions, on clips laid end to end."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.engine.ops.protocol import FrameLayout, Ops
from bench.layers.fusing import folded_depthwise, stacked


class _Norm(NamedTuple):
    owed_bias: Tensor
    module: Any

    def __call__(self, x: Tensor, ops: Ops) -> Tensor:
        return ops.layer_norm(x, self.owed_bias, self.module.weight, self.module.bias, self.module.eps)


class ConformerBlock:
    """Runs a transformers layer's weights. Nothing passes from one clip to another."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer
        attention, conv = layer.attn, layer.conv
        self.qkv = stacked(attention.to_q, attention.to_kv)
        reach = attention.context_size - 1
        centre = attention.max_pos_emb
        self.distances = attention.rel_pos_emb.weight[centre - reach : centre + reach + 1].flip(0)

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
        attention, conv = self.layer.attn, self.layer.conv
        _add_feed_forward(x, self.first_norm(x, ops), self.layer.ff1, ops)
        qkv = F.linear(self.attention_norm(x, ops), self.qkv).view(len(x), 3, attention.num_heads, -1)
        x.addmm_(layout.attend(qkv, self.distances), attention.to_out.weight.T)
        gated = ops.glu_linear(self.conv_norm(x, ops), conv.up_conv.weight[..., 0], conv.up_conv.bias)
        x.addmm_(layout.convolve(gated, self.taps, self.taps_bias), conv.down_conv.weight[..., 0].T)
        _add_feed_forward(x, self.second_norm(x, ops), self.layer.ff2, ops)
        return self.final_norm(x, ops)


def _add_feed_forward(x: Tensor, normed: Tensor, module: Any, ops: Ops) -> None:
    inner = ops.silu_linear(normed, module.up_proj.weight, module.up_proj.bias)
    x.addmm_(inner, module.down_proj.weight.T, alpha=0.5)
