"""Each trait of the real checkpoints, on a small one that has it, against stock transformers."""

import json
import re

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSpeechSeq2Seq, GraniteSpeechConfig, GraniteSpeechPlusConfig

from bench.engine.cache import Cache
from bench.engine.ops import plain
from bench.errors import UserError
from bench.systems.granite.checkpoint import Checkpoint
from bench.systems.granite.packed import PackedGranite
from tests.models import PLUS, Loaded, edit_weights, random_granite

YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 4.0, "original_max_position_embeddings": 4096}
TRAITS = {
    "untied head": {"tie_word_embeddings": False},
    "YaRN": {"text": {"rope_parameters": YARN, "max_position_embeddings": 16384}},
    "heads of 64, 256 labels": {
        "text": {"num_attention_heads": 4, "num_key_value_heads": 1, "logits_scaling": 16.0, "vocab_size": 2051},
        "encoder": {"output_dim": 256},
    },
    "tap of the input": {"like": PLUS, "encoder": {"cat_hidden_layers": [0]}},
    "tap of the middle layer": {"like": PLUS, "encoder": {"cat_hidden_layers": [1]}},
}
SCORED = "decoding=speculative decoding.ctc_threshold=-1 decoding.max_new_tokens=6 decoding.verify_end=true"


@pytest.fixture
def waves(speech):
    return [speech[0][:70_000], speech[1][:9_000], speech[2][:300]]


def assert_same(ours, theirs):
    assert [(one.text, one.ctc_text) for one in ours] == [(one.text, one.ctc_text) for one in theirs]
    assert [one.entropy for one in ours] == pytest.approx([one.entropy for one in theirs], abs=1e-3)
    assert any(one.probabilities for one in theirs)
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one.probabilities or [], other.probabilities or [], rtol=5e-3)


def mostly_blank(weights):
    """So that drafts are short enough to be verified."""
    weights["encoder.out.bias"][0] += 2.5
    return weights


def checkpoint(folder, **traits):
    edit_weights(random_granite(folder, **traits), mostly_blank)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("trait", TRAITS)
def test_the_engines_agree(trait, tmp_path, device, waves):
    model = Loaded(checkpoint(tmp_path / "model", **TRAITS[trait]), device)
    stock = model.decode(waves, f"{SCORED} engine=transformers batch_size=1")
    assert_same(model.decode(waves, SCORED), stock)
    assert_same(model.decode(waves, f"{SCORED} engine=transformers batch_size=1"), stock)  # on the shared weights


def test_the_front_end_follows_the_checkpoints_settings(tmp_path, device, waves):
    usual, other = checkpoint(tmp_path / "usual"), checkpoint(tmp_path / "other")
    settings = json.loads((other / "preprocessor_config.json").read_text())
    settings["melspec_kwargs"] |= {"hop_length": 200, "win_length": 320}
    (other / "preprocessor_config.json").write_text(json.dumps(settings))
    model = Loaded(other, device)
    assert model.mismatches(waves, "decoding=ctc") == []
    assert model.texts(waves, "decoding=ctc") != Loaded(usual, device).texts(waves, "decoding=ctc")


@pytest.mark.slow
def test_nested_decoder_names_load(tmp_path, device, waves):
    traits = {"like": PLUS, "encoder": {"cat_hidden_layers": [1]}}
    flat, nested = checkpoint(tmp_path / "flat", **traits), checkpoint(tmp_path / "nested", **traits)
    edit_weights(
        nested,
        lambda old: {k.replace("language_model.model.", "language_model.model.model."): v for k, v in old.items()},
    )
    (nested / "preprocessor_config.json").unlink()
    assert_same(Loaded(nested, device).decode(waves, SCORED), Loaded(flat, device).decode(waves, SCORED))


@pytest.mark.slow
def test_shards_load_beside_a_bpe_head(tmp_path, device, waves):
    whole, sharded = checkpoint(tmp_path / "whole"), checkpoint(tmp_path / "sharded")
    weights = load_file(whole / "model.safetensors")
    (sharded / "model.safetensors").unlink()
    files = {name: f"model-0000{1 + at % 2}-of-00002.safetensors" for at, name in enumerate(weights)}
    for file in set(files.values()):
        save_file({name: weights[name] for name in weights if files[name] == file}, sharded / file, {"format": "pt"})
    (sharded / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    save_file({"weight": torch.zeros(2049, 128), "bias": torch.eye(2049)[300].clone()}, sharded / "out_llm.safetensors")
    model = Loaded(sharded, device)
    assert_same(model.decode(waves, SCORED), Loaded(whole, device).decode(waves, SCORED))
    assert model.texts(waves[:1], "decoding=ctc decoding.draft=bpe") == [model.system.tokenizer.decode([299]).strip()]


@pytest.mark.slow
def test_the_adapter_is_active_on_every_path(tmp_path, device, waves):
    adapted, by_hand = (
        checkpoint(tmp_path / str(lora), has_lora_adapter=lora, tie_word_embeddings=False) for lora in (True, False)
    )
    with pytest.raises(UserError, match="needs its LoRA adapter"):
        Loaded(adapted, device)
    adapter, without = ({}, Loaded(by_hand, device).texts(waves, "decoding.max_new_tokens=6 model.system_prompt=hi"))

    def merge(weights):
        for name in filter(re.compile(r".*self_attn\.[qv]_proj").match, list(weights)):
            a, b = torch.randn(4, 256) / 4, torch.randn(len(weights[name]), 4) / 2
            stem = f"base_model.model.{name.removesuffix('.weight')}"
            adapter.update({f"{stem}.lora_A.weight": a, f"{stem}.lora_B.weight": b})
            weights[name] += 2 / 4 * b @ a
        return weights

    edit_weights(by_hand, merge)
    save_file(adapter, adapted / "adapter_model.safetensors", {"format": "pt"})
    settings = {
        "peft_type": "LORA",
        "r": 4,
        "lora_alpha": 2,
        "target_modules": ["q_proj", "v_proj"],
        "task_type": "CAUSAL_LM",
    }
    (adapted / "adapter_config.json").write_text(json.dumps(settings | {"base_model_name_or_path": "nobody/nothing"}))
    model, merged = Loaded(adapted, device), Loaded(by_hand, device)
    for engine in ("packed", "transformers"):
        asked = f"{SCORED} engine={engine} batch_size=1 model.system_prompt=hi"
        assert_same(model.decode(waves, asked), merged.decode(waves, asked))
    for method in ("ar", "lossless"):
        asked = f"decoding={method} decoding.max_new_tokens=6 model.system_prompt=hi"
        assert model.texts(waves, asked) == merged.texts(waves, asked) != without


def test_a_missing_weight_is_an_error(tmp_path, device):
    folder = checkpoint(tmp_path / "model")
    edit_weights(folder, lambda old: {name: tensor for name, tensor in old.items() if name != "encoder.out.bias"})
    with pytest.raises(UserError, match=r"lacks 1 weights, such as .*encoder\.out\.bias"):
        Loaded(folder, device)


def test_labels_above_255_are_katakana_and_never_pass_the_gate(tmp_path, device, waves):
    folder = random_granite(tmp_path / "model")
    edit_weights(folder, lambda old: old | {"encoder.out.bias": 100 * torch.eye(348)[257].clone()})
    found = Loaded(folder, device).decode(waves[:1], "decoding=speculative decoding.max_new_tokens=2")[0]
    assert (found.ctc_text, found.route) == ("ア", "fallback")
    assert found.entropy < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plus", "labels", "text", "slot_bytes"),
    [
        (False, 348, (100353, 2048, 4096, 16, 4), 81_920),  # 4.0-1b, 4.1-2b, 5.0-2b
        (True, 348, (100353, 2048, 4096, 16, 4), 81_920),
        (False, 256, (49160, 2048, 8192, 32, 8), 81_920),  # 3.3-2b
        (False, 256, (49160, 4096, 12800, 32, 8), 163_840),  # 3.3-8b
    ],
)
def test_real_shapes_on_the_meta_device(plus, labels, text, slot_bytes):
    keys = "vocab_size", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads"
    config = (GraniteSpeechPlusConfig if plus else GraniteSpeechConfig)(
        text_config=dict(zip(keys, text, strict=True), model_type="granite", num_hidden_layers=40),
        encoder_config={"num_layers": 16, "dim_head": 128, "output_dim": labels}
        | ({"cat_hidden_layers": [3]} if plus else {}),
        projector_config={
            "model_type": "blip_2_qformer",
            "hidden_size": 1024,
            "num_hidden_layers": 2,
            "num_attention_heads": 16,
            "intermediate_size": 4096,
            "cross_attention_frequency": 1,
            "encoder_hidden_size": 1024 * (1 + plus),
        },
        has_lora_adapter=False,
    )
    with torch.device("meta"), torch.inference_mode():
        model = AutoModelForSpeechSeq2Seq.from_config(config, dtype=torch.bfloat16).eval().requires_grad_(False)
        network = PackedGranite(Checkpoint(model, None), front_end=None)
        encoder, llm, counts = network.encoder, network.engine.decoder, np.array([215])
        states, _ = encoder(torch.empty(215, 160), counts, plain)
        assert states.shape == (215, 1024 * (1 + plus))
        assert encoder.project(states, np.array([0]), counts)[0].shape == (45, text[1])

        class Layout:
            def attend(self, qkv, keys, values, rotation, scale):
                assert (
                    qkv.shape[1:]
                    == (text[3] + 2 * keys.shape[1], keys.shape[2])
                    == (text[3] + 2 * text[4], 2 * rotation.shape[2])
                )
                return qkv[:, : text[3]].flatten(1)

        hidden = llm.forward(
            llm.embed(torch.zeros(3, dtype=torch.long)), Layout(), Cache(llm.cache_spec, 8, 1, 1, 8), plain, None
        )
        assert llm.head(hidden).shape == (3, -(-text[0] // 128) * 128)
    assert llm.cache_spec.slot_bytes == slot_bytes
