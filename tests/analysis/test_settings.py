import json

import pytest

from bench.analysis.boards import boards
from bench.analysis.results import read_results
from bench.analysis.settings import Setting
from bench.cli import run
from bench.store.runs import read_run
from tests.report.stored_runs import ask, drafted, store_run, store_suite

SUITE = "shortform_2026_08"


def means(folder, capsys):
    """The suite's means, as `score` and as the report give them."""
    assert run(["score", str(folder), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    scored = {score["suite_means"][SUITE] for score in scores if SUITE in score["suite_means"]}
    entries = [entry for board in boards(read_results(folder / "runs").current) for entry in board.entries]
    reported = {entry.wer for entry in entries if entry.suite and entry.wer is not None}
    return scored, reported


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last_set", "same"),
    [
        ({}, True),
        ({"config": {"seed": 3, "repeats": 5, "device": "cpu", "streaming": True}}, True),
        ({"config": {"model": {"revision": "main"}}}, True),
        ({"config": {"task": {"name": "asr"}}}, True),
        ({"config": {"batch_size": 4}}, False),
        ({"config": {"model": {"options": {"lm": {"order": 3}}}}}, False),
        ({"config": {"task": {"name": "speakers"}}}, False),
        ({"signature": {"libraries": {"torch": "9"}}}, False),
        ({"signature": {"code": "0.2+b"}}, False),
        ({"signature": {"model_revision": "r2"}}, False),
        ({"signature": {"dtype": "bfloat16"}}, False),
        ({"signature": {"scoring": "2026-08-folded"}}, False),
        ({"subset": True}, False),
        (drafted(), False),
    ],
)
def test_score_and_the_report_agree_on_the_same_setting(tmp_path, capsys, last_set, same):
    store_suite(tmp_path, "speculative", members=slice(6), wrong=12)
    store_suite(tmp_path, "speculative", members=slice(6, None), wrong=12, **last_set)
    scored, reported = means(tmp_path, capsys)
    assert scored == reported == ({2.0} if same else set())


def test_they_agree_on_which_run_of_a_set_stands(tmp_path, capsys):
    store_suite(tmp_path, wrong=12)
    first = set((tmp_path / "runs").iterdir())
    store_suite(tmp_path, members=slice(1), wrong=54, config={"repeats": 3})
    assert means(tmp_path, capsys) == ({3.0}, {3.0})
    store_suite(tmp_path, members=slice(1), signature={"code": "0.2+b"})
    assert means(tmp_path, capsys) == (set(), set())
    for folder in first:
        ask(folder)
    assert means(tmp_path, capsys) == ({2.0}, {2.0})


@pytest.mark.parametrize("method", ["ar", "speculative", "ctc"])
def test_a_record_from_before_a_key_existed_has_the_same_setting(tmp_path, method):
    today = read_run(store_run(tmp_path, method))
    older = read_run(store_run(tmp_path, method))
    del older.config["decoding"]["fallback"], older.config["decoding"]["drafter"], older.config["model"]["options"]
    assert Setting.of(older) == Setting.of(today)
