"""Sweeps over a training run's checkpoints, their labels, and what the signature of a user's family says."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

from bench.analysis.pairing import pair_up
from bench.analysis.results import read_results
from bench.cli.settings import read_settings
from bench.errors import UserError
from bench.report.build import build_report
from bench.report.names import common, names
from tests.clips import stored_runs
from tests.families import Counter
from tests.report.stored_runs import store_run
from tests.runner.counted_set import SIZES

STEPS = [f"run/checkpoint-{step}" for step in (90, 500, 1000)]
FAMILY = """
from bench.records import Transcript
from bench.systems.base import System


class Own(System):
    methods = ("ar",)

    def __init__(self, source, device, dtype):
        super().__init__(source, device, dtype)
        self.engine = {engine}

    def prepare(self, waves, config):
        return 1

    def transcribe(self, waves, config, clock):
        return ((at, Transcript("words", "ar")) for at in range(len(waves)))

    {more}
"""


def save(*folders, weights=None):
    for folder in map(Path, folders):
        folder.mkdir(parents=True)
        (folder / "model.bin").write_text(weights or str(folder))


def settings_in(results="results"):
    return [result.setting for result in read_results(Path(results) / "runs").current]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("model.id=run/checkpoint-*", STEPS),
        ("model.id='run/checkpoint-*0' seed=1", STEPS),
        ("model.id=run/checkpoint-[59]*", STEPS[:2]),
        ("-m model.id=odd[1],run/checkpoint-*", ["odd[1]", *STEPS]),
        (f"model.id={' '.join(sorted(STEPS))} seed=1", STEPS),
        (f"model.id= {' '.join(sorted(STEPS))}", STEPS),
        ("model.id=odd[1]", ["odd[1]"]),
    ],
)
def test_a_pattern_sweeps_its_folders_in_the_order_of_their_steps(tmp_path, monkeypatch, line, wanted):
    monkeypatch.chdir(tmp_path)
    save(*STEPS, "odd[1]")
    Path("run/checkpoint-10.log0").touch()
    settings = read_settings(line.removeprefix("-m ").split(), multirun=line.startswith("-m"))
    assert [one.model.id for one in settings] == wanted


def test_a_pattern_is_refused_without_a_match_and_where_one_model_is_wanted(draftbench):
    with pytest.raises(UserError, match=r"model.id=run/checkpoint-\* matches no folder"):
        read_settings(["model.id=run/checkpoint-*"])
    save(*STEPS)
    assert "takes one model, and model.id stands for 3" in draftbench("check", "model.id=run/checkpoint-*").err


@pytest.mark.slow
def test_reports_list_steps_in_order_and_tell_namesakes_apart(draftbench, job, capsys):
    save(*STEPS)
    save("copy/checkpoint-500", weights="run/checkpoint-500")
    for step in reversed(STEPS):
        draftbench(*job, f"model.id={step}")
    result = draftbench(*job, "model.id=*/checkpoint-500")
    assert "] copy/checkpoint-500" in result.err and "] run/checkpoint-500" in result.err
    assert Counter.heard == len(STEPS) * len(SIZES)
    labels = ["checkpoint-90", "checkpoint-1000", "copy/checkpoint-500", "run/checkpoint-500"]
    report = build_report(Path("results"))
    for table in ("results.csv", "systems.csv"):
        assert list(pd.read_csv(report / table).model) == labels
    assert len({name.short for name in names(settings_in())}) == 4
    capsys.readouterr()
    assert {one["model"] for one in json.loads(draftbench("score", "results", "--json").out)} == set(labels)


def test_compare_pairs_namesakes_by_their_parent_folders(tmp_path):
    def store(side, *paths):
        for path in paths:
            store_run(tmp_path / side, model="final", model_path=path, signature={"model_revision": path})
        return tmp_path / side

    def paired(old, new):
        pairs = pair_up(old, new).pairs
        return {tuple(side.result.run.model_path for side in pair) for pair in pairs}

    both = store("both", "/1/a/final", "/1/b/final")
    moved = store("moved", "/2/b/final", "/2/a/final")
    alone = store("alone", "/3/a/final")
    assert paired(both, moved) == {("/1/a/final", "/2/a/final"), ("/1/b/final", "/2/b/final")}
    assert paired(alone, both) == {("/3/a/final", "/1/a/final")}
    assert len(pair_up(both, alone).problems) == 1


def test_the_same_weights_under_another_mount_or_in_an_old_record_are_one_model(tmp_path):
    for dataset, path in (("one", "/home/a/final"), ("two", "/mnt/a/final"), ("three", None)):
        store_run(tmp_path, model="final", dataset=dataset, model_path=path)
    store_run(tmp_path, model="final", model_path="/home/b/final", signature={"model_revision": "r2"})
    assert [setting["model"] for setting in settings_in(tmp_path)] == ["a/final"] * 3 + ["b/final"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "engine", "more", "said", "unsaid"),
    [
        ("plain_family", "'int8'", "", ["thread"], ["engine", "float32"]),
        ("typed_family", "dtype", "", ["float32"], ["engine"]),
        ("named_family", "0", "runs_on = classmethod(lambda *_: 'CTranslate2 int8')", ["CTranslate2 int8"], ["engine"]),
        ("remote_family", "dtype", "ignored_keys = ('dtype', 'device')", ["own choice"], ["float32", "thread"]),
    ],
)
def test_a_familys_signature_has_only_what_applies(draftbench, job, monkeypatch, module, engine, more, said, unsaid):
    Path(f"{module}.py").write_text(FAMILY.format(engine=engine, more=more))
    monkeypatch.syspath_prepend(Path.cwd())
    assert draftbench(*job, f"model.family={module}.Own").status == 0
    signature = common(settings_in())
    assert all(word in signature for word in said) and not any(word in signature for word in unsaid)
    assert "stored earlier" in draftbench(*shlex.split(stored_runs()[0][0].command)[1:]).err


@pytest.mark.parametrize(
    "now",
    [
        {"signature": {"runs_on": "stock transformers"}},
        {"signature": {"dtype": None}, "config": {"engine": None, "dtype": None}},
    ],
)
def test_a_run_that_was_labelled_packed_still_serves_as_a_baseline(tmp_path, now):
    for dataset in ("one", "two"):
        store_run(tmp_path / "old", dataset=dataset)
        store_run(tmp_path / "new", dataset=dataset, **now)
    pairing = pair_up(tmp_path / "old", tmp_path / "new")
    assert (len(pairing.pairs), pairing.problems) == (2, [])
    assert "packed engine" in common(settings_in(tmp_path / "old"))
    assert "packed" not in common(settings_in(tmp_path / "new"))
