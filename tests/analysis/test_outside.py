import json
import math
from dataclasses import replace

import pytest

from bench.cli import run
from bench.errors import UserError
from bench.report.frames import Report
from tests.report.stored_runs import make_rows, store_run

NAME = "MODEL_openai-whisper-x_DATASET_corpus_clean_test.jsonl"


def write_outside(path, rows, time=None):
    """As another tool would: in its own order, with its own ids and spelling."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        {"audio_filepath": f"sample_{at}", "duration": row.duration, "time": time, "text": f"{row.text.upper()}."}
        | {"pred_text": row.pred_text}
        for at, row in enumerate(reversed(rows))
    ]
    path.write_text("\r\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    return path


def test_an_outside_manifest_is_tested_and_sliced_on_our_rows(tmp_path):
    store_run(tmp_path)
    write_outside(tmp_path / "manifests" / NAME, make_rows(wrong=35), time=0.5)
    report = Report(tmp_path, by="speaker")
    assert report.runs[["system", "wer", "rtfx"]].values.tolist() == [
        ["acme/asr, AR", 0.83, 100],
        ["openai/whisper-x, outside manifest", 5.83, 12],
    ]
    assert report.pairs[["difference", "worse_rows", "better_rows"]].values.tolist() == [[5, 30, 0]]
    assert report.slices.errors.tolist()[:2] == [1, 4]
    assert report.findings.topic.tolist() == ["accuracy"]  # its hardware is unknown


def test_it_is_scored_on_the_rows_of_a_subset_and_then_has_no_speed(tmp_path):
    store_run(tmp_path, rows=make_rows(count=20), subset=True)
    theirs = Report(tmp_path, manifests=write_outside(tmp_path / "vendor.jsonl", make_rows(10), 0.5)).runs.iloc[1]
    assert (theirs.model, theirs.dataset, theirs.wer) == ("vendor", "corpus clean test (subset of 20)", 5)
    assert math.isnan(theirs.rtfx)
    assert "20 of its 60 rows" in theirs.notes


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        (NAME, make_rows()[1:]),
        (NAME, [replace(row, text="other words") if at == 7 else row for at, row in enumerate(make_rows())]),
        (NAME.replace("clean", "noisy"), make_rows()),
    ],
)
def test_other_rows_references_or_audio_stand_alone(tmp_path, name, rows):
    store_run(tmp_path)
    write_outside(tmp_path / name, rows)
    report = Report(tmp_path)
    assert (report.runs.dataset.nunique(), len(report.pairs)) == (2, 0)


def test_sets_that_share_their_references_are_told_by_the_files_name(tmp_path):
    for dataset in ("clean", "noisy"):
        store_run(tmp_path, dataset=dataset)
    for name in (NAME, "unnamed.jsonl"):
        write_outside(tmp_path / "manifests" / name, make_rows())
    report = Report(tmp_path)
    assert report.pairs.dataset.tolist() == ["corpus clean test"]
    assert "It stands alone" in report.runs.notes.iloc[-1]


def test_a_bad_manifest_is_refused_if_named_and_else_left_out(tmp_path):
    store_run(tmp_path)
    bad = write_outside(tmp_path / "manifests" / NAME, make_rows())
    bad.write_text("{")
    with pytest.warns(UserWarning, match="line 1"):
        assert len(Report(tmp_path).runs) == 1
    with pytest.raises(UserError, match="line 1"):
        Report(tmp_path, manifests=bad)


@pytest.mark.slow
def test_a_whole_report_with_timed_and_untimed_manifests(tmp_path, capsys):
    store_run(tmp_path)
    store_run(tmp_path, "speculative", rtfx=200)
    untimed = write_outside(tmp_path / "theirs" / "vendor.jsonl", make_rows(35))
    timed = write_outside(tmp_path / "theirs" / NAME, make_rows(15), time=0.5)
    assert run(["report", str(tmp_path), str(untimed), "--baseline", "vendor", str(timed), "--by", "speaker"]) == 0
    printed = capsys.readouterr().out
    assert "Left out" not in printed
    assert "nan" not in printed
    for name in ("index.html", "results.csv", "results.md", "results.tex", "pairs.csv", "slices.csv"):
        assert "vendor" in (tmp_path / "report" / name).read_text()
