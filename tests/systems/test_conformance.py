"""One suite for every family: each clip gets what stock transformers gives it alone, whatever shares its batch."""

from functools import cache, partial

import numpy as np
import pytest

from bench.systems import registry
from tests import checkpoints
from tests.clips import read_clips, read_lines
from tests.models import MINI, PLUS, Loaded

STABLE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
SEARCHES = ["decoding.max_new_tokens=12", "decoding.max_new_tokens=12 decoding.num_beams=2"]
CASES = {  # how to get a checkpoint, and the settings to hold it to
    "granite": (lambda _: MINI, [*SEARCHES, "decoding=speculative", "decoding=speculative decoding.draft=bpe"]),
    "granite plus": (lambda _: PLUS, [f"{SEARCHES[0]} task=speakers task.segments=2 task.keywords=[Ada]"]),
    "granite ctc": (checkpoints.granite_ctc, [""]),
    "whisper": (checkpoints.whisper, SEARCHES),
    "english whisper": (partial(checkpoints.whisper, multilingual=False), [""]),
    "moonshine": (checkpoints.moonshine, ["", SEARCHES[1]]),
    "parakeet": (checkpoints.parakeet, [""]),
    "wav2vec2": (checkpoints.wav2vec2, [""]),
    "large wav2vec2": (partial(checkpoints.wav2vec2, **STABLE), [""]),
    "wav2vec2 with an adapter": (partial(checkpoints.wav2vec2, add_adapter=True, num_adapter_layers=1), [""]),
    **{
        kind: (partial(checkpoints.wav2vec2, kind=kind), [""])
        for kind in ("hubert", "wavlm", "unispeech", "unispeech-sat", "data2vec-audio")
    },
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, device):
    return cache(lambda name: Loaded(CASES[name][0](tmp_path_factory.mktemp("model")), device))


@pytest.mark.parametrize("batch_size", [1, "auto"])
@pytest.mark.parametrize(("name", "settings"), [(name, one) for name in CASES for one in CASES[name][1]])
def test_a_clip_gets_what_stock_transformers_gives_it_alone(loaded, speech, name, settings, batch_size):
    # The last two are 0.04 s, and a whole number of Parakeet's frames.
    waves = [
        wave[2_000 : 2_000 + size] for wave, size in zip(speech, (30_000, 9_000, 9_000, 640, 12_800), strict=False)
    ]
    assert loaded(name).mismatches(waves, f"{settings} batch_size={batch_size}") == []
    assert len(set(loaded(name).texts(waves, settings))) > 1


def test_every_built_in_family_is_in_the_suite(loaded):
    classes = {type(loaded(name).system) for name in CASES}
    registered = {*registry.FAMILIES.values(), registry.STOCK_CTC, registry.STOCK_SEQ2SEQ}
    assert {f"{family.__module__}:{family.__name__}" for family in classes} == registered


@pytest.mark.parametrize("name", ["granite", "whisper", "moonshine", "wav2vec2", "hubert"])
def test_the_leaderboards_way_runs_and_lets_padding_in(loaded, speech, name):
    waves = [speech[0][:15_000], speech[1][2_000:5_000], speech[2][:100]]
    padded, alone = (
        loaded(name).decode(waves, f"{CASES[name][1][0]} engine={one}") for one in ("transformers", "packed")
    )
    assert len(padded) == len(waves) and padded != alone


@pytest.mark.parametrize(
    ("fault", "value"),
    [
        ("bench.layers.mel.FLOOR", 2.0),
        ("bench.systems.granite.prompts._user_turn", lambda *_: "<|audio|>who"),
        ("bench.decoding.cascade.passes_gate", lambda *_: np.True_),
    ],
)
def test_the_reference_shares_no_front_end_prompt_or_cascade(mini, speech, monkeypatch, fault, value):
    monkeypatch.setattr(fault, value)
    assert mini.mismatches(speech[-2:], "decoding=speculative decoding.max_new_tokens=20")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_real_models_on_real_speech(shared, device, name):
    rows = read_lines(shared / "real/librispeech-expected.jsonl")
    clips = read_clips(shared / "real/librispeech", "librispeech", "test.clean")
    assert Loaded(name, device).texts([clips[row["id"]] for row in rows]) == [row[name] for row in rows]
