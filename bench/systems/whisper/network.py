"""A Whisper checkpoint's weights, arranged for the packed engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from bench.engine.heads import Head
from bench.engine.packed import PackedEngine
from bench.layers.cross_decoder import CrossAttention, CrossDecoder, CrossDecoderBlock
from bench.layers.mel import LogMel, lengthen
from bench.layers.transformer import SelfAttention, whisper_feed_forward
from bench.layers.window_encoder import MELS_PER_FRAME, WindowEncoder
from bench.systems.whisper.logits import WhisperLogits
from bench.systems.whisper.vocabulary import Vocabulary


def _decoder(model: Any, vocabulary: Vocabulary) -> CrossDecoder:
    stock, head = model.model.decoder, Head(model.proj_out.weight, None)
    blocks = [
        CrossDecoderBlock(
            attention_norm=layer.self_attn_layer_norm,
            attention=SelfAttention(layer.self_attn),
            cross_attention_norm=layer.encoder_attn_layer_norm,
            cross_attention=CrossAttention(layer.encoder_attn),
            feed_forward_norm=layer.final_layer_norm,
            feed_forward=whisper_feed_forward(layer),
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
        self.log_mel = LogMel.like_whisper(extractor, model.device)
        self.encoder = WindowEncoder.like_whisper(model.model.encoder)
        self.engine = PackedEngine(_decoder(model, vocabulary))
        self.window_mels = MELS_PER_FRAME * self.encoder.frames
        self.window_samples = self.window_mels * extractor.hop_length
        self.max_positions = model.config.max_target_positions

    def features(self, waves: Sequence[np.ndarray]) -> Sequence[Tensor]:
        """Each clip's mel frames. One that is shorter than a window is filled with silence first."""
        filled = [lengthen(wave, self.window_samples) for wave in waves]
        counts = np.array([len(wave) // self.log_mel.hop for wave in filled])
        return self.log_mel(filled, counts).split(counts.tolist())
