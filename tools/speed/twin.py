"""Grow a small Granite Speech checkpoint to full size without changing its function.

The result has the shapes of ibm-granite/granite-4.0-1b-speech, so it costs what
that model costs, but makes the small model's decisions (up to rounding).

Width. Channels, hidden units and heads are replicated, which keeps the statistics
of every norm, and each weight is divided by the number of copies of its input.
Queries are rescaled for the new attention scale. The small RoPE frequencies are a
subset of the full ones; keys are zero at the others.

Depth. Each small layer is followed by filler layers. Their units are random and
come in pairs with equal input weights and opposite output weights, so they add
nothing without being zeros, which a GPU multiplies unrealistically fast. Conformer
blocks end in a LayerNorm, so its affine moves to the last filler of the run. The
middle layer, where the encoder conditions on its own CTC output, stays the middle.

Vocabulary. Extra rows repeat the real ones, with a large negative bias. The LLM
head has no bias, so one residual channel is freed to carry a tiny constant that
only the extra rows read.
"""

import copy
import shutil
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModelForSpeechSeq2Seq, PreTrainedConfig, PreTrainedModel

ENCODER = {"num_layers": 16, "hidden_dim": 1024, "num_heads": 8, "dim_head": 128}
PROJECTOR = {"hidden_size": 1024, "num_attention_heads": 16, "intermediate_size": 4096}
TEXT = {
    "num_hidden_layers": 40,
    "hidden_size": 2048,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "intermediate_size": 4096,
    "vocab_size": 100353,
    "attention_multiplier": 0.0078125,
    "tie_word_embeddings": False,
}
CTC_HEAD_FILE = "out_llm.safetensors"
CTC_HEAD_LABELS = 100353
NEVER = -(2.0**14)  # bias of the extra vocabulary rows
TINY = 2.0**-14  # the constant channel, too small to move an RMSNorm
WRITERS = ("down_proj", "down_conv", "to_out", "o_proj")  # add to a residual stream


def tile(x: Tensor, dim: int, size: int, groups: int = 1) -> Tensor:
    """Stretch an axis to `size` by repeating each of its `groups` equal parts."""
    if size % x.shape[dim]:
        raise ValueError(f"cannot replicate {x.shape[dim]} channels into {size}")
    index = torch.arange(x.shape[dim], device=x.device).view(groups, -1)
    return x.index_select(dim, index.repeat(1, size // x.shape[dim]).flatten())


def cycle(x: Tensor, size: int) -> Tensor:
    """Repeat the rows of a vocabulary table until there are `size`."""
    return x[torch.arange(size, device=x.device) % len(x)]


def widen(full: Any, small: Any, groups: dict[str, tuple[int, int]]) -> None:
    """Replicate the weights of `small` into `full`.

    `groups` gives, by module name, the number of parts (heads, mostly) in its output
    and its input, where that is not one.
    """
    source = small.state_dict()
    for name, target in full.state_dict().items():
        module, x = name.rpartition(".")[0], source[name]
        rows, cols = next((g for k, g in groups.items() if module.endswith(k)), (1, 1))
        if x.ndim > 1:
            share = 1 if "rel_pos_emb" in name else x.shape[1] / target.shape[1]
            x = tile(x, 1, target.shape[1], cols) * share
        target.copy_(tile(x, 0, len(target), rows) if x.ndim else x)


def fill(layer: Any, rng: torch.Generator) -> None:
    """Make `layer` add nothing to the residual stream, with dense random weights."""
    for name, target in layer.state_dict().items():
        if target.ndim < 2:  # unit norms, zero biases
            target.fill_(name.endswith(("weight", "running_var")))
            continue
        target.normal_(std=target[0].numel() ** -0.5, generator=rng)
        if any(writer in name for writer in WRITERS):
            target[:, 1::2] = -target[:, ::2]
        else:
            target[1::2] = target[:-1:2]


def runs(full: Any, small: Any) -> list[Any]:
    """Split the full layers into one run per small layer."""
    if len(small) > len(full):
        raise ValueError(f"cannot fit {len(small)} layers into {len(full)}")
    edges = [i * len(full) // len(small) for i in range(len(small) + 1)]
    return [full[start:stop] for start, stop in pairwise(edges)]


def grow_encoder(full: Any, small: Any, rng: torch.Generator) -> None:
    """Grow the conformer encoder and its CTC head."""
    if len(small.layers) % 2:
        raise ValueError("the encoder needs an even number of layers")
    heads = small.config.num_heads
    groups = {"to_q": (heads, 1), "to_kv": (2 * heads, 1), "to_out": (1, heads), "up_conv": (2, 1)}
    for name in ("input_linear", "out", "out_mid"):
        widen(getattr(full, name), getattr(small, name), {})
    full.attention_dists.copy_(small.attention_dists)
    for layer, run in zip(small.layers, runs(full.layers, small.layers), strict=True):
        layer.attn.to_q.weight.mul_(run[0].attn.scale / layer.attn.scale)
        widen(run[0], layer, groups)
        for filler in run[1:]:
            fill(filler, rng)
        run[0].post_norm.reset_parameters()
        widen(run[-1].post_norm, layer.post_norm, {})


def grow_projector(full: Any, small: Any, sources: int) -> None:
    """Grow the Q-Former, which reads `sources` concatenated encoder states."""
    heads = small.qformer.config.num_attention_heads
    gain = (
        full.qformer.encoder.layer[0].attention.attention.scaling
        / small.qformer.encoder.layer[0].attention.attention.scaling
    )
    for name, parameter in small.qformer.named_parameters():
        if ".query." in name:
            parameter.mul_(gain)
    groups = {
        "crossattention.attention.key": (heads, sources),
        "crossattention.attention.value": (heads, sources),
        "attention.query": (heads, 1),
        "attention.key": (heads, 1),
        "attention.value": (heads, 1),
        "attention.output.dense": (1, heads),
    }
    widen(full.qformer, small.qformer, groups)
    widen(full.linear, small.linear, {})
    full.query.copy_(tile(small.query, 2, full.hidden_size))


def grow_llm(full: Any, small: Any, rng: torch.Generator) -> None:
    """Grow the language model, all but its head."""
    if small.rotary_emb.rope_type != "default":
        raise ValueError("only unscaled RoPE can be grown")
    heads, kv_heads = small.config.num_attention_heads, small.config.num_key_value_heads
    groups = {"q_proj": (heads, 1), "k_proj": (kv_heads, 1), "v_proj": (kv_heads, 1), "o_proj": (1, heads)}
    for layer, run in zip(small.layers, runs(full.layers, small.layers), strict=True):
        old, new = layer.self_attn, run[0].self_attn
        step = new.head_dim // old.head_dim  # frequency i becomes frequency i * step
        for parameter in old.q_proj.parameters():
            spread = parameter.repeat_interleave(step, 0)
            parameter.data = spread * (old.scaling / new.scaling)
        for parameter in old.k_proj.parameters():
            spread = torch.zeros_like(parameter).repeat_interleave(step, 0)
            spread[::step] = parameter
            parameter.data = spread
        widen(run[0], layer, groups)
        for filler in run[1:]:
            fill(filler, rng)
    widen(full.norm, small.norm, {})
    table = tile(small.embed_tokens.weight, 1, full.config.hidden_size)
    full.embed_tokens.weight.copy_(cycle(table.to(full.dtype), full.config.vocab_size))
    full.rotary_emb = type(full.rotary_emb)(full.config).to(table.device)


def grow_lm_head(full: PreTrainedModel, small: PreTrainedModel) -> None:
    """Grow the LLM head, and bias its extra rows through a constant channel.

    Four copies x, x, x, x of a channel have the energy of 2x, 0, 0, 0. Doubling the
    norm gains there as well gives its readers the same sum, and frees three channels.
    """
    llm, linear = full.model.language_model, full.model.projector.linear
    head, (vocab, width) = full.lm_head.weight, small.lm_head.weight.shape
    copies = head.shape[1] // width
    if copies < 4 or vocab > len(head):
        raise ValueError("the language model is too large to grow")
    table = tile(small.lm_head.weight, 1, head.shape[1]) / copies
    head.copy_(cycle(table.to(head.dtype), len(head)))

    scale = torch.ones_like(llm.norm.weight)
    scale[: 4 * width : width] = scale.new_tensor([2, 0, 0, 0])
    writers = [p for n, p in llm.named_parameters() if any(w in n for w in WRITERS)]
    gains = [p for n, p in llm.named_parameters() if "norm" in n]
    for x in (*writers, *gains, *linear.parameters(), llm.embed_tokens.weight.T):
        x.transpose(0, -1).mul_(scale)

    free = width
    llm.embed_tokens.weight[:, free] = TINY
    linear.bias[free] = TINY
    llm.norm.weight[free] = 1 / TINY
    head[:vocab, free] = 0
    head[vocab:, free] = NEVER


def full_config(small: PreTrainedConfig, dtype: torch.dtype) -> PreTrainedConfig:
    """Return the configuration `small` with the full-size shapes."""
    config = copy.deepcopy(small)
    config.update({"tie_word_embeddings": False, "dtype": dtype})
    config.encoder_config.update({**ENCODER, "dtype": dtype})
    config.projector_config.update({**PROJECTOR, "dtype": dtype})
    config.text_config.update({**TEXT, "dtype": dtype})
    if hasattr(config.text_config, "head_dim"):
        config.text_config.head_dim = TEXT["hidden_size"] // TEXT["num_attention_heads"]
    old, new = small.encoder_config, config.encoder_config
    config.projector_config.encoder_hidden_size *= new.hidden_dim // old.hidden_dim
    if taps := getattr(old, "cat_hidden_layers", None):
        new.cat_hidden_layers = [i * new.num_layers // old.num_layers for i in taps]
    return config


@torch.no_grad()
def grow(model: PreTrainedModel, device: str | torch.device, dtype: torch.dtype = torch.bfloat16) -> PreTrainedModel:
    """Return a full-size model on `device` that computes the function of `model`."""
    small = copy.deepcopy(model).to(device, torch.float32)  # its queries get rescaled
    with torch.device("meta"):
        full = type(model)(full_config(model.config, dtype))
    full.to(dtype).to_empty(device=device)
    full.generation_config = small.generation_config
    rng = torch.Generator(device).manual_seed(0)
    width = model.config.encoder_config.hidden_dim
    sources = model.config.projector_config.encoder_hidden_size // width
    grow_encoder(full.model.encoder, small.model.encoder, rng)
    grow_projector(full.model.projector, small.model.projector, sources)
    grow_llm(full.model.language_model, small.model.language_model, rng)
    grow_lm_head(full, small)
    return full.eval()


def grow_ctc_head(head: dict[str, Tensor]) -> dict[str, Tensor]:
    """Grow a CTC head over LLM tokens (`weight` and `bias`; label 0 is blank)."""
    labels, width = head["weight"].shape
    copies = ENCODER["hidden_dim"] // width
    weight = tile(head["weight"], 1, ENCODER["hidden_dim"]) / copies
    bias = cycle(head["bias"].bfloat16(), CTC_HEAD_LABELS)
    bias[labels:] = NEVER
    return {"weight": cycle(weight.bfloat16(), CTC_HEAD_LABELS), "bias": bias}


def write_twin(source: Path, target: Path, device: str) -> None:
    """Grow the checkpoint in `source` on `device`, and save it into `target`."""
    small = AutoModelForSpeechSeq2Seq.from_pretrained(source, dtype=torch.float32)
    grow(small, device).save_pretrained(target)
    if (source / CTC_HEAD_FILE).exists():
        save_file(grow_ctc_head(load_file(source / CTC_HEAD_FILE)), target / CTC_HEAD_FILE)
    for path in source.iterdir():  # processor and tokenizer files
        if path.suffix != ".safetensors" and path.name != "config.json":
            shutil.copyfile(path, target / path.name)
