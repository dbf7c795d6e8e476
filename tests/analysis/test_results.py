import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.analysis import paired
from bench.analysis.grouping import evenly
from bench.analysis.paired import add_paired_tests
from bench.analysis.results import read_results
from bench.analysis.settings import GATE, VERIFIER, Setting
from bench.errors import UserError
from bench.report.frames import load_results
from bench.report.names import full_names
from bench.scoring.statistics import paired_difference
from tests.report.stored_runs import ask, drafted, make_rows, store_failure, store_grid, store_run


def read(tmp_path):
    return read_results(tmp_path / "runs")


def test_speed_up_and_paired_test_are_against_the_ar_run_with_the_same_settings(tmp_path):
    for batch_size, beams, rtfx in ((8, 1, 50), (8, 2, 40), (64, 2, 80), (64, 1, 100)):
        store_run(tmp_path, rtfx=rtfx, config={"batch_size": batch_size}, decoding={"num_beams": beams})
    store_run(tmp_path, "speculative", wrong=25, rtfx=200, config={"batch_size": 8}, decoding={"num_beams": 2})
    store_run(tmp_path, "ctc", rtfx=900, config={"batch_size": 64})
    *_, speculative, ctc = runs = read(tmp_path).runs
    assert add_paired_tests(runs) == []
    assert (speculative.speed_up, ctc.speed_up) == pytest.approx((5, 9))
    errors = [[int(at < wrong) for at in range(60)] for wrong in (25, 5)]
    assert speculative.difference == paired_difference(*errors, [10] * 60, [at % 10 for at in range(60)])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"signature": {"hardware": "H100"}}, "differs in hardware"),
        ({"signature": {"code": "0.2+b"}}, "differs in code"),
        ({"signature": {"scoring": "2026-03"}}, "differs in scoring"),
        ({"signature": {"model_revision": "r2"}}, "differs in revision"),
        ({"signature": {"libraries": {"torch": "9"}}}, "differs in libraries"),
        ({"config": {"engine": "transformers"}}, "differs in engine"),
        ({"config": {"batch_size": 4}}, "differs in batch_size"),
        ({"config": {"task": {"name": "speakers"}}}, "differs in task.name"),
        ({"config": {"model": {"options": {"lm": {"order": 3}}}}}, "differs in model.options.lm.order"),
        ({"decoding": {"num_beams": 2}}, "differs in decoding.num_beams"),
        ({"rows": make_rows(count=30), "subset": True}, "differs in rows"),
        ({"model": "acme/other"}, "no AR run"),
    ],
)
def test_an_unlike_ar_run_is_no_baseline(tmp_path, options, reason):
    store_run(tmp_path, **options)
    store_run(tmp_path, "speculative")
    result = read(tmp_path).runs[-1]
    assert result.speed_up is None
    assert reason in result.no_baseline


def test_new_code_supersedes_a_run_but_other_hardware_and_subsets_stand_beside_it(tmp_path):
    store_run(tmp_path, rtfx=100)
    store_run(tmp_path, "speculative", rtfx=300)
    store_run(tmp_path, rtfx=150, signature={"code": "0.2+b"})
    store_run(tmp_path, signature={"hardware": "H100"})
    store_run(tmp_path, rows=make_rows(count=30), subset=True)
    runs = read(tmp_path).runs
    assert [result.current for result in runs] == [False, True, True, True, True]
    assert runs[1].speed_up == pytest.approx(3)
    assert runs[4].dataset == "corpus clean test (subset of 30)"


def test_other_rows_under_one_name_get_another_title(tmp_path):
    store_run(tmp_path)
    store_run(tmp_path, rows=make_rows(seed=1))
    assert len({result.dataset for result in read(tmp_path).current}) == 2


@pytest.mark.parametrize(
    "damage",
    [
        {"wer": None},
        {"time_s": 0},
        {"rtfx": float("nan")},
        {"created": "soon"},
        {"config": {}},
        {"format": 99},
        {"routes": []},
        {"wer_interval": [1]},
        {"manifest": None},
        {"wder": "low"},
        {"failed_rows": None},
        {"model_path": 3},
        {"rules": {"normalizer": None}},
        {"config": {"dataset": {"path": "a"}, "decoding": {"num_beams": "2"}}},
        {"config": {"dataset": {"path": "a"}, "decoding": {"method": "speculative", "ctc_threshold": None}}},
    ],
)
def test_a_damaged_record_is_named_and_the_rest_are_read(tmp_path, damage):
    record = store_run(tmp_path) / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | damage))
    store_run(tmp_path, "ctc")
    results = read(tmp_path)
    assert len(results.runs) == len(results.problems) == 1
    assert record.parent.name in results.problems[0]


def test_unfinished_and_failed_runs_are_not_results(tmp_path):
    (store_run(tmp_path) / "run.json").unlink()
    store_failure(tmp_path)
    results = read(tmp_path)
    assert (results.runs, results.problems) == ([], [])
    assert [failure.error for failure in results.failures.values()] == ["out of memory"]


def test_a_remembered_test_is_reused_until_a_manifest_changes(tmp_path, monkeypatch):
    store_run(tmp_path)
    (manifest,) = store_run(tmp_path, "ctc", wrong=20).glob("*.jsonl")
    memo, first, second = {}, read(tmp_path).runs, read(tmp_path).runs
    add_paired_tests(first, paired.Tester(memo))
    monkeypatch.delattr(paired, "paired_difference")
    add_paired_tests(second, paired.Tester(memo := json.loads(json.dumps(memo))))
    assert second[1].difference == first[1].difference is not None
    manifest.write_text(manifest.read_text().partition("\n")[2])
    assert "does not have the rows" in add_paired_tests(read(tmp_path).runs, paired.Tester(memo))[0]


def test_frames(tmp_path):
    store_run(tmp_path)
    folder = store_run(tmp_path, "speculative", wrong=8, rtfx=250)
    runs, utterances = load_results(str(tmp_path))
    assert list(runs.speed_up.fillna(0)) == [0, 2.5]
    assert list(runs["decoding.method"]) == ["ar", "speculative"]
    assert utterances.groupby("run").errors.sum().to_dict() == dict(zip(runs.run, runs.errors, strict=True))
    assert utterances.entropy.notna().sum() == 60
    next(folder.glob("*.jsonl")).write_text("{")
    with pytest.warns(UserWarning, match=folder.name):
        assert len(load_results(tmp_path)[1]) == 60
    with pytest.raises(UserError, match="no finished runs"):
        load_results(tmp_path / "nowhere")


def test_systems_that_differ_never_share_a_name(tmp_path):
    store_run(tmp_path, "speculative")
    base = read(tmp_path).runs[0].setting.values
    choices = {
        "model": ["a/m", "b/m"],
        "revision": ["r1", "r2"],
        "model.max_clip_s": [None, 30.0],
        "decoding.max_new_tokens": [None, 50],
        GATE: [-1.0, 0.7, 0.7000001],
        VERIFIER: [0.2, 2.0],
        "task.instruction": ["x" * 50 + "a", "x" * 50 + "b"],
        "task.keywords": ["", "zebra"],
        "libraries": ["torch 1", "torch 2"],
        "drafter": [None, "a/d", "b/d"],
        "model.options.a.size": [None, 1],
        "model.options.b.size": [None, 1],
        "code": ["0.1+a", "0.1+b"],
    }
    variants = st.fixed_dictionaries({key: st.sampled_from(values) for key, values in choices.items()})

    @given(st.lists(variants, min_size=1, max_size=4, unique_by=str))
    def check(changes):
        assert len(set(full_names([Setting(base | change) for change in changes]))) == len(changes)

    check()


@given(st.integers(0, 50), st.integers(2, 60))
def test_evenly_keeps_both_ends_and_repeats_nothing(count, most):
    chosen = evenly(range(count), most)
    assert len(set(chosen)) == len(chosen) == min(count, most)
    assert not count or (chosen[0], chosen[-1]) == (0, count - 1)


def test_the_last_run_asked_for_stands(tmp_path):
    first = store_run(tmp_path)
    second = store_run(tmp_path, signature={"code": "0.2+b"})
    ask(first)
    assert [result.folder for result in read(tmp_path).current] == [first]
    (first / "asked").write_text("yesterday")
    assert [result.folder for result in read(tmp_path).current] == [second]


def test_a_drafter_is_known_by_its_signature_and_measured_against_the_models_ar(tmp_path):
    ar = store_run(tmp_path, rtfx=100)
    store_run(tmp_path, "speculative", rtfx=150)
    store_run(tmp_path, "speculative", rtfx=190, **drafted())
    respelled = drafted(drafter_revision="main")
    respelled["decoding"]["drafter"] = "/models/wav2vec2"
    store_run(tmp_path, "speculative", rtfx=200, **respelled)
    store_run(tmp_path, "lossless", rtfx=120, **drafted("nvidia/parakeet"))
    store_run(tmp_path, "lossless", rtfx=130, **drafted("nvidia/parakeet", revision="w2"))
    runs, _ = load_results(tmp_path)
    others = runs[runs.current][1:]
    assert set(others.baseline) == {ar.name}
    assert dict(zip(others.system, others.speed_up, strict=True)) == {
        "Speculative 0.7/0.2": 1.5,
        "Speculative 0.7/0.2, drafter facebook/wav2vec2-base-960h, drafter revision w1": 2,
        "Lossless, drafter nvidia/parakeet, drafter revision w1": 1.2,
        "Lossless, drafter nvidia/parakeet, drafter revision w2": 1.3,
    }


@pytest.mark.parametrize(
    ("facts", "noted"),
    [
        ({"tuned_on": "half of the rows (seed 0)"}, True),
        ({"tuned_on": "the validation split"}, False),
        ({"tuned_on": "some rows", "tuned_on_same_rows": True}, True),
        ({"tuned_on": "half-way, another split", "tuned_on_same_rows": False}, False),
    ],
)
def test_a_run_on_the_rows_that_chose_its_thresholds_says_so(tmp_path, facts, noted):
    store_grid(tmp_path, runs=[store_run(tmp_path).name, store_run(tmp_path, "speculative").name], **facts)
    runs, _ = load_results(tmp_path)
    assert ["were tuned on half of these rows" in notes for notes in runs.notes] == [False, noted]


def test_new_code_of_a_drafter_supersedes_its_run_and_keeps_the_baseline(tmp_path):
    ar = store_run(tmp_path)
    store_run(tmp_path, "speculative", **drafted())
    rerun = drafted()
    rerun["signature"]["drafter_code"] = "c2"
    store_run(tmp_path, "speculative", **rerun)
    runs = read(tmp_path).runs
    assert [result.current for result in runs] == [True, False, True]
    assert runs[2].baseline.folder == ar
