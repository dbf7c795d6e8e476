import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import hydra
import numpy as np
import pytest
import soundfile
import torch
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime
from transformers.utils import logging

from bench import api
from bench.decoding.cascade import Cascade
from bench.engine.packed import PackedEngine
from bench.errors import UserError
from bench.report.frames import load_results
from bench.systems.stock.call import StockCall
from tests.clips import write_set
from tests.families import COUNTER, Counter
from tests.models import PLUS
from tests.served.mock_server import Answer, MockServer

MINI = "model=granite-mini", "dtype=float32"
pytestmark = pytest.mark.slow


def silence(samples):
    return np.zeros(samples), 16_000


def texts(results):
    return [result.text for result in results]


def count_calls(monkeypatch, owner, name):
    calls = []
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or original(*given))
    return calls


@pytest.fixture(scope="module")
def model():
    with api.load(*MINI) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def short(speech):
    return sorted(speech, key=len)[:4]


def test_paths_bytes_and_arrays_give_what_transcribe_does(model, short, tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, short[0], 16_000, "FLOAT")
    (expected,) = api.transcribe(path, *MINI, start_s=0.1, timed=True)
    *found, damaged = model.transcribe([path, path.read_bytes(), (short[0], 16_000), b"no"], start_s=0.1, timed=True)
    assert expected.words and found == [replace(expected, path=name) for name in (str(path), "<bytes>", "<array>")]
    assert "Cannot read" in damaged.failure and not damaged.text


def test_threads_get_their_own_texts_with_nothing_prepared_again(model, short, mini, monkeypatch):
    expected = mini.texts(short)
    model.transcribe(silence(800))
    prepared = count_calls(monkeypatch, PackedEngine, "_allocate"), count_calls(monkeypatch, Cascade, "warm_up")
    batches = count_calls(monkeypatch, Cascade, "decode")

    def call(wave):
        with torch.autocast("cpu"):
            return model.transcribe((wave, 16_000))[0].text

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, short * 2)) == expected * 2
    assert len(batches) < 8 and prepared == ([], [])


def test_a_call_that_breaks_off_leaves_the_model_usable(model, short, monkeypatch):
    expected = model.transcribe((short[0], 16_000))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Cascade, "_requests", lambda *_: 1 / 0)
        model.transcribe((short[1], 16_000))
    assert model.transcribe((short[0], 16_000)) == expected


def test_speakers_with_and_without_times_take_turns(short):
    with api.load(f"model.id={PLUS}", "task=speakers", "decoding.max_new_tokens=12") as model:
        plain, timed, again = (model.transcribe((short[0], 16_000), timed=timed)[0] for timed in (False, True, False))
    assert plain == again and plain.text == timed.text
    assert timed.words[0].end_s is not None and plain.words[0].end_s is None


def test_it_prints_nothing_leaves_the_callers_state_and_frees_the_model(capfd, tmp_path):
    def state():
        hook = logging.set_tqdm_hook(None)
        logging.set_tqdm_hook(hook)
        return hook, logging.get_verbosity(), torch.get_rng_state().tolist(), torch.is_grad_enabled()

    best = tmp_path / "best.yaml"
    best.write_text("model: {id: 'bundled:granite-mini', revision: null}\ndecoding: {method: ctc}\n")
    before = state()
    with api.load(best) as model:
        assert model.transcribe(silence(800))[0].route == "ctc"
        system = weakref.ref(model._transcriber._system)
    assert state() == before and capfd.readouterr() == ("", "") and system() is None
    with pytest.raises(UserError, match="closed"):
        model.transcribe(silence(800))


@pytest.mark.parametrize("name", ["whisper", "drafted", "parakeet-tdt", "cohere-transcribe", "qwen3-asr"])
def test_other_families_give_the_same_texts_in_every_call(name, request, tiny, drafter, short):
    if name in ("whisper", "drafted"):
        settings = [f"model.id={request.getfixturevalue('whisper').source.folder}"]
        settings += ["decoding=speculative", drafter] if name == "drafted" else []
    else:
        settings = [f"model.id={tiny(name)}"]
    settings += ["dtype=float32", "decoding.max_new_tokens=6"]
    clips = [(wave, 16_000) for wave in short[:3]]
    with api.load(*settings) as model:
        found = model.transcribe(clips[0]) + model.transcribe(clips[1:])
    assert found == api.transcribe(clips, *settings) and not any(result.failure for result in found)


def test_stock_transformers_is_warmed_up_once(tiny, monkeypatch):
    with api.load(f"model.id={tiny('qwen3-asr')}", "engine=transformers", "decoding.max_new_tokens=3") as model:
        model.transcribe(silence(8000))
        calls = count_calls(monkeypatch, StockCall, "__call__")
        model.transcribe(silence(9000))
    assert len(calls) == 1


def test_a_served_model_fails_only_the_clip_that_is_refused():
    server = MockServer()
    server.fault = lambda request, _: Answer(400, "no") if len(request.wave) == 900 else None
    try:
        with api.load(f"model.url={server.url}", "model.id=acme/asr") as model, ThreadPoolExecutor(3) as pool:
            results = [found for (found,) in pool.map(model.transcribe, map(silence, (800, 900, 1000)))]
    finally:
        server.stop()
    assert [(one.text, one.failure) for one in results] == [("n800", None), ("", "HTTP 400: no"), ("n1000", None)]
    assert len(server.requests) == 3


def test_threads_may_load_and_transcribe_at_once():
    def call(samples):
        if samples % 2:
            return api.transcribe(silence(samples), *COUNTER)[0].text
        return api.load(*COUNTER).transcribe(silence(samples))[0].text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(800, 804))) == ["n800", "n801", "n802", "n803"]


@pytest.mark.filterwarnings("ignore:(?s).*version_base", "ignore:(?s).*working directory")
@pytest.mark.parametrize("version_base", ["1.1", "1.3"])
def test_inside_a_callers_hydra_application(version_base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["app.py", "hydra/job_logging=none", "hydra/hydra_logging=none"])
    monkeypatch.setattr(hydra.version.VersionBase.instance(), "version_base", hydra.version.getbase())
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    for name in ("config", "schema"):
        store.store(name, {"theirs": name})
    store.store("granite-4.0-1b", {"layers": 2}, group="model")
    Path("presets/decoding").mkdir(parents=True)
    Path("presets/decoding/mine.yaml").write_text("method: ar\n")
    found = []

    def state():
        singletons = GlobalHydra.instance().hydra, HydraConfig.get(), JobRuntime().get("name"), hydra.version.getbase()
        return singletons, dict(store.repo), hydra.compose("schema")

    @hydra.main(config_path=str(tmp_path), config_name="config", version_base=version_base)
    def application(_):
        before = state()
        found.extend(api.load(*COUNTER, "decoding=mine", config_dir=tmp_path / "presets").transcribe(silence(800)))
        found.extend(api.transcribe(silence(900), *COUNTER))
        assert state() == before

    application()
    assert texts(found) == ["n800", "n900"]


def test_a_sweep_gives_the_frames_of_its_own_runs(tmp_path, capfd):
    manifest = write_set(tmp_path / "data", [np.full(size, 0.1) for size in (800, 900)], ["n800", "n900"])
    job = [*COUNTER, f"dataset.path={manifest}", f"results_dir={tmp_path}", "allow_implausible=true"]
    gc.unfreeze()
    api.sweep(*job, "decoding.num_beams=3", quiet=True)
    assert capfd.readouterr() == ("", "") and not gc.get_freeze_count()
    with pytest.warns(UserWarning, match="unlucky"):
        runs, utterances = api.sweep(*job, "decoding.num_beams=1,2,13")
    stored, _ = load_results(tmp_path)
    assert (len(runs), len(stored), list(runs.columns)) == (2, 3, list(stored.columns))
    assert sorted(utterances["run"]) == sorted([*runs["run"]] * 2) and list(runs["wer"]) == [0, 0]
    heard = Counter.heard
    assert len(api.sweep(*job, "decoding.num_beams=1")[0]) == 1 and Counter.heard == heard
    with pytest.raises(UserError, match="unlucky"):
        api.sweep(*job, "decoding.num_beams=13")
