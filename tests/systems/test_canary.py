"""What is particular to Canary and Cohere Transcribe. The conformance suite holds both to stock transformers."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
import transformers

from bench.errors import UserError
from bench.systems.canary.network import PackedCanary
from tests.models import Loaded
from tests.tiny import direct

NAMES = ["canary", "cohere-transcribe"]
SHORT = "decoding.max_new_tokens=8"


@pytest.fixture(scope="module")
def loaded(tiny, device):
    return cache(lambda name: Loaded(tiny(name), device))


@pytest.fixture
def waves(speech):
    return [wave[2_000 : 2_000 + size] for wave, size in zip(speech, (20_000, 6_000, 12_000), strict=False)]


@pytest.fixture
def cohere_with_short_chunks(tiny, tmp_path, device):
    folder = shutil.copytree(tiny("cohere-transcribe"), tmp_path / "cohere")
    settings = json.loads((folder / "processor_config.json").read_text())
    settings["feature_extractor"] |= {"max_audio_clip_s": 1.0, "overlap_chunk_second": 0.5}
    (folder / "processor_config.json").write_text(json.dumps(settings))
    return Loaded(folder, device)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_text_is_that_of_the_leaderboards_call(loaded, waves, name):
    system = loaded(name).system
    wanted = [direct.transcribe(system.model, system.processor, wave).strip() for wave in waves]
    assert loaded(name).texts(waves, "decoding.max_new_tokens=24") == wanted


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["", "batch_size=2 decoding.num_beams=2", "engine=transformers batch_size=1"])
def test_long_clips_are_cut_and_joined_as_coheres_processor_does(cohere_with_short_chunks, speech, settings):
    waves = [speech[0][:50_000], speech[1][:9_000], speech[2][:16_001], speech[3][:35_000]]
    assert cohere_with_short_chunks.mismatches(waves, f"{SHORT} {settings}") == []


def test_the_joined_text_is_the_processors_own(cohere_with_short_chunks, speech):
    system = cohere_with_short_chunks.system
    wanted = direct.transcribe(system.model, system.processor, speech[0][:50_000]).strip()
    assert cohere_with_short_chunks.texts([speech[0][:50_000]], "decoding.max_new_tokens=24") == [wanted]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_drafter_serves_the_cascade_and_lossless(loaded, drafter, waves, name):
    model = loaded(name)
    cascade = f"decoding=speculative {SHORT} {drafter} decoding.ctc_threshold=-1 decoding.confidence_threshold="
    confidences = sorted(one.confidence for one in model.decode(waves, f"{cascade}1"))
    asked = f"{cascade}{0.99 * confidences[-1]}"
    assert {one.route for one in model.decode(waves, asked)} == {"verify", "fallback"}
    assert model.mismatches(waves, asked) == []
    assert model.texts(waves, f"decoding=lossless {SHORT} {drafter}") == model.texts(waves, SHORT)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_below_float32_each_engine_gets_its_own_weights(tiny, device, waves, name):
    model = Loaded(tiny(name), device)
    model.system = model.model("dtype=bfloat16").load()
    dtypes = []
    for engine in ("packed", "transformers", "packed"):
        assert all(model.texts(waves[1:2], f"{SHORT} dtype=bfloat16 engine={engine}"))
        dtypes.append(model.system.model.model.encoder.subsampling.linear.weight.dtype)
    assert dtypes == [torch.float32, torch.bfloat16, torch.float32]


def test_the_prompt_follows_the_language_and_the_option(loaded, waves):
    asked = ["", "dataset.language=de", "model.options.punctuation=false"]
    assert len({tuple(loaded("canary").texts(waves, f"{SHORT} {one}")) for one in asked}) == len(asked)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("language", ["hi", "auto"])
def test_a_language_that_the_prompt_lacks_is_refused(loaded, name, language):
    with pytest.raises(UserError, match=r"dataset\.language"):
        loaded(name).model(f"dataset.language={language}")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "model_type", "layers"), [("canary", "canary", 32), (NAMES[1], "cohere_asr", 48)])
def test_the_real_shapes(loaded, name, model_type, layers):
    with torch.device("meta"):
        model = transformers.AutoModelForSpeechSeq2Seq.from_config(transformers.AutoConfig.for_model(model_type))
    packed = PackedCanary(model, loaded(name).system.processor.feature_extractor)
    spec = packed.engine.decoder.cache_spec
    assert (len(packed.encoder.blocks), spec.layers, spec.kv_heads, spec.head_dim) == (layers, 8, 8, 128)
    assert packed.encoder.frame_counts(np.array([35 * 16_000])).tolist() == [438]
