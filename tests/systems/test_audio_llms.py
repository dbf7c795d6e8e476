"""Qwen3-ASR, Voxtral, GLM-ASR and MOSS, beyond the conformance suite."""

import csv
import json
import shutil
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from bench.config.run import ModelConfig
from bench.decoding.verifiers import FoldedProbability, recased
from bench.engine.cache import Cache
from bench.engine.ops import plain
from bench.errors import UserError
from bench.layers.window_encoder import WINDOWS_AT_ONCE
from bench.runner.models import Model
from bench.systems.audio_llm.target import PackedAudioLLM
from bench.systems.glm_asr.system import GlmAsr
from bench.systems.moss.system import Moss
from bench.systems.qwen3_asr.encoder import CHUNK_MULTIPLE, CHUNKS_AT_ONCE
from bench.systems.qwen3_asr.system import Qwen3ASR
from bench.systems.source import find_model
from bench.systems.voxtral.system import Voxtral
from tests.models import Loaded, configured
from tests.tiny import direct

pytestmark = pytest.mark.slow
NAMES = ["qwen3-asr", "voxtral", "glm-asr", "moss"]
SHORT = "decoding.max_new_tokens=8"
SPECULATIVE = "decoding=speculative decoding.ctc_threshold=-1 decoding.confidence_threshold={} " + SHORT


@pytest.fixture(scope="module")
def loaded(tiny, device):
    return cache(lambda name: Loaded(tiny(name), device))


@pytest.fixture
def waves(speech):
    return [speech[0][2_000:30_000], speech[1][2_000:11_000]]


def resolved(folder, settings=""):
    return Model.of(configured(settings), find_model(ModelConfig(str(folder))))


def edited(folder, copy, file, change):
    shutil.copytree(folder, copy)
    settings = json.loads((copy / file).read_text())
    change(settings)
    (copy / file).write_text(json.dumps(settings))
    return copy


def stock_embeddings(system, wave):
    inputs = system.call(configured("")).inputs([wave]).to(system.device)
    audio = {key: value for key, value in inputs.items() if key not in ("input_ids", "attention_mask")}
    return system.model.get_audio_features(**audio).pooler_output


@pytest.mark.parametrize(
    ("name", "lengths"),
    [  # at the edges of a token, a chunk and a window
        ("qwen3-asr", [1, 8_159, 8_160, 15_999, 16_000, 16_160, 17_439, 17_440, 128_000, 128_160, 270_001]),
        ("voxtral", [1, 480_000, 480_001]),
        ("glm-asr", [1, 960, 961, 480_000, 481_000]),
        ("moss", [2, 1_280, 1_281, 480_000, 480_002]),
    ],
)
@torch.inference_mode()
def test_the_embeddings_are_stocks(loaded, speech, name, lengths):
    system = loaded(name).system
    loud = 3.3 * np.concatenate(speech)  # off the grid of 16 bits, and past its range
    loud[480_000:] /= 1000  # a window whose own peak is far below the clip's
    clips = [loud[:length] for length in lengths]
    encoder = system.packed.encoder
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found = encoder(clips, plain).split(encoder.token_counts(np.array(lengths)).tolist())
        for clip, embeddings in zip(clips, found, strict=True):
            torch.testing.assert_close(embeddings, stock_embeddings(system, clip), atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", NAMES)
def test_both_engines_give_what_the_leaderboards_calls_give(loaded, waves, name):
    model = loaded(name)
    wanted = [direct.transcribe(model.system.model, model.system.processor, wave).strip() for wave in waves]
    for engine in ("packed", "transformers"):
        assert model.texts(waves, f"decoding.max_new_tokens=24 batch_size=1 engine={engine}") == wanted


@pytest.mark.parametrize(
    ("name", "settings", "before", "after"),
    [
        ("qwen3-asr", "dataset.language=de_AT", "system\n<|im_end|>", "language German<asr_text>"),
        ("qwen3-asr", "dataset.language=auto", "system\n<|im_end|>", "assistant\n"),
        ("qwen3-asr", "task.keywords=[Ada,Bob] model.system_prompt=Names:", "system\nNames:\nAda, Bob<|", "<asr_text>"),
        ("voxtral", "dataset.language=fra", "[BEGIN_AUDIO]", "[/INST]lang:fr[TRANSCRIBE]"),
        ("voxtral", "dataset.language=auto", "[BEGIN_AUDIO]", "[/INST][TRANSCRIBE]"),
        ("glm-asr", "dataset.language=auto decoding.repetition_penalty=1.5", "<|user|>", "into text<|assistant|>\n"),
    ],
)
def test_the_prompt_follows_the_job(loaded, waves, name, settings, before, after):
    model = loaded(name)
    prompts = model.system.target(waves, model.config(settings), plain).prompts
    assert before in model.system.tokenizer.decode(prompts.prefix)
    assert model.system.tokenizer.decode(prompts.suffixes[0]).endswith(after)
    assert model.mismatches(waves, f"{settings} {SHORT}") == []


def test_moss_reads_keywords_and_the_times_among_its_audio(tiny, tmp_path, device, speech):
    folder = shutil.copytree(tiny("moss"), tmp_path / "model")
    template = folder / "chat_template.jinja"
    text = "c.text if c.type == 'text' else"
    template.write_text(template.read_text().replace(text, f"c.keywords | join(' ') if c.keywords else {text}"))
    model = Loaded(folder, device)
    clips = [np.concatenate(speech)[:length] for length in (32_000, 170_000)]  # the first ends with a time
    settings = f"task.keywords=[Ada,Bob] decoding.repetition_penalty=1.3 {SHORT}"
    target = model.system.target(clips, model.config(settings), plain)
    request = target.request(0, torch.zeros(25))
    (wanted,) = model.system.call(model.config(settings)).inputs(clips[:1])["input_ids"].tolist()
    assert [*target.plan.prefix, *request.audio_span, *request.prompt_suffix] == wanted
    assert "2<|audio_end|>Ada Bob" in model.system.tokenizer.decode(wanted)
    assert model.mismatches(clips, settings) == []


def test_qwens_answer_gives_up_its_language_and_its_loops(loaded, waves):
    model = loaded("qwen3-asr")
    target = model.system.target(waves, model.config("dataset.language=auto"), plain)
    tokens = model.system.tokenizer.encode("language German<asr_text>ja" + " nein" * 25)
    found = target.finish(SimpleNamespace(truncated=False, passes=1), tokens)
    assert (found.text, found.language) == ("ja nein", "de")


@pytest.mark.parametrize("name", NAMES)
def test_a_draft_is_scored_on_stocks_logits_and_the_search_resumes_within_it(loaded, drafter, waves, name):
    model, wave = loaded(name), waves[0][:9_000]
    (scored,) = model.decode([wave], f"{SPECULATIVE.format(1)} decoding.verify_end=true {drafter}")
    system, call = model.system, model.system.call(model.config(SHORT))
    draft = system.tokenizer.encode(recased([scored.ctc_text], system.tokenizer)[0], add_special_tokens=False)
    inputs = call.inputs([wave]).to(system.device)

    def followed_by(tokens):
        ids = torch.cat([inputs["input_ids"], inputs["input_ids"].new_tensor([tokens])], 1)
        return transformers.BatchFeature({**inputs, "input_ids": ids, "attention_mask": torch.ones_like(ids)})

    logits = system.model(**followed_by(draft)).logits[0, -len(draft) - 1 :]
    rule = FoldedProbability(system.tokenizer)
    wanted = rule(logits[:-1], logits.new_tensor(draft).long()).tolist()
    wanted.append(sum(rule(logits[-1:], logits.new_tensor([end]).long()).item() for end in call.end_tokens))
    np.testing.assert_allclose(scored.probabilities, wanted, rtol=1e-2)

    kept = int(np.argmin(wanted[:-1]))
    (resumed,) = model.decode([wave], f"{SPECULATIVE.format(1.02 * wanted[kept])} decoding.fallback=resume {drafter}")
    (added,) = call.generate(followed_by(draft[:kept]), 8)
    assert kept and (resumed.route, resumed.text) == ("fallback", call.text(draft[:kept] + added))
    (accepted,) = model.decode([wave], f"{SPECULATIVE.format(0)} {drafter}")
    assert (accepted.route, accepted.text) == ("verify", scored.ctc_text)


@pytest.mark.parametrize("name", NAMES)
def test_a_drafter_changes_no_lossless_text(loaded, drafter, waves, name):
    clips = [*waves, waves[0][:300]]
    assert loaded(name).mismatches(clips, f"decoding=lossless {SHORT} {drafter}") == []
    assert {one.route for one in loaded(name).decode(clips, f"decoding=ctc {drafter}")} == {"ctc"}


@pytest.mark.parametrize(("name", "fallback"), [("qwen3-asr", "resume"), ("glm-asr", "restart")])
def test_a_tuning_is_confirmed_by_real_runs(draftbench, tiny, monkeypatch, name, fallback):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    job = f"model.id={tiny(name)} dataset=demo_noisy max_eval_samples=3 dtype=float32 allow_implausible=true {SHORT}"
    grid = "tune.ctc_thresholds=[-1,99] tune.confidence_thresholds=[0,1e-7,2] tune.confirm=2"
    done = draftbench("tune", *f"{job} {grid} decoding.drafter=granite-mini decoding.fallback={fallback}".split())
    assert done.status == 0, done.err
    (folder,) = Path("results/tune").iterdir()
    points = list(csv.DictReader((folder / "grid.csv").read_text().splitlines()))
    confirmed = [point for point in points if point["wer_measured"]]
    assert confirmed and all(point["wer_measured"] == point["wer"] for point in confirmed)
    assert len({point["wer"] for point in points}) > 1


@pytest.mark.parametrize("name", NAMES)
def test_checkpoints_run_as_they_were_saved(loaded, tmp_path, device, waves, name):
    whole = loaded(name)
    wanted = whole.texts(waves[:1], SHORT)
    run = shutil.copytree(whole.source.folder, tmp_path / "run")
    step = run / "checkpoint-5"
    step.mkdir()
    torch.save(load_file(run / "model.safetensors"), step / "pytorch_model.bin")
    (run / "model.safetensors").unlink()
    for file in ("config.json", "generation_config.json"):
        (run / file).rename(step / file)
    assert Loaded(step, device).texts(waves[:1], SHORT) == wanted

    torch.manual_seed(0)
    base = type(whole.system.model).from_pretrained(whole.source.folder)
    adapted = peft.get_peft_model(base, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "adapter")
    by_peft = direct.transcribe(adapted.eval(), whole.system.processor, waves[0]).strip()
    found = Loaded(tmp_path / "adapter", device).texts(waves[:1], "decoding.max_new_tokens=24")
    assert found == [by_peft] != whole.texts(waves[:1], "decoding.max_new_tokens=24")


@pytest.mark.parametrize("name", NAMES)
@torch.inference_mode()
def test_bfloat16_is_about_as_near_to_float32_as_stocks_is(loaded, device, waves, name):
    exact = stock_embeddings(loaded(name).system, waves[0])
    narrow = Loaded(loaded(name).source.folder, device)
    narrow.system = resolved(narrow.source.folder, f"dtype=bfloat16 device={device}").load()
    ours = narrow.system.packed.encoder(waves[:1], plain)
    inputs = narrow.system.call(configured("")).inputs(waves[:1]).to(device, torch.bfloat16)
    stock = narrow.system.model.model(**inputs).audio_hidden_states
    assert (ours - exact).norm() < 1.3 * (stock - exact).norm()
    assert narrow.decode(waves[:1], SHORT)[0].llm_passes > 1


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("qwen3-asr", "dataset.language=sw", "does not know the language sw"),
        ("qwen3-asr", "task=punctuation", "no option but task.keywords"),
        ("qwen3-asr", "task.keywords=['<|audio_pad|>']", "out of task.keywords"),
        ("qwen3-asr", "decoding=speculative", "needs a drafter"),
        ("voxtral", "dataset.language=ja", "does not know the language ja"),
        ("voxtral", "task.keywords=[Ada]", "takes no prompt"),
        ("glm-asr", "model.max_clip_s=640", "drops audio past 630 s"),
    ],
)
def test_what_a_model_cannot_do_is_refused(tiny, name, settings, message):
    with pytest.raises(UserError, match=message):
        resolved(tiny(name), settings)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", lambda config: config.update(thinker_config={}), "layout of the qwen-asr package"),
        ("config.json", lambda config: config.update(architectures=["Qwen3ASRForTokenClassification"]), "aligner"),
        ("config.json", lambda config: config.update(audio_token_id=0), "has no audio token"),
        ("config.json", lambda config: config["text_config"].update(hidden_act="gelu"), "gelu: use engine=transf"),
        ("generation_config.json", lambda config: config.update(no_repeat_ngram_size=3), "no_repeat_ngram_size"),
        ("processor_config.json", lambda config: config["feature_extractor"].update(dither=0.1), "dither"),
    ],
)
def test_a_checkpoint_that_would_run_wrongly_is_refused(tiny, tmp_path, file, change, message):
    with pytest.raises(UserError, match=message):
        resolved(edited(tiny("qwen3-asr"), tmp_path / "model", file, change))


def test_moss_as_saved_for_its_own_code_is_refused(tiny, tmp_path):
    remote = {"auto_map": {"AutoModel": "mine.Model"}}
    with pytest.raises(UserError, match="its own code"):
        resolved(edited(tiny("moss"), tmp_path / "model", "config.json", lambda config: config.update(remote)))


def test_a_checkpoint_without_its_chat_template_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny("glm-asr"), tmp_path / "model", ignore=shutil.ignore_patterns("*.jinja"))
    with pytest.raises(UserError, match="chat template"):
        resolved(folder)


QWEN_TEXT = {"num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 8, "head_dim": 128}
QWEN_SMALL = {
    "audio_config": {"d_model": 896, "encoder_layers": 18, "encoder_attention_heads": 14, "output_dim": 1024},
    "text_config": QWEN_TEXT | {"hidden_size": 1024, "intermediate_size": 3072},
}
VOXTRAL_SMALL = {"text_config": {"hidden_size": 5120, "intermediate_size": 32768, "num_hidden_layers": 40}}


@pytest.mark.parametrize(
    ("family", "model_type", "shape", "tokens", "slot_bytes"),
    [
        (Qwen3ASR, "qwen3_asr", {"audio_config": {"output_dim": 2048}}, 416, 114_688),  # 1.7B
        (Qwen3ASR, "qwen3_asr", QWEN_SMALL, 416, 114_688),
        (Voxtral, "voxtral", {}, 750, 122_880),  # Mini
        (Voxtral, "voxtral", VOXTRAL_SMALL, 750, 163_840),
        (GlmAsr, "glmasr", {}, 400, 57_344),
        (Moss, "moss_transcribe_diarize", {}, 400, 114_688),
    ],
)
@torch.inference_mode()
def test_real_shapes_on_the_meta_device(monkeypatch, family, model_type, shape, tokens, slot_bytes):
    if model_type not in transformers.CONFIG_MAPPING:
        pytest.skip(f"this transformers has no {model_type}")
    for by_device in (WINDOWS_AT_ONCE, CHUNKS_AT_ONCE, CHUNK_MULTIPLE):
        monkeypatch.setitem(by_device, "meta", by_device["cuda"])
    config = transformers.AutoConfig.for_model(model_type, **shape)
    extractor = transformers.Qwen3ASRFeatureExtractor if family is Qwen3ASR else transformers.WhisperFeatureExtractor
    processor = SimpleNamespace(feature_extractor=extractor(config.audio_config.num_mel_bins))
    assert family.unsupported_trait(SimpleNamespace(config=config, processor=processor)) is None
    with torch.device("meta"):
        model = transformers.AutoModelForMultimodalLM.from_config(config, dtype=torch.bfloat16).eval()
    network = PackedAudioLLM(model, family.Encoder(model, processor))
    audio = network.encoder([np.zeros(32 * 16_000, np.float32)], plain)
    assert (audio.shape, audio.dtype) == ((tokens, config.text_config.hidden_size), torch.bfloat16)
    decoder = network.engine.decoder
    layout = SimpleNamespace(attend=lambda qkv, keys, *_: qkv[:, : -2 * keys.shape[1]].flatten(1))
    hidden = decoder.forward(audio, layout, Cache(decoder.cache_spec, 8, 1, 1, 8), plain, None)
    assert decoder.head(hidden).shape == (tokens, config.text_config.vocab_size)
    assert decoder.cache_spec.slot_bytes == slot_bytes
