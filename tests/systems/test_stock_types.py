"""The types that run only on stock transformers: their calls, their batches, and what is refused."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
import transformers as hf

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from bench.runtime.clock import Clock
from bench.systems import registry
from bench.systems.source import find_model
from bench.systems.stock.types import CALLS
from tests.models import Loaded, configured
from tests.tiny import BUILDERS, direct

NAMES = [name for name, (model_type, _, _) in BUILDERS.items() if model_type in registry.STOCK_FAMILIES]
UNPADDED = [name for name in NAMES if BUILDERS[name][0] in CALLS and not CALLS[BUILDERS[name][0]].may_pad]
LIMIT = f"decoding.max_new_tokens={direct.MAX_NEW_TOKENS}"


@pytest.fixture(scope="module")
def loaded(tiny, device):
    return cache(lambda name: Loaded(tiny(name), device))


@pytest.fixture
def waves(speech):
    return [wave[2_000 : 2_000 + size] for wave, size in zip(speech, (30_000, 9_000, 1_600), strict=False)]


def settings_for(name):
    return f"{LIMIT} task.instruction={direct.INSTRUCTION}" if BUILDERS[name][0] in direct.CHATS else LIMIT


def resolved(folder, settings=""):
    return Model.of(configured(settings), find_model(ModelConfig(str(folder))))


def without_weights(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))


def edit(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
@pytest.mark.parametrize("name", NAMES)
def test_each_type_says_what_a_direct_call_does(loaded, tiny, device, waves, name):
    model = getattr(hf, BUILDERS[name][2]).from_pretrained(tiny(name)).to(device)
    processor = hf.AutoProcessor.from_pretrained(tiny(name))
    wanted = [direct.transcribe(model, processor, wave).strip() for wave in waves]
    assert loaded(name).texts(waves, settings_for(name)) == wanted
    assert loaded(name).texts(waves, f"{settings_for(name)} engine=transformers batch_size=1") == wanted
    assert len(loaded(name).texts(waves, f"{settings_for(name)} engine=transformers")) == len(waves)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_type_runs_in_bfloat16(tiny, device, waves, name):
    model = Loaded(tiny(name), device)
    model.system = resolved(tiny(name), f"dtype=bfloat16 device={device}").load()
    assert torch.bfloat16 in {parameter.dtype for parameter in model.system.model.parameters()}
    assert any(model.texts(waves[1:], "decoding.max_new_tokens=3"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cohere-transcribe-2", "moss", "audio-flamingo"])
def test_a_processor_that_cuts_long_clips_gets_them_whole(loaded, speech, name):
    long, system = np.resize(np.concatenate(speech), 50 * SAMPLE_RATE), loaded(name).system
    assert loaded(name).texts([long], LIMIT) == [direct.transcribe(system.model, system.processor, long).strip()]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NAMES if name not in UNPADDED])
def test_where_clips_are_padded_no_logit_changes(loaded, speech, name):
    waves = [np.concatenate(speech)[:120_000], speech[1][2_000:11_001], speech[2][2_000:14_800], speech[3][2_000:2_640]]
    waves.sort(key=len, reverse=True)
    model = loaded(name).system.model
    head = model.joint.head if hasattr(model, "joint") else getattr(model, "ctc_head", None)

    def logits(clips):
        """Of the clips' one batch: each step of a search, or each frame of a CTC model."""
        steps = []
        system, config = loaded(name).system, loaded(name).config("decoding.max_new_tokens=4")
        with (head or model.get_output_embeddings()).register_forward_hook(lambda _, __, out: steps.append(out)):
            list(system.transcribe(clips, config, Clock(system.device)))
        assert {len(step) for step in steps} == {len(clips)}
        if name == "omniasr-ctc":
            return steps[0]
        return torch.stack([step.flatten(1, -2)[:, -1] for step in steps], 1)

    together = logits(waves[1:] if name == "omniasr-ctc" else waves)
    for row, wave in zip(together, waves[-len(together) :], strict=True):
        (alone,) = logits([wave])
        torch.testing.assert_close(row[: len(alone)], alone, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, "") for name in UNPADDED),
        ("omniasr-llm", "decoding.repetition_penalty=2"),
        ("omniasr-llm", "decoding.num_beams=2"),
    ],
)
@pytest.mark.slow
def test_elsewhere_clips_of_unequal_length_go_alone(loaded, waves, name, settings):
    assert loaded(name).system.call_batches(waves, loaded(name).config(settings)) == [[0], [1], [2]]


@pytest.mark.slow
def test_noise_depends_on_nothing_but_the_clip(loaded, waves):
    alone = loaded("vibevoice").texts(waves[:1], LIMIT)
    torch.manual_seed(1)
    state = torch.get_rng_state()
    assert loaded("vibevoice").texts([waves[0]] * 3, LIMIT) == alone * 3
    assert torch.equal(torch.get_rng_state(), state)


def test_the_leaderboards_batches_let_a_finished_transducer_talk_on(loaded, waves):
    model = loaded("nemotron-3.5-asr-streaming")
    alone, padded = model.texts(waves), model.texts(waves, "engine=transformers")
    assert padded != alone and all(map(str.startswith, padded, alone))
    assert not any(transcript.truncated for transcript in model.decode(waves, "decoding.max_new_tokens=2"))


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("cohere-transcribe-2", "de"),
        ("fun-asr", "ja"),
        ("nemotron-3.5-asr-streaming", "de"),
        ("nemotron-3.5-asr-streaming", "auto"),
        ("omniasr-llm", "deu"),
        ("omniasr-llm", "auto"),
        ("seamless-v2", "de"),
    ],
)
@pytest.mark.slow
def test_the_datas_language_reaches_the_prompt_or_is_refused(loaded, waves, name, other):
    assert loaded(name).texts(waves, f"{LIMIT} dataset.language={other}") != loaded(name).texts(waves, LIMIT)
    with pytest.raises(UserError, match="does not know the language tlh"):
        loaded(name).model("dataset.language=tlh")


def test_a_script_is_told_apart(loaded):
    model = loaded("omniasr-llm")
    codes = [model.system.call(model.config(f"dataset.language={one}")).language for one in ("zh", "cmn_Hant")]
    assert codes == ["zh", "cmn_hant"]


@pytest.mark.parametrize(
    ("name", "answer", "text"),
    [
        ("moss", "[0.12][S01]Hello there.[1.50][1.6][S02] And cut", "Hello there. And cut"),
        ("vibevoice", 'assistant\n[{"Start":0,"Content":"Hello."},{"Start":1,"Content":"Yes."}]', "Hello. Yes."),
        ("vibevoice", '[{"Content":null}]', ""),
        ("cohere-transcribe-2", "one (two) three", "one two three"),
        ("audio-flamingo", 'The spoken content of the audio is "yes".', "yes"),
    ],
)
@pytest.mark.slow
def test_only_the_words_of_an_answer_are_kept(loaded, name, answer, text):
    system = loaded(name).system
    tokens = system.tokenizer.encode(answer, add_special_tokens=False)
    assert system.call(loaded(name).config("")).text(tokens) == text


def test_a_stored_penalty_is_followed_and_stored_beams_are_noted(tiny, tmp_path, device):
    folder = shutil.copytree(tiny("omniasr-llm"), tmp_path / "model")
    edit(folder / "generation_config.json", repetition_penalty=1.5, num_beams=4)
    model = Loaded(folder, device)
    assert model.config("").decoding.repetition_penalty == 1.5
    assert model.config("decoding.repetition_penalty=2").decoding.repetition_penalty == 2
    assert "asks for 4 beams" in model.system.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("nemotron-speech-streaming-en", "decoding.num_beams=2", "greedily"),
        ("nemotron-speech-streaming-en", "model.max_clip_s=600", "at most 399 s"),
        ("kyutai", "decoding.repetition_penalty=2", "greedily"),
        ("moonshine-streaming", "model.max_clip_s=90", "at most 81 s"),
        ("moonshine-streaming", "task.instruction=Translate", "takes no prompt"),
        ("moonshine-streaming", "decoding=lossless", "it has ar"),
        ("seamless", "dataset.language=auto", "name the language"),
    ],
)
def test_settings_that_a_type_cannot_follow_are_refused_without_weights(tiny, tmp_path, name, settings, message):
    folder = without_weights(tiny(name), tmp_path)
    resolved(folder)
    with pytest.raises(UserError, match=message):
        resolved(folder, settings)


def test_a_checkpoint_without_its_template_is_refused(tiny, tmp_path):
    folder = without_weights(tiny("omniasr-llm"), tmp_path)
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(UserError, match="no chat template"):
        resolved(folder)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "phi4mm", "auto_map": {"AutoConfig": "mine.Config"}}, "only on its own code"),
        ({"model_type": "qwen2_5_omni"}, "no transcription prompt"),
        ({"model_type": "dia"}, "text into speech"),
        ({"model_type": "bert"}, "no built-in family"),
        ({"model_type": "gemma4"}, "no audio encoder"),
        ({"model_type": "gemma4", "audio_config": {}}, "pip install 'torchvision'"),
        ({"model_type": "fun_asr_nano"}, "pip install 'torchaudio'"),
        ({"model_type": "voxtral_realtime"}, "pip install 'mistral-common>="),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_cause(tmp_path, monkeypatch, config, message):
    if config["model_type"] in CALLS and config["model_type"] not in hf.CONFIG_MAPPING:
        message = "upgrade transformers"
    for package in ("torchvision", "torchaudio", "mistral_common"):
        monkeypatch.setattr(hf.utils, f"is_{package}_available", lambda: False)
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=message):
        resolved(tmp_path)


def test_a_type_that_is_newer_than_transformers_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.STOCK_FAMILIES, "newer", "")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "newer"}))
    with pytest.raises(UserError, match="upgrade transformers"):
        resolved(tmp_path)


# transformers' default configs have the shapes of these checkpoints.
REAL = {  # billions of parameters, and the default `model.max_clip_s`
    "cohere-transcribe-2": (2, 300),
    "fun-asr": (0.8, 40),
    "kyutai": (2.6, 300),
    "moonshine-streaming": (0.044, 40),
    "nemotron-3.5-asr-streaming": (0.6, 60),
    "nemotron-speech-streaming-en": (0.6, 60),
    "nemotron-transcribe": (32, 300),
    "omniasr-ctc": (0.3, 40),
    "omniasr-llm": (1.6, 40),
    "seamless-v2": (1.5, 40),
    "voxtral-realtime": (4.4, 300),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_shapes_resolve_and_build(tiny, tmp_path, name):
    folder = without_weights(tiny(name), tmp_path)
    model_type, _, auto_class = BUILDERS[name]
    missing = {"num_key_value_heads": 8} if name == "moonshine-streaming" else {}  # from its defaults
    hf.AutoConfig.for_model(model_type, **missing).save_pretrained(folder)
    found = resolved(folder)
    with torch.device("meta"):
        model = getattr(hf, auto_class).from_config(found.source.config)
    billions, max_clip_s = REAL[name]
    assert model.num_parameters() / 1e9 == pytest.approx(billions, rel=0.1)
    assert found.config.model.max_clip_s == max_clip_s
