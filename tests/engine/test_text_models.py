"""The shared decoder against `generate`, on text models. The middle of each prompt stands in for audio."""

import numpy as np
import pytest
import torch
import transformers

from bench.engine.ops import plain
from bench.engine.packed import Demand, PackedEngine
from bench.engine.protocol import Plan, Request
from bench.layers.decoder import CausalDecoder, unsupported_trait
from bench.runtime.clock import Clock

PREFIX, SUFFIX = 2, 2  # tokens
SHAPE = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 20}
SHAPE |= {"num_attention_heads": 4, "num_key_value_heads": 2}
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "original_max_position_embeddings": 16}
LLAMA3_ROPE |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}


def by_the_engine(model, prompts, end_tokens, beams, limit):
    decoder = CausalDecoder(model.model, model.lm_head.weight, audio_token=-1)
    engine = PackedEngine(decoder)
    room = np.full(len(prompts), max(map(len, prompts)) + limit)
    plan = Plan(end_tokens, tuple(prompts[0][:PREFIX]), beams=beams)
    engine.reserve(Demand(room, room, room, room, encoder_values=0, waiting_values=0), plan, plain)
    scheduler = engine.scheduler(None, Clock(model.device))
    for clip, prompt in enumerate(prompts):
        middle = decoder.embed(torch.tensor(prompt[PREFIX:-SUFFIX], device=model.device))
        scheduler.submit([Request(clip, middle, prompt[-SUFFIX:], limit)])
    found = {}
    while scheduler.busy:
        found |= {generation.request.clip: generation.tokens for generation in scheduler.step()}
    return [found[clip] for clip in range(len(prompts))]


def by_generate(model, prompt, end_tokens, beams, limit):
    ids = torch.tensor([prompt], device=model.device)
    search = {"num_beams": beams, "early_stopping": beams > 1, "do_sample": False, "max_new_tokens": limit}
    (row,) = model.generate(ids, attention_mask=torch.ones_like(ids), eos_token_id=list(end_tokens), **search).tolist()
    return row[len(prompt) : -1 if row[-1] in end_tokens else None]


@pytest.mark.slow
@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize(
    ("model_type", "traits"),
    [
        ("llama", {"attention_bias": True, "rope_parameters": LLAMA3_ROPE}),
        ("mistral", {"sliding_window": None}),
        ("qwen2", {}),
        ("qwen3", {"head_dim": 16, "attention_bias": True}),
    ],
)
@torch.inference_mode()
def test_each_kind_of_decoder_gives_what_generate_gives(device, model_type, traits, beams):
    config = transformers.AutoConfig.for_model(model_type, **SHAPE, **traits)
    assert unsupported_trait(config) is None
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, parameter in model.named_parameters():
        parameter.normal_(1 if "norm" in name else 0, 0.3)
    model.to(device)
    prompts = [[3, 4, *torch.randint(3, 20, (length,)).tolist()] for length in (3, 9, 5, 20)]
    wanted = [by_generate(model, prompt, (1, 2), beams, 10) for prompt in prompts]
    assert by_the_engine(model, prompts, (1, 2), beams, 10) == wanted and any(wanted)


@pytest.mark.parametrize(
    ("model_type", "traits", "named"),
    [
        ("gemma", {}, "a gemma decoder"),
        ("llama", {"mlp_bias": True}, "mlp_bias"),
        ("qwen3", {"use_sliding_window": True}, "a sliding window"),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "dynamic RoPE"),
    ],
)
def test_a_decoder_of_another_kind_is_told_apart(model_type, traits, named):
    assert unsupported_trait(transformers.AutoConfig.for_model(model_type, **traits)) == named


@pytest.mark.slow
@pytest.mark.parametrize("beams", [1, 3])
@torch.inference_mode()
def test_a_real_text_model_gives_what_generate_gives(shared, device, beams):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    questions = ["What is the capital of France?", "Name three fruits.", "Why is the sky blue?", "Say hello in German."]
    chats = [[{"role": "user", "content": question}] for question in questions]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=True)["input_ids"]
    end_tokens = tokenizer.eos_token_id, *tokenizer.encode("\n")
    wanted = [by_generate(model, prompt, end_tokens, beams, 20) for prompt in prompts]
    assert by_the_engine(model, prompts, end_tokens, beams, 20) == wanted
    assert "Paris" in tokenizer.decode(wanted[0]) and min(map(len, wanted)) < 20 == max(map(len, wanted))
