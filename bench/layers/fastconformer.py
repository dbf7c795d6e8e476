"""NVIDIA's FastConformer encoder, from waveforms, on clips laid end to end. Nothing passes from one clip to another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from bench.engine.ops.linear import Linear
from bench.engine.ops.protocol import FrameLayout, Ops
from bench.errors import UserError
from bench.layers.fusing import folded_depthwise, linear_of, pointwise_linear
from bench.layers.nemo_mel import NemoLogMel
from bench.layers.relative_attention import ClipGroups, RelativeAttention
from bench.layers.subsampling import Subsampling


def require_fastconformer(name: str, config: Any) -> None:
    """Refuse an encoder's config that `FastConformer` would run wrongly. `name` is the model's."""
    supported = {
        "model_type": config.model_type == "parakeet_encoder",
        "hidden_act": getattr(config, "hidden_act", None) in ("silu", "swish"),
        "subsampling_conv_stride": getattr(config, "subsampling_conv_stride", None) == 2,
        "subsampling_conv_kernel_size": getattr(config, "subsampling_conv_kernel_size", 0) % 2 == 1,
    }
    for key, is_supported in supported.items():
        if not is_supported:
            raise UserError(
                f"the packed engine cannot run {name}, whose encoder has {key}={getattr(config, key, None)}: "
                "set engine=transformers"
            )


class FastConformer:
    """Runs a transformers `ParakeetEncoder`'s own weights, on the features of its `extractor`.

    The encoder is in float32 and on its device. After `narrow_block_linears`, the blocks' products are narrow.
    """

    def __init__(self, encoder: Any, extractor: Any) -> None:
        self.encoder = encoder
        self.log_mel = NemoLogMel(extractor, encoder.subsampling.linear.weight.device)
        self.subsampling = Subsampling(encoder.subsampling)
        self.blocks = [_Block(layer) for layer in encoder.layers]

    def frame_counts(self, samples: np.ndarray) -> np.ndarray:
        """How many frames clips of so many samples get."""
        return self.subsampling.frame_counts(self.log_mel.frame_counts(samples))

    def __call__(self, waves: Sequence[np.ndarray], ops: Ops) -> tuple[Tensor, np.ndarray]:
        """The clips' states end to end, [frames, hidden] in float32, and how many frames each has."""
        mel_counts = self.log_mel.frame_counts(np.array([len(wave) for wave in waves]))
        counts = self.subsampling.frame_counts(mel_counts)
        x = self.subsampling(self.log_mel(waves, mel_counts), mel_counts).mul_(self.encoder.input_scale)
        clips = ClipGroups(counts, x.device)
        layout = ops.frame_layout(counts, int(counts.max()), self.encoder.config.conv_kernel_size, x.device)
        positions = self.encoder.encode_positions(x.new_empty(1, clips.max_width, 0))[0].to(self.blocks[0].dtype)
        for block in self.blocks:
            x = block(x, positions, clips, layout, ops)
        return x, counts


class _FeedForward:
    def __init__(self, module: Any) -> None:
        self.up = linear_of(module.linear1)
        self.down = linear_of(module.linear2)

    def __call__(self, x: Tensor, ops: Ops) -> Tensor:
        return self.down(ops.silu_linear(x, self.up))


class _Convolution:
    def __init__(self, module: Any, like: Linear) -> None:
        self.up = pointwise_linear(module.pointwise_conv1, like)
        self.down = pointwise_linear(module.pointwise_conv2, like)
        self.taps, self.taps_bias = folded_depthwise(module.depthwise_conv, module.norm)

    def __call__(self, x: Tensor, layout: FrameLayout, ops: Ops) -> Tensor:
        gated = ops.glu(self.up(x)).float()
        return self.down(layout.convolve(gated, self.taps, self.taps_bias))


class _Block:
    def __init__(self, layer: Any) -> None:
        self.layer = layer
        self.attention = RelativeAttention(layer.self_attn)
        self.dtype = self.attention.qkv.dtype
        self.first = _FeedForward(layer.feed_forward1)
        self.convolution = _Convolution(layer.conv, like=self.attention.qkv)
        self.second = _FeedForward(layer.feed_forward2)

    def __call__(self, x: Tensor, positions: Tensor, clips: ClipGroups, layout: FrameLayout, ops: Ops) -> Tensor:
        """Overwrites x: [frames, hidden], which stays in float32."""
        layer = self.layer
        x.add_(self.first(layer.norm_feed_forward1(x).to(self.dtype), ops), alpha=0.5)
        x.add_(self.attention(layer.norm_self_att(x).to(self.dtype), positions, clips))
        x.add_(self.convolution(layer.norm_conv(x).to(self.dtype), layout, ops))
        x.add_(self.second(layer.norm_feed_forward2(x).to(self.dtype), ops), alpha=0.5)
        return layer.norm_out(x)
