"""One suite for every family: each clip gets what stock transformers gives it alone, whatever shares its batch."""

from contextlib import suppress
from functools import cache

import numpy as np
import pytest

from bench.records import SAMPLE_RATE
from bench.runner.pieces import joined
from bench.runner.timing import Schedule, Timer
from bench.systems import registry
from tests.clips import read_clips, read_lines
from tests.fake_time import FakeTime
from tests.models import Loaded
from tests.systems.cases import all_cases
from tests.tiny import lacking

CASES = all_cases()
RUNS = [  # fitting a checkpoint of `tests.tiny` takes about a second
    pytest.param(name, settings, marks=[pytest.mark.slow] if isinstance(case.checkpoint, str) else [])
    for name, case in CASES.items()
    for settings in case.settings
]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, tiny, device):
    @cache
    def load(name):
        checkpoint = CASES[name].checkpoint
        return Loaded(
            tiny(checkpoint) if isinstance(checkpoint, str) else checkpoint(tmp_path_factory.mktemp("model")), device
        )

    return load


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [1, 2, "auto"])
@pytest.mark.parametrize(("name", "settings"), RUNS)
def test_a_clip_gets_what_stock_transformers_gives_it_alone(loaded, speech, name, settings, batch_size):
    # The last two are 0.04 s, and a whole number of Parakeet's frames.
    waves = [
        wave[2_000 : 2_000 + size] for wave, size in zip(speech, (30_000, 9_000, 9_000, 640, 12_800), strict=False)
    ]
    assert loaded(name).mismatches(waves, f"{settings} batch_size={batch_size}") == []
    if batch_size == "auto":
        assert len(set(loaded(name).texts(waves, settings))) > 1


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_so_does_a_clip_past_the_models_window(loaded, speech, name):
    """A model without a window of its own has that of `model.max_clip_s`, past which a clip is cut."""
    case = CASES[name]
    long = np.resize(np.concatenate(speech), int((case.long_s or 5) * SAMPLE_RATE))
    settings = case.settings[0] if case.long_s else f"{case.settings[0]} model.max_clip_s=2"
    assert loaded(name).mismatches([speech[1][2_000:9_000], long, speech[2][2_000:2_640]], settings) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_and_so_do_clips_that_arrive_one_by_one(loaded, speech, name, monkeypatch):
    case = CASES[name]
    waves = [np.resize(speech[0], int((case.long_s or 2) * SAMPLE_RATE)), *(wave[2_000:9_000] for wave in speech[1:4])]
    expected = loaded(name).texts(waves, case.settings[0])
    FakeTime.install(monkeypatch, tick_s=1)
    timer = Timer(loaded(name).system, loaded(name).config(f"{case.settings[0]} scenario=server scenario.rate=1"))
    timed = timer.decode(waves, schedule=Schedule({0: 0, 1: 8, 2: 9, 3: 30}))
    assert [joined(pieces).text for pieces in timed.pieces] == expected


@pytest.mark.slow
def test_every_built_in_family_is_in_the_suite(loaded):
    types, families = set(), set()
    for name in CASES:
        with suppress(pytest.skip.Exception):
            family = type(loaded(name).system)
            types.add(loaded(name).source.config.model_type)
            families.add(f"{family.__module__}:{family.__name__}")
    assert types >= {
        model_type for model_type in registry.FAMILIES | registry.STOCK_FAMILIES if not lacking(model_type)
    }
    assert families >= {registry.STOCK_CTC, registry.STOCK_SEQ2SEQ}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["granite", "whisper", "moonshine", "wav2vec2", "hubert"])
def test_the_leaderboards_way_runs_and_lets_padding_in(loaded, speech, name):
    waves = [speech[0][:15_000], speech[1][2_000:5_000], speech[2][:100]]
    padded, alone = (
        loaded(name).decode(waves, f"{CASES[name].settings[0]} engine={one}") for one in ("transformers", "packed")
    )
    assert len(padded) == len(waves) and padded != alone


@pytest.mark.slow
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
