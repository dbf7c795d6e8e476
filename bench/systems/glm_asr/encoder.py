"""GLM-ASR's encoder: Whisper's, with RoPE on half of each head in place of added positions."""

from typing import Any

import numpy as np

from bench.layers.convolution import Convolution
from bench.layers.rotary import rotation_table
from bench.layers.transformer import EncoderBlock, FeedForward, SelfAttention, with_whisper_names
from bench.layers.window_encoder import MELS_PER_FRAME, WindowEncoder
from bench.systems.audio_llm.encoder import WindowedEncoder, in_float32


def _block(layer: Any) -> EncoderBlock:
    return EncoderBlock(
        attention_norm=layer.input_layernorm,
        attention=SelfAttention(with_whisper_names(layer.self_attn)),
        feed_forward_norm=layer.post_attention_layernorm,
        feed_forward=FeedForward(layer.mlp.fc1, layer.mlp.act_fn, layer.mlp.fc2),
    )


class Encoder(WindowedEncoder):
    """It attends to the silence that fills a clip's last window, but leaves it out of the prompt."""

    def window_encoder(self, stock: Any, extractor: Any) -> WindowEncoder:
        frames = extractor.nb_max_frames // MELS_PER_FRAME
        return WindowEncoder(
            convolutions=[Convolution(in_float32(stock.conv1)), Convolution(stock.conv2)],
            blocks=[_block(layer) for layer in stock.layers],
            norm=stock.norm,
            frames=frames,
            rotation=rotation_table(stock.rotary_emb, frames, self.device),
        )

    def token_counts(self, samples: np.ndarray) -> np.ndarray:
        frames = -(-samples // (MELS_PER_FRAME * self.log_mel.hop))
        return frames // self.frames_per_token
