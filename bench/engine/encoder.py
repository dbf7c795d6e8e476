"""The conformer and the projector on clips laid end to end. Nothing passes from one clip to another."""

from types import ModuleType
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.engine.checkpoint import Checkpoint
from bench.engine.fusing import stacked
from bench.engine.graphs import Graphs
from bench.engine.heads import POOL, Head, best_path, pool
from bench.engine.packing import ranges, starts_of, upload

GRAPH_FRAMES = (128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)


class Block:
    def __init__(self, layer: Any, ops: ModuleType) -> None:
        self.layer, self.ops = layer, ops
        attention, conv, norm = layer.attn, layer.conv, layer.conv.batch_norm
        self.qkv = stacked(attention.to_q, attention.to_kv)
        reach, centre = attention.context_size - 1, attention.max_pos_emb
        self.distances = attention.rel_pos_emb.weight[centre - reach : centre + reach + 1].flip(0)
        # BatchNorm folds into the depthwise convolution.
        gain = norm.weight.float() * (norm.running_var.float() + norm.eps).rsqrt()
        self.taps = (conv.depth_conv.conv.weight[:, 0].float().T * gain).contiguous()
        self.taps_bias = norm.bias.float() - norm.running_mean.float() * gain
        # Each branch adds into the stream within its last product, which then has no room for a bias.
        # The biases owed so far are added where the stream is next read, by the norms.
        owed = [layer.ff1.down_proj.bias / 2, attention.to_out.bias, conv.down_conv.bias, layer.ff2.down_proj.bias / 2]
        sums = torch.stack([torch.zeros_like(owed[0]), *owed]).float().cumsum(0)
        norms = layer.ff1.pre_norm, attention.pre_norm, conv.norm, layer.ff2.pre_norm, layer.post_norm
        self.norms = [(bias.clone(), n.weight, n.bias, n.eps) for bias, n in zip(sums, norms, strict=True)]

    def __call__(self, x: Tensor, frames: Any) -> Tensor:
        """Overwrites x: [frames, hidden]."""
        ops, attention, conv = self.ops, self.layer.attn, self.layer.conv
        self._feed_forward(x, self.layer.ff1, 0)
        qkv = F.linear(ops.layer_norm(x, *self.norms[1]), self.qkv).view(len(x), 3, attention.num_heads, -1)
        x.addmm_(frames.attend(qkv, self.distances), attention.to_out.weight.T)
        gated = ops.glu_linear(ops.layer_norm(x, *self.norms[2]), conv.up_conv.weight[..., 0], conv.up_conv.bias)
        x.addmm_(frames.convolve(gated, self.taps, self.taps_bias), conv.down_conv.weight[..., 0].T)
        self._feed_forward(x, self.layer.ff2, 3)
        return ops.layer_norm(x, *self.norms[4])

    def _feed_forward(self, x: Tensor, module: Any, norm: int) -> None:
        normed = self.ops.layer_norm(x, *self.norms[norm])
        inner = self.ops.silu_linear(normed, module.up_proj.weight, module.up_proj.bias)
        x.addmm_(inner, module.down_proj.weight.T, alpha=0.5)


class Encoder:
    def __init__(self, checkpoint: Checkpoint, ops: ModuleType) -> None:
        self.stock, self.projector = checkpoint.model.model.encoder, checkpoint.model.model.projector
        self.config, self.ops = self.stock.config, ops
        self.blocks = [Block(layer, ops) for layer in self.stock.layers]
        self.heads = ctc_heads(checkpoint, ops)
        self.graphs = self._capture() if ops.CAPTURABLE else None

    def __call__(self, features: Tensor, counts: np.ndarray) -> tuple[Tensor, Tensor]:
        """The projector's input, and each frame's chance of not being blank at the middle layer."""
        frames = self.ops.Frames.of(counts, self.config.context_size, self.config.conv_kernel_size, features.device)
        if self.graphs and (replayed := self.graphs.replay(features, frames.tiles, frames.room)):
            return replayed[0].clone(), replayed[1].clone()
        return self._forward(features, frames)

    def _capture(self) -> Graphs:
        def forward(features: Tensor, tiles: Tensor, room: Tensor) -> tuple[Tensor, Tensor]:
            return self._forward(features, self.ops.Frames(tiles, room))

        def padding(size: int) -> tuple[Tensor, ...]:
            shapes = (
                ((size, self.config.input_dim), torch.float32),
                ((size // 16, 3), torch.int32),
                ((size, 2), torch.int32),
            )
            return tuple(torch.zeros(shape, dtype=dtype, device=self.stock.device) for shape, dtype in shapes)

        return Graphs(forward, map(padding, GRAPH_FRAMES))

    def _forward(self, features: Tensor, frames: Any) -> tuple[Tensor, Tensor]:
        tapped_layers = getattr(self.config, "cat_hidden_layers", None) or ()
        x = self.stock.input_linear(features.to(self.stock.dtype))
        tapped = [x.clone()] if 0 in tapped_layers else []
        for number, block in enumerate(self.blocks, start=1):
            x = block(x, frames)
            if number == len(self.blocks) // 2:
                posteriors = self.heads["char"](x).softmax(-1)[:, : self.config.output_dim]
                x += self.stock.out_mid(posteriors.to(x.dtype))
            if number in tapped_layers:  # after the feedback, which transformers adds to its tap in place
                tapped.append(x.clone())
        return torch.cat([*tapped, x], 1) if tapped else x, 1 - posteriors[:, 0]

    def draft(self, states: Tensor, speech: Tensor, counts: np.ndarray, head: str) -> tuple[Tensor, Tensor, np.ndarray]:
        """The best path and its entropies, and how many steps of them each clip has."""
        last = states[:, -self.config.hidden_dim :]
        if head == "bpe":
            starts = starts_of(counts)
            last = pool(_windows(last, starts, counts, POOL), _windows(speech, starts, counts, POOL))
            counts = -(-counts // POOL)
        return *best_path(self.heads[head], last), counts

    def project(self, states: Tensor, starts: np.ndarray, counts: np.ndarray) -> list[Tensor]:
        size = self.projector.window_size
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):  # not cuDNN, which plans for each shape
            audio = self.projector(_windows(states, starts, counts, size).flatten(0, 1)[None])[0]
        return list(audio.split((-(-counts // size) * self.projector.num_queries).tolist()))


def ctc_heads(checkpoint: Checkpoint, ops: ModuleType) -> dict[str, Head]:
    out = checkpoint.model.model.encoder.out
    heads = {"char": Head(out.weight, out.bias, ops)}
    if checkpoint.bpe_head:
        heads["bpe"] = Head(checkpoint.bpe_head["weight"], checkpoint.bpe_head["bias"], ops)
    return heads


def _windows(frames: Tensor, starts: np.ndarray, counts: np.ndarray, size: int) -> Tensor:
    """Some clips' frames as [windows, size, ...], each clip's last window filled with zeros."""
    padded = -(-counts // size) * size
    out = frames.new_zeros(int(padded.sum()), *frames.shape[1:])
    source, target = (upload(ranges(at, counts), frames.device) for at in (starts, starts_of(padded)))
    return out.index_copy_(0, target, frames.index_select(0, source)).unflatten(0, (-1, size))
