"""Granite's language model on tokens laid end to end, over the shared cache."""

from types import ModuleType
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.engine.cache import Cache
from bench.engine.fusing import stacked
from bench.engine.heads import Head, top_tokens
from bench.engine.protocol import Plan
from bench.errors import UserError


class LLM:
    def __init__(self, model: Any, ops: ModuleType) -> None:
        self.stock, self.config, self.ops = model.model.language_model, model.config.text_config, ops
        config = self.config
        if config.model_type != "granite" or config.attention_bias or config.mlp_bias or config.hidden_act != "silu":
            raise UserError("the packed engine runs dense Granite decoders without biases: use engine=transformers")
        self.audio_token = model.config.audio_token_id
        self.head = Head(model.lm_head.weight, None, ops)
        self.layers = [
            (
                layer.input_layernorm.weight,
                stacked(layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj),
                layer.self_attn.o_proj.weight.T,
                layer.post_attention_layernorm.weight,
                stacked(layer.mlp.up_proj, layer.mlp.gate_proj),
                layer.mlp.down_proj.weight.T,
            )
            for layer in self.stock.layers
        ]
        self.slot_shape = (len(self.layers), config.num_key_value_heads, self.stock.layers[0].self_attn.head_dim)
        self.slot_bytes = 2 * int(np.prod(self.slot_shape)) * self.stock.dtype.itemsize

    def new_cache(self, slots: int, rows: int, width: int) -> Cache:
        positions = torch.arange(width, device=self.stock.device)[None]
        cos, sin = (t[0].chunk(2, -1)[0] for t in self.stock.rotary_emb(positions.float(), positions))
        return Cache(self.slot_shape, slots, rows, torch.stack([cos, sin], 1), self.stock.dtype)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.stock.embed_tokens(tokens)

    def forward(self, embedded: Tensor, cache: Cache, layout: Any, wanted: Tensor | None = None) -> Tensor:
        """Store the tokens' keys and values, and return the head's input at the `wanted` ones."""
        ops, eps, residual = self.ops, self.config.rms_norm_eps, self.config.residual_multiplier
        x = embedded * self.config.embedding_multiplier
        for weights, (keys, values) in zip(self.layers, cache.layers, strict=True):
            first_norm, qkv, out, second_norm, up_and_gate, down = weights
            heads = F.linear(ops.rms_norm(x, first_norm, eps), qkv).view(len(x), -1, self.slot_shape[2])
            attended = layout.attend(heads, keys, values, cache.rotation, self.config.attention_multiplier)
            if wanted is not None and weights is self.layers[-1]:  # no later layer reads the other tokens
                x, attended = x[wanted], attended[wanted]
                if not len(x):
                    return x
            x.addmm_(attended, out, alpha=residual)
            x.addmm_(ops.swiglu_linear(ops.rms_norm(x, second_norm, eps), up_and_gate), down, alpha=residual)
        return ops.rms_norm(x, self.stock.norm.weight, eps) / self.config.logits_scaling

    def probabilities(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        chunks = zip(self.head.in_chunks(hidden), tokens.split(self.head.most_rows), strict=True)
        return torch.cat([logits.softmax(-1).gather(1, chosen[:, None])[:, 0] for logits, chosen in chunks])

    def step(self, inputs: Tensor, cache: Cache, plan: Plan) -> tuple[Tensor, Tensor]:
        """Feed some tokens, and return the scores and ids of the best successors of each.

        inputs: [tokens, 4]: each token, its row, the row that it continues, and its position.
        Scores are log-probabilities in a beam search; otherwise only their order means anything.
        """
        tokens, rows, parents, positions = (column.clone() for column in inputs.T)  # kernels want them dense
        if plan.beams > 1:
            cache.inherit(rows, parents, positions)
        scores = self.head(self.forward(self.embed(tokens), cache, self.ops.Tokens(cache.table, rows, positions)))
        if plan.beams > 1:
            scores = scores.log_softmax(-1)
        if (penalty := plan.repetition_penalty) != 1:  # as `generate` applies it: to the prompt's tokens too
            cache.tokens[cache.table[rows, positions]] = tokens
            seen = cache.history(rows, positions)
            repeats = scores.gather(1, seen)
            scores.scatter_(1, seen, torch.where(repeats < 0, repeats * penalty, repeats / penalty))
        # One candidate of each beam may be the end token, so one more than the beams keeps them all alive.
        return top_tokens(scores, plan.beams + 1)
