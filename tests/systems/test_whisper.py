"""What Whisper has beyond plain search, on a tiny random one and against stock transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.engine.cache import Cache
from bench.errors import UserError
from bench.systems.whisper.network import PackedWhisper
from bench.systems.whisper.packed import finished_segments
from tests.models import Loaded


@pytest.fixture
def waves(speech):
    """Of one, two and four windows."""
    return [
        wave[4_000 : 4_000 + size] for wave, size in zip(speech, (9_000, 16_000, 16_001, 25_000, 55_555), strict=False)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "asked",
    [
        "",
        "decoding.num_beams=3",
        "decoding.repetition_penalty=1.5",
        "task.keywords=[Bob,a] decoding.num_beams=2",
        "dataset.language=de_DE",
        "dataset.language=auto",
        "dataset.language=auto decoding.num_beams=2 task.keywords=[Bob] batch_size=2",
    ],
)
def test_short_and_long_clips_get_stocks_text(whisper, waves, asked):
    assert whisper.mismatches(waves, asked) == []
    assert not asked or whisper.texts(waves, asked) != whisper.texts(waves)


def test_each_clip_names_the_language_that_stock_detects(whisper, waves):
    system = whisper.system
    features = system.extractor(waves[:2], torch.float32)["input_features"]
    stock = [system.tokenizer.decode(token)[2:-2] for token in system.model.detect_language(features)]
    assert [one.language for one in whisper.decode(waves[:2], "dataset.language=auto")] == stock
    assert whisper.decode(waves[:1])[0].language is None


@pytest.mark.parametrize("engine", ["packed", "transformers"])
def test_a_window_that_reaches_the_token_limit_is_flagged(whisper, waves, engine):
    assert all(one.truncated for one in whisper.decode(waves[-2:], f"decoding.max_new_tokens=2 engine={engine}"))


@settings(max_examples=200)
@given(st.lists(st.sampled_from([5, 6, -1, -2, -4]), max_size=6), st.integers(0, 99))
def test_the_timestamp_rules_are_transformers(whisper, device, steps, seed):
    vocabulary, answer = whisper.system.vocabulary, []
    time = vocabulary.first_timestamp
    for step in steps:  # a negative step moves the time on
        time -= min(step, 0)
        answer.append(time if step < 0 else step)
    history = torch.tensor([vocabulary.prompt("en", timestamps=True) + answer], device=device)
    decoder = whisper.system.packed.engine.decoder
    scores = 3 * torch.randn(1, len(decoder.head.weight), generator=torch.Generator().manual_seed(seed)).to(device)
    suppressed = vocabulary.suppressed + ([] if answer else vocabulary.suppressed_first)
    rules = transformers.WhisperTimeStampLogitsProcessor(whisper.system.model.generation_config, begin_index=3)
    wanted = rules(history, scores.index_fill(1, torch.tensor(suppressed, device=device), -torch.inf))
    filled = torch.cat([history, history[:, -1:].expand(1, 4)], 1)
    decoder.process_logits(scores, filled, torch.tensor([history.shape[1] - 1], device=device))
    assert torch.equal(scores, wanted)


@pytest.mark.parametrize(
    ("tokens", "kept", "frame"),
    [
        ([100, 1, 2], 3, None),
        ([100, 1, 110, 110, 2, 120], 6, None),
        ([100, 1, 110, 111, 2], 4, 10),
        ([100, 100, 1], 2, None),
    ],
)
def test_an_unfinished_segment_is_decoded_again(tokens, kept, frame):
    assert finished_segments(tokens, first_timestamp=100) == (tokens[:kept], frame)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("decoding=speculative", "needs a drafter"),
        ("task=speakers", "takes no prompt"),
        ("dataset.language=dk", "does not know the language dk.*de"),
        (f"task.keywords=[{'x' * 20}]", "task.keywords has 22 tokens"),
        ("task.keywords=['<|en|>']", "disallowed special token"),
    ],
)
def test_what_it_lacks_is_refused(whisper, asked, message):
    with pytest.raises(UserError, match=message):
        whisper.model(asked)


@pytest.mark.slow
def test_a_language_may_be_spelled_otherwise(whisper, waves):
    assert whisper.texts(waves[:2], "dataset.language=jv") == whisper.texts(waves[:2], "dataset.language=jw")
    assert whisper.texts(waves[:2], "dataset.language=deu") == whisper.texts(waves[:2], "dataset.language=de")


@pytest.mark.slow
def test_a_fine_tune_of_an_older_transformers_runs(whisper, waves, tmp_path, device, monkeypatch):
    """Its generation config knows no languages, and its config forces one."""
    monkeypatch.setattr("bench.systems.whisper.vocabulary.MULTILINGUAL_VOCABULARY", 0)
    folder = shutil.copytree(whisper.source.folder, tmp_path / "old")
    generation = json.loads((folder / "generation_config.json").read_text())
    (folder / "generation_config.json").unlink()
    config = json.loads((folder / "config.json").read_text())
    config |= {key: generation[key] for key in ("suppress_tokens", "begin_suppress_tokens")}
    config |= {"max_length": 28, "forced_decoder_ids": [[1, generation["lang_to_id"]["<|zh|>"]]]}
    (folder / "config.json").write_text(json.dumps(config))
    old = Loaded(folder, device)
    for engine in ("packed", "transformers"):
        asked = f"engine={engine} dataset.language=de"
        assert old.texts(waves[:2], asked) == whisper.texts(waves[:2], asked)


@pytest.mark.parametrize(("width", "heads", "layers", "mels"), [(384, 6, 4, 80), (1280, 20, 32, 128)])
def test_real_shapes_on_the_meta_device(whisper, width, heads, layers, mels):
    sizes = {
        f"{side}_{part}": size
        for side in ("encoder", "decoder")
        for part, size in (("layers", layers), ("attention_heads", heads), ("ffn_dim", 4 * width))
    }
    extractor = transformers.WhisperFeatureExtractor(feature_size=mels)
    with torch.device("meta"), torch.inference_mode():
        config = transformers.WhisperConfig(vocab_size=51_866, d_model=width, num_mel_bins=mels, **sizes)
        model = transformers.WhisperForConditionalGeneration(config).requires_grad_(False)
        network = PackedWhisper(model, extractor, whisper.system.vocabulary)
        assert network.encoder(torch.empty(2, 3000, mels)).shape == (2, 1500, width)
        cache = Cache(network.engine.decoder.cache_spec, slots=8, sequences=3, beams=2, width=128)
    assert cache.memory[-1].shape == (3, 2, heads, 1500, 64)
    assert network.engine.decoder.cache_spec.memory_bytes == layers * np.prod(cache.memory[0].shape[1:]) * 4
