"""wav2vec2 on clips laid end to end. Nothing passes from one clip to another."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.engine.ops.protocol import Ops
from bench.engine.packing import ranges, spaced_out, starts_of, upload
from bench.layers.convolution import Convolution
from bench.layers.transformer import EncoderBlock, FeedForward, SelfAttention

VARIANCE_FLOOR = 1e-7  # the feature extractor's


def _block(layer: Any, norm_first: bool) -> EncoderBlock:
    feed_forward = layer.feed_forward
    return EncoderBlock(
        attention_norm=layer.layer_norm,
        attention=SelfAttention(layer.attention),
        feed_forward_norm=layer.final_layer_norm,
        feed_forward=FeedForward(
            feed_forward.intermediate_dense, feed_forward.intermediate_act_fn, feed_forward.output_dense
        ),
        norm_first=norm_first,
    )


class PackedWav2Vec2:
    """Runs a transformers model's own weights. `normalizes` says whether its extractor scales each waveform."""

    def __init__(self, model: Any, normalizes: bool) -> None:
        self.model = model
        self.normalizes = normalizes
        self.conv_layers = model.wav2vec2.feature_extractor.conv_layers
        self.convolutions = [Convolution(layer.conv) for layer in self.conv_layers]
        self.samples_per_frame = prod(convolution.stride for convolution in self.convolutions)
        self.encoder = model.wav2vec2.encoder
        self.norm_first = model.config.do_stable_layer_norm
        self.blocks = [_block(layer, self.norm_first) for layer in self.encoder.layers]

    def __call__(self, waves: Sequence[np.ndarray], ops: Ops) -> tuple[Tensor, np.ndarray]:
        """The clips' logits end to end, and how many frames each has."""
        features, counts = self._convolve(waves)
        x = self.model.wav2vec2.feature_projection(features)[0]
        x += self._positions(x, counts)
        if not self.norm_first:
            x = self.encoder.layer_norm(x)
        layout = ops.frame_layout(counts, context=int(counts.max()), taps=0, device=x.device)
        for block, layer in zip(self.blocks, self.encoder.layers, strict=True):
            x = block(x, partial(_attend, layout))
            if adapter := getattr(layer, "adapter_layer", None):
                x += adapter(x)
        if self.norm_first:
            x = self.encoder.layer_norm(x)
        return self.model.lm_head(x), counts

    def _convolve(self, waves: Sequence[np.ndarray]) -> tuple[Tensor, np.ndarray]:
        """Each clip starts on a frame, so its own frames read only its own samples. The others are dropped."""
        counts = np.array([len(wave) for wave in waves])
        rooms = -(-counts // self.samples_per_frame) * self.samples_per_frame
        starts = starts_of(rooms)
        signal = np.zeros(rooms.sum(), np.float32)
        for wave, start in zip(waves, starts, strict=True):
            scaled = (wave - wave.mean()) / np.sqrt(wave.var() + VARIANCE_FLOOR) if self.normalizes else wave
            signal[start : start + len(wave)] = scaled
        x = upload(signal, self.model.device)[:, None]
        for convolution, layer in zip(self.convolutions, self.conv_layers, strict=True):
            x = convolution(x)
            starts = starts // convolution.stride
            counts = (counts - convolution.taps) // convolution.stride + 1
            norm = getattr(layer, "layer_norm", None)
            if isinstance(norm, nn.GroupNorm):
                for start, count in zip(starts.tolist(), counts.tolist(), strict=True):
                    _normalize_over_time(x[start : start + count], norm)
            elif norm is not None:
                x = norm(x)
            x = layer.activation(x)
        return x[upload(ranges(starts, counts), x.device)], counts

    def _positions(self, x: Tensor, counts: np.ndarray) -> Tensor:
        """The convolutional position embedding, with as many zeros between clips as it reaches."""
        places = spaced_out(counts, gap=self.model.config.num_conv_pos_embeddings // 2)
        on_device = upload(places, x.device)
        spread = x.new_zeros(int(places[-1]) + 1, x.shape[1]).index_copy_(0, on_device, x)
        return self.encoder.pos_conv_embed(spread[None])[0][on_device]


def _attend(layout: Any, qkv: Tensor) -> Tensor:
    return layout.attend(qkv, None)


def _normalize_over_time(x: Tensor, norm: nn.GroupNorm) -> None:
    """In place. Each channel is a group."""
    x -= x.mean(0)
    variance = torch.mean(x.square(), 0)
    torch.addcmul(norm.bias, x, norm.weight * (variance + norm.eps).rsqrt(), out=x)
