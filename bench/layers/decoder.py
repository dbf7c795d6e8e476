"""A decoder of Llama's kind, with the audio in its prompt, on tokens laid end to end over the shared cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.engine.cache import Cache, CacheSpec
from bench.engine.heads import Head
from bench.engine.ops.protocol import Ops, TokenLayout
from bench.engine.protocol import LogitsProcessor
from bench.layers.fusing import linear_of
from bench.layers.rotary import rotation_table

MODEL_TYPES = ("granite", "llama", "mistral", "qwen2", "qwen3")
LENGTH_DEPENDENT_ROPE = ("dynamic", "longrope")


def unsupported_trait(config: Any) -> str | None:
    """What `CausalDecoder` lacks to run a text model of this config, if anything."""
    if config.model_type not in MODEL_TYPES:
        return f"a {config.model_type} decoder"
    if config.hidden_act != "silu":
        return f"hidden_act={config.hidden_act}"
    if getattr(config, "mlp_bias", False):
        return "mlp_bias"
    if getattr(config, "sliding_window", None):
        return "a sliding window"
    if (rope_type := config.rope_parameters["rope_type"]) in LENGTH_DEPENDENT_ROPE:
        return f"{rope_type} RoPE"
    return None


@dataclass(frozen=True)
class Multipliers:
    """The constants by which some decoders scale their parts."""

    embedding: float = 1.0
    residual: float = 1.0
    logits_divisor: float = 1.0


def _head_norms(attention: Any) -> Tensor:
    """The RMSNorm weights of each query head, then of each key head: [heads + kv heads, dim]."""
    queries = attention.q_norm.weight.expand(attention.config.num_attention_heads, -1)
    keys = attention.k_norm.weight.expand(attention.config.num_key_value_heads, -1)
    return torch.cat([queries, keys])


class _Block:
    def __init__(self, layer: Any) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.attention_norm = layer.input_layernorm.weight
        self.qkv = linear_of(attention.q_proj, attention.k_proj, attention.v_proj)
        self.head_norms = _head_norms(attention) if hasattr(attention, "q_norm") else None
        self.out = linear_of(attention.o_proj)
        self.mlp_norm = layer.post_attention_layernorm.weight
        self.up_and_gate = linear_of(mlp.up_proj, mlp.gate_proj)
        self.down = linear_of(mlp.down_proj)


class CausalDecoder:
    """An `engine.protocol.Decoder` over a transformers text model with RMSNorm, RoPE and SwiGLU.

    Its attention may have biases, and a norm on each head's queries and keys.
    """

    def __init__(
        self, text_model: Any, head_weight: Tensor, audio_token: int, multipliers: Multipliers | None = None
    ) -> None:
        config = text_model.config
        self.stock = text_model
        self.audio_token = audio_token
        self.multipliers = multipliers or Multipliers()
        self.attention_scale = text_model.layers[0].self_attn.scaling
        self.eps = config.rms_norm_eps
        self.head = Head(head_weight, None)
        self.blocks = [_Block(layer) for layer in text_model.layers]
        self.process_logits: LogitsProcessor | None = None
        self.activations_per_token = 3 * config.intermediate_size + 6 * config.hidden_size
        self.cache_spec = CacheSpec(
            layers=len(self.blocks),
            kv_heads=config.num_key_value_heads,
            head_dim=text_model.layers[0].self_attn.head_dim,
            dtype=text_model.dtype,
            device=text_model.device,
            rotation=partial(rotation_table, text_model.rotary_emb, device=text_model.device),
        )

    def embed(self, tokens: Tensor) -> Tensor:
        """[tokens] to [tokens, hidden]."""
        return self.stock.embed_tokens(tokens)

    def store_memory(self, audio: Sequence[Tensor], sequences: Tensor, cache: Cache) -> None:
        """There is no cross-attention."""

    def forward(self, embedded: Tensor, layout: TokenLayout, cache: Cache, ops: Ops, wanted: Tensor | None) -> Tensor:
        """Store the tokens' keys and values, and return the head's input at the `wanted` ones, or at all."""
        multipliers = self.multipliers
        x = embedded * multipliers.embedding
        for block, (keys, values) in zip(self.blocks, cache.layers, strict=True):
            qkv = block.qkv(ops.rms_norm(x, block.attention_norm, self.eps))
            heads = qkv.view(len(x), -1, self.cache_spec.head_dim)
            if block.head_norms is not None:
                normed = heads[:, : len(block.head_norms)]
                torch.mul(F.rms_norm(normed, normed.shape[-1:], eps=self.eps), block.head_norms, out=normed)
            attended = layout.attend(heads, keys, values, cache.rotation, self.attention_scale)
            if wanted is not None and block is self.blocks[-1]:  # no later layer reads the other tokens
                x = x[wanted]
                attended = attended[wanted]
                if not len(x):
                    return x
            block.out.add_to(x, attended, multipliers.residual)
            inner = ops.swiglu(block.up_and_gate(ops.rms_norm(x, block.mlp_norm, self.eps)))
            block.down.add_to(x, inner, multipliers.residual)
        return ops.rms_norm(x, self.stock.norm.weight, self.eps) / multipliers.logits_divisor
