"""A Whisper checkpoint's weights, arranged for the packed engine."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from bench.engine.heads import Head
from bench.engine.packed import PackedEngine
from bench.layers.convolution import Convolution
from bench.layers.cross_decoder import CrossAttention, CrossDecoder, CrossDecoderBlock
from bench.layers.mel import LogMel, lengthen
from bench.layers.transformer import EncoderBlock, FeedForward, SelfAttention, attend_within_windows
from bench.systems.whisper.logits import WhisperLogits
from bench.systems.whisper.vocabulary import Vocabulary

MELS_PER_FRAME = 2  # the second convolution's stride


def _feed_forward(layer: Any) -> FeedForward:
    return FeedForward(layer.fc1, layer.activation_fn, layer.fc2)


class Encoder:
    """Takes whole windows, as Whisper was trained on."""

    def __init__(self, stock: Any) -> None:
        self.stock = stock
        self.frames, self.hidden_size = stock.embed_positions.weight.shape
        self.convolutions = Convolution(stock.conv1), Convolution(stock.conv2)
        self.blocks = [
            EncoderBlock(
                layer.self_attn_layer_norm, SelfAttention(layer.self_attn), layer.final_layer_norm, _feed_forward(layer)
            )
            for layer in stock.layers
        ]

    def __call__(self, mels: Tensor) -> Tensor:
        """[windows, mel frames, mels] to [windows, frames, hidden]."""
        x = mels.to(self.stock.dtype)
        for convolution in self.convolutions:
            x = F.gelu(_convolve_windows(convolution, x))
        x = (x + self.stock.embed_positions.weight).flatten(0, 1)
        for block in self.blocks:
            x = block(x, partial(attend_within_windows, frames=self.frames))
        return self.stock.layer_norm(x).unflatten(0, (-1, self.frames))


def _convolve_windows(convolution: Convolution, x: Tensor) -> Tensor:
    """Three taps, and a zero frame on either side of each window. The outputs that straddle two windows are dropped."""
    windows, frames, _ = x.shape
    end_to_end = F.pad(F.pad(x, (0, 0, 1, 1)).flatten(0, 1), (0, 0, 0, 2))
    return convolution(end_to_end).unflatten(0, (windows, -1))[:, : frames // convolution.stride]


def _decoder(model: Any, vocabulary: Vocabulary) -> CrossDecoder:
    stock, head = model.model.decoder, Head(model.proj_out.weight, None)
    blocks = [
        CrossDecoderBlock(
            attention_norm=layer.self_attn_layer_norm,
            attention=SelfAttention(layer.self_attn),
            cross_attention_norm=layer.encoder_attn_layer_norm,
            cross_attention=CrossAttention(layer.encoder_attn),
            feed_forward_norm=layer.final_layer_norm,
            feed_forward=_feed_forward(layer),
        )
        for layer in stock.layers
    ]
    return CrossDecoder(
        token_embeddings=stock.embed_tokens.weight,
        position_embeddings=stock.embed_positions.weight,
        blocks=blocks,
        norm=stock.layer_norm,
        head=head,
        memory_frames=model.config.max_source_positions,
        process_logits=WhisperLogits(vocabulary, len(head.weight), model.device),
    )


class PackedWhisper:
    """The front end, the encoder and the engine of one checkpoint."""

    def __init__(self, model: Any, extractor: Any, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.log_mel = LogMel(
            extractor.mel_filters, extractor.n_fft, extractor.n_fft, extractor.hop_length, model.device
        )
        self.encoder = Encoder(model.model.encoder)
        self.engine = PackedEngine(_decoder(model, vocabulary))
        self.window_mels = MELS_PER_FRAME * self.encoder.frames
        self.window_samples = self.window_mels * extractor.hop_length
        self.max_positions = model.config.max_target_positions

    def features(self, waves: Sequence[np.ndarray]) -> Sequence[Tensor]:
        """Each clip's mel frames. One that is shorter than a window is filled with silence first."""
        filled = [lengthen(wave, self.window_samples) for wave in waves]
        counts = np.array([len(wave) // self.log_mel.hop for wave in filled])
        return self.log_mel(filled, counts).split(counts.tolist())
