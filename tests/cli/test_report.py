import csv
import errno
import json
import re
import subprocess
import sys

import pytest

from bench.cli import run
from bench.report import build
from bench.report.figures import gallery
from bench.report.folder import claim_folder
from tests.report.stored_runs import small_sets_as_whole, store_failure, store_run, store_suite


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(gallery, "charts", lambda *_: [])


def stored_rows(folder):
    with (folder / "report" / "results.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_two_processes_report_into_one_folder_without_loading_a_model_library(tmp_path):
    store_run(tmp_path)
    code = "import sys, bench.cli; sys.exit(bench.cli.run(sys.argv[1:]) or 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "report", str(tmp_path)]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert all(str(tmp_path / "report" / "index.html") in one.communicate()[0] for one in processes)
    assert [one.returncode for one in processes] == [0, 0]
    figure = {f"wer-rtfx-corpus-clean-test{end}" for end in (".csv", ".pdf", ".png", "-1col.pdf", "-1col.png")}
    tables = {"index.html", "results.csv", "results.md", "results.tex", "systems.csv"}
    assert {path.name for path in (tmp_path / "report").iterdir()} > figure | tables


def test_a_named_run_is_reported_alone_and_keeps_its_baseline(tmp_path, capsys, no_figures):
    store_run(tmp_path)
    store_run(tmp_path, "ctc")
    named = store_run(tmp_path, "speculative", wrong=35, rtfx=250)
    assert run(["report", str(tmp_path), "--run", str(named)]) == 0
    lines = capsys.readouterr().out.splitlines()
    (row,) = (line.split() for line in lines if line.startswith(("AR", "CTC", "Speculative")))
    assert row[:3] + row[4:] == ["Speculative", "0.7/0.2", "5.83", "+5.00*", "<.001", "250.0", "2.50x", "25/50/25"]
    assert [(one["wer"], one["speed_up"]) for one in stored_rows(tmp_path)] == [("5.83", "2.5")]


def test_notes_reach_every_table(tmp_path, capsys, no_figures):
    store_run(tmp_path, notes=["Only synthetic voices."])
    run(["report", str(tmp_path)])
    files = ("index.html", "results.csv", "results.md", "results.tex", "systems.csv")
    texts = [capsys.readouterr().out, *((tmp_path / "report" / name).read_text() for name in files)]
    assert all("Only synthetic voices." in text for text in texts)


def test_failures_and_unreadable_runs_are_named_and_the_rest_reported(tmp_path, capsys, no_figures, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    store_run(tmp_path)
    broken, emptied = store_run(tmp_path, "ctc"), store_run(tmp_path, "speculative")
    (broken / "run.json").write_text("{")
    next(emptied.glob("*.jsonl")).unlink()
    store_failure(tmp_path)
    assert run(["report", str(tmp_path)]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "report" / "index.html").read_text()):
        assert all(part in text for part in (f"{broken.name}/run.json", f"{emptied.name}/MODEL", "out of memory"))
    assert len(stored_rows(tmp_path)) == 2


def test_a_folder_of_failures_alone_has_a_report(tmp_path, capsys):
    store_failure(tmp_path)
    assert run(["report", str(tmp_path)]) == 0
    assert "out of memory" in capsys.readouterr().out


def test_the_latest_run_of_a_setting_stands(tmp_path, no_figures):
    store_run(tmp_path)
    store_run(tmp_path, wrong=12, signature={"code": "0.2+b"})
    run(["report", str(tmp_path)])
    assert [(one["wer"], one["code"]) for one in stored_rows(tmp_path)] == [("2.0", "0.2+b")]


@small_sets_as_whole()
def test_one_set_of_a_suite_is_printed_beside_its_published_wer(tmp_path, capsys, no_figures):
    store_suite(tmp_path, members=slice(3, 4), signature={"scoring": "2026-08-folded"})
    run(["report", str(tmp_path)])
    text = " ".join(capsys.readouterr().out.split())
    assert re.search(r"LS Clean 1.67 1.11 .* other scoring", text)
    assert "not the version used here" in text


def test_a_wrong_folder_or_run_is_one_line_and_writes_nothing(tmp_path, capsys):
    assert run(["report", str(tmp_path / "none")]) == 2
    assert list(tmp_path.iterdir()) == []
    store_run(tmp_path)
    assert run(["report", str(tmp_path), "--run", "nope"]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "no finished runs" in first
    assert "no run named nope" in second


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["index.html", "results.csv"])
def test_the_users_own_files_are_never_replaced(tmp_path, capsys, no_figures, name):
    store_run(tmp_path)
    (tmp_path / "report").mkdir()
    (tmp_path / "report" / name).write_text("mine")
    for _ in range(2):
        assert run(["report", str(tmp_path)]) == 0
        assert str(tmp_path / "draftbench-report" / "index.html") in capsys.readouterr().out
    assert contents(tmp_path / "report") == {name: "mine"}
    (tmp_path / "draftbench-report" / "index.html").write_text("also mine")
    assert run(["report", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    assert "0.83" in out
    assert "no report wrote" in err


def test_a_file_that_was_there_first_is_safe_from_a_later_figure(tmp_path):
    (tmp_path / "report").mkdir()
    (tmp_path / "report" / "later.png").write_text("mine")
    assert claim_folder(tmp_path, {"index.html"})[0].name == "report"
    assert claim_folder(tmp_path, {"index.html", "later.png"})[0].name == "draftbench-report"


@pytest.mark.parametrize("with_memo", [True, False])
def test_an_earlier_releases_report_is_replaced(tmp_path, no_figures, with_memo):
    store_run(tmp_path)
    folder = tmp_path / "report"
    folder.mkdir()
    (folder / "index.html").write_text("<!DOCTYPE html>\n<title>draftbench report</title>")
    (folder / "results.csv").write_text("old")
    (folder / "notes.txt").write_text("mine")
    if with_memo:
        (folder / ".memo.json").write_text(json.dumps({"tests": {}, "charts": {}}))
    assert build.build_report(tmp_path) == folder
    assert (stored_rows(tmp_path)[0]["wer"], contents(folder)["notes.txt"]) == ("0.83", "mine")


@pytest.mark.parametrize(("code", "status"), [(errno.EROFS, 0), (errno.EACCES, 0), (errno.ENOSPC, 2)])
def test_a_folder_that_cannot_be_written_still_gives_its_tables(tmp_path, capsys, monkeypatch, code, status):
    def refuse(path):
        raise OSError(code, "cannot write", str(path))

    store_run(tmp_path)
    store_run(tmp_path, "ctc", wrong=35)
    monkeypatch.setattr(build, "FileLock", refuse)  # permissions do not bind the superuser
    assert run(["report", str(tmp_path)]) == status
    assert "+5.00*" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
