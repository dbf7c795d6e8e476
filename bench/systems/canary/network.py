"""A Canary or Cohere Transcribe checkpoint's weights, arranged for the packed engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.engine.heads import Head
from bench.engine.ops.protocol import Ops
from bench.engine.packed import PackedEngine
from bench.layers.cross_decoder import CrossAttention, CrossDecoder, CrossDecoderBlock
from bench.layers.fastconformer import FastConformer
from bench.layers.transformer import FeedForward, SelfAttention, with_whisper_names


def _decoder(model: Any) -> CrossDecoder:
    stock = model.model.decoder
    embeddings = stock.embed_tokens.weight
    positions = torch.arange(stock.config.max_position_embeddings, device=embeddings.device)
    blocks = [
        CrossDecoderBlock(
            attention_norm=layer.input_layernorm,
            attention=SelfAttention(with_whisper_names(layer.self_attn)),
            cross_attention_norm=layer.post_attention_layernorm,
            cross_attention=CrossAttention(with_whisper_names(layer.encoder_attn)),
            feed_forward_norm=layer.final_layernorm,
            feed_forward=FeedForward(layer.mlp.fc1, layer.mlp.activation_fn, layer.mlp.fc2),
        )
        for layer in stock.layers
    ]
    return CrossDecoder(
        token_embeddings=embeddings,
        position_embeddings=stock.pos_emb(positions).to(embeddings.dtype),
        embedding_norm=stock.embedding_layernorm,
        blocks=blocks,
        norm=stock.norm,
        head=Head(model.proj_out.weight, model.proj_out.bias),
        memory_frames=model.config.encoder_config.max_position_embeddings,
    )


class PackedCanary:
    """The encoder and the engine of one checkpoint."""

    def __init__(self, model: Any, extractor: Any) -> None:
        self.encoder = FastConformer(model.model.encoder, extractor)
        self.encoder_width = model.config.encoder_config.hidden_size
        # Cohere's encoder is wider than its decoder.
        self._projection = getattr(model.model.decoder, "proj", torch.nn.Identity())
        self.engine = PackedEngine(_decoder(model))

    def encode(self, waves: Sequence[np.ndarray], ops: Ops) -> Tensor:
        """What cross-attention reads, for the clips end to end: [frames, hidden]."""
        states, _ = self.encoder(waves, ops)
        return self._projection(states.to(self.engine.decoder.cache_spec.dtype))
