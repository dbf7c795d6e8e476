"""What a release stored, every later release opens. Never make these samples again: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

from bench.errors import UserError
from bench.store.runs import read_run
from bench.store.traces import read_trace

SAMPLES = Path(__file__).parents[1] / "assets" / "format-1"


@pytest.mark.slow
def test_runs_and_tunings_of_format_1_are_scored_reported_and_compared(draftbench):
    shutil.copytree(SAMPLES, "results")
    runs = [read_run(folder) for folder in sorted(Path("results/runs").iterdir())]
    assert [(run.format, run.rows, run.config["decoding"]["method"]) for run in runs] == [
        (1, 4, "ar"),
        (1, 4, "speculative"),
    ]
    assert sorted(score["wer"] for score in json.loads(draftbench("score", "results", "--json").out)) == sorted(
        run.wer for run in runs
    )
    assert all(run.contended for run in runs)
    assert draftbench("compare", SAMPLES, "results").status == draftbench("report").status == 0
    assert list(Path("results/report").glob("tune-*.pdf"))
    assert Path("results/report/results.csv").read_text().count("were tuned on half of these rows") == 1


def test_a_trace_of_format_1():
    trace = read_trace(next(SAMPLES.glob("traces/*.json")))
    assert [clip.searches[0][0] for clip in trace.clips] == [row.pred_text for row in trace.rows]
    assert len(trace.clips) == 4 and any(len(clip.searches) > 1 for clip in trace.clips)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    for read, path in ((read_run, tmp_path), (read_trace, tmp_path / "run.json")):
        with pytest.raises(UserError, match="newer draftbench"):
            read(path)


def test_unknown_keys_in_a_run_record_are_ignored_at_any_depth(tmp_path):
    folder = next((SAMPLES / "runs").iterdir())
    stored = json.loads((folder / "run.json").read_text())
    for part in (stored, stored["signature"]):
        part["ticket"] = {"number": [7]}
    (tmp_path / "run.json").write_text(json.dumps(stored))
    assert read_run(tmp_path) == read_run(folder)


@pytest.mark.parametrize("content", ["", "[]", "null", '{"format": 1}', '{"format": 1, "signature": 3}'])
def test_a_damaged_record_is_named(tmp_path, content):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(UserError, match=r"run\.json is not a run record"):
        read_run(tmp_path)
