"""A separate drafter and a family's options, from the command line to the stored files."""

import csv
import json
from pathlib import Path

import pytest

from tests import checkpoints
from tests.clips import stored_runs
from tests.families import COUNTER

SMALL = "dataset=demo_noisy", "max_eval_samples=6", "dtype=float32"
PLAIN_CHOICE = "tune.max_wer_rise=1e6", "tune.confidence=0"  # so few rows would give AR, which has no drafter
DRAFTED = "model=granite-mini", "decoding.drafter=granite-mini", *SMALL


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)


@pytest.mark.slow
def test_a_sweep_signs_the_drafter_and_pairs_its_runs_with_ar(draftbench):
    assert draftbench("-m", *DRAFTED, "decoding=ar,speculative,lossless").status == 0
    (ar, ar_rows), (speculative, _), (lossless, lossless_rows) = stored_runs()
    assert [run.signature.drafter for run in (ar, speculative, lossless)] == [None, "granite-mini", "granite-mini"]
    assert speculative.stage_s["draft"] > 0 and "draft" not in ar.stage_s
    assert [row.pred_text for row in lossless_rows] == [row.pred_text for row in ar_rows]
    records = list(csv.DictReader(Path("results/report/results.csv").read_text().splitlines()))
    assert [record["baseline"] for record in records] == ["", ar.name, ar.name]
    assert draftbench("report").status == 0
    assert list(Path("results/report").glob("*.png"))


@pytest.mark.slow
@pytest.mark.parametrize("fallback", ["restart", "resume"])
def test_a_tuning_with_a_drafter_is_confirmed_by_real_runs(draftbench, no_report, fallback):
    grid = "tune.ctc_thresholds=[-1,1.2,99]", "tune.confidence_thresholds=[0.01,0.9,2]", "tune.confirm=3"
    assert draftbench("tune", *DRAFTED, *grid, *PLAIN_CHOICE, f"decoding.fallback={fallback}").status == 0
    (folder,) = Path("results/tune").iterdir()
    points = list(csv.DictReader((folder / "grid.csv").open()))
    confirmed = [point for point in points if point["wer_measured"]]
    assert confirmed and all(point["wer_measured"] == point["wer"] for point in confirmed)
    stage_s = json.loads(next(Path("results/traces").glob("*.json")).read_text())["stage_s"]
    audio_s = stored_runs()[0][0].audio_s
    assert float(points[-1]["rtfx_estimated"]) == pytest.approx(audio_s / stage_s["draft"], rel=0.05)  # all gated
    assert "drafter: granite-mini" in (folder / "best.yaml").read_text()


@pytest.mark.slow
def test_a_row_says_that_it_used_no_language_model(draftbench, tmp_path):
    (checkpoints.wav2vec2(tmp_path / "model") / "alphabet.json").write_text("{}")
    assert draftbench("model.id=model", *SMALL).status == 0
    assert "CTC, greedy, no LM" in Path("results/report/results.md").read_text()


@pytest.mark.slow
def test_a_familys_options_are_checked_and_its_notes_stored(draftbench, no_report):
    job = COUNTER[0], "model.family=tests.families.Tuned", *SMALL
    for mistake, message in (("width=wide", "model.options.width"), ("depth=1", "its options are width")):
        result = draftbench(*job, f"model.options.{mistake}")
        assert result.status == 2 and message in result.err
    assert draftbench(*job, "model.options.width=2").status == 0
    assert "It was 3 wide." in stored_runs()[0][0].notes


@pytest.mark.slow
def test_compare_pairs_runs_across_a_new_default_for_cutting(draftbench, no_report):
    for folder, longest_s in (("old", 120), ("new", 32)):
        draftbench("-m", *COUNTER, *SMALL, "batch_size=1,2", f"model.max_clip_s={longest_s}", f"results_dir={folder}")
    assert draftbench("compare", "--wer-only", "old", "new").status == 0
