"""The runner, through the command line, on a family that takes no time."""

import errno
import json
import os
import random
import re
import shlex
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.data.corpus import Selection
from bench.runner.workers import Workers
from bench.systems.source import Source
from tests.clips import stored_runs, write_set
from tests.families import Counter
from tests.runner.counted_set import SIZES, TEXTS, assert_whole, rewrite_references

ROOT = Path(__file__).parents[2]


def started(folder, *arguments, python=()):
    command = [sys.executable, *python, ROOT / "run_bench.py", *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path]), "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finished(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


@pytest.mark.slow
def test_a_sweep_loads_model_and_audio_once_and_runs_ar_once(draftbench, job, monkeypatch):
    reads, clips = [], Selection.clips
    monkeypatch.setattr(Selection, "clips", lambda *arguments: reads.append(1) or clips(*arguments))
    assert draftbench("-m", *job, "decoding.ctc_threshold=0.5,1,2", "batch_size=1,2").status == 0
    assert (Counter.loads, len(reads), Counter.heard) == (1, 1, 2 * len(SIZES))
    assert [run.batch_size for run, _ in stored_runs()] == [1, 2]
    for stored in stored_runs():
        assert_whole(*stored)


@pytest.mark.slow
def test_a_finished_run_is_reused_unless_something_changed(draftbench, job, tmp_path, monkeypatch):
    draftbench(*job)
    assert "stored earlier" in draftbench(*job).err
    assert "stored earlier" in draftbench(*shlex.split(stored_runs()[0][0].command)[1:]).err
    assert [line[:5] for line in draftbench("-m", "--dry-run", *job, "batch_size=auto,2").out.splitlines()] == [
        "done ",
        "to do",
    ]
    assert Counter.heard == len(SIZES)
    draftbench(*job, "rerun=true")
    write_set(tmp_path / "data", [np.full(size, 0.2) for size in SIZES], TEXTS)
    draftbench(*job)
    monkeypatch.setattr("bench.runner.identity.hardware", lambda _: "another")
    draftbench(*job)
    assert len(stored_runs()) == Counter.heard / len(SIZES) == 4


@pytest.mark.slow
def test_repeats_give_a_median(draftbench, job):
    draftbench(*job, "repeats=3")
    ((run, rows),) = stored_runs()
    assert_whole(run, rows)
    assert run.time_s == sorted(run.repeat_time_s)[1]


@pytest.mark.slow
def test_unreadable_clips_count_as_deletions(draftbench, job, tmp_path):
    for at in (0, 5):
        (tmp_path / f"data/{at}.wav").write_text("no audio")
    assert draftbench(*job).status == 0
    ((run, rows),) = stored_runs()
    assert (run.failed_rows, run.deletions, run.words) == (2, 4, 24)  # a letter and a number in each reference
    assert rows[5].failure and "0.wav" in " ".join(run.notes)
    scored = json.loads(draftbench("score", "results", "--json").out)[0]
    assert (scored["wer"], scored["rtfx"]) == (run.wer, pytest.approx(run.rtfx, abs=0.01))


@pytest.mark.slow
def test_running_out_of_memory_halves_the_batch(draftbench, job, monkeypatch):
    monkeypatch.setattr(Counter, "most", 1)
    assert draftbench(*job).status == 0
    ((run, rows),) = stored_runs()
    assert_whole(run, rows)
    assert "Memory ran out, and the batch was cut to 1." in run.notes
    monkeypatch.setattr(Counter, "most", 0)
    assert "out of memory with one clip" in draftbench(*job, "rerun=true").err


@pytest.mark.slow
def test_a_failed_job_is_recorded_and_the_sweep_goes_on(draftbench, job):
    result = draftbench("-m", *job, "decoding.num_beams=13,1")
    assert (result.status, len(stored_runs())) == (1, 1)
    (failure,) = Path("results").rglob("failure.json")
    assert "unlucky" in result.err and "unlucky" in failure.read_text()
    assert "hf_abc" not in result.err + failure.read_text()


@pytest.mark.slow
def test_a_full_disk_loses_one_window(draftbench, job, monkeypatch):
    def fill(descriptor):
        if Counter.heard > 6:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill)
        assert "No space left" in draftbench(*job).err
    assert stored_runs() == []
    assert "resuming after 6 of 12" in draftbench(*job).err
    assert_whole(*stored_runs()[0])
    assert not list(Path("results").rglob("failure.json"))
    assert sorted(path.suffix for path in Path("results/runs").glob("granite*/*")) == ["", ".json", ".jsonl"]


@pytest.mark.slow
def test_ctrl_c(draftbench, job, monkeypatch):
    monkeypatch.setenv("GENTLY", "1")
    monkeypatch.setattr(os, "kill", signal.default_int_handler)
    Path(f"kill-at-{SIZES[7]}").touch()
    assert (draftbench(*job).status, stored_runs()) == (130, [])
    assert draftbench("--dry-run", *job).out.startswith("begun")
    assert draftbench(*job).status == 0
    assert_whole(*stored_runs()[0])


@pytest.mark.slow
def test_kills_lose_nothing(job, tmp_path):
    for size in random.Random(0).sample(SIZES, 2):
        (tmp_path / f"kill-at-{size}").touch()
    for _ in range(2):
        assert started(tmp_path, *job).wait() == -signal.SIGKILL
        assert stored_runs(tmp_path / "results") == []
    for process in [started(tmp_path, *job) for _ in range(2)]:  # and two at once make one run
        finished(process)
    (stored,) = stored_runs(tmp_path / "results")
    assert_whole(*stored)


@pytest.mark.slow
def test_two_workers_give_the_rows_of_one_even_after_a_kill(job, tmp_path):
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    (tmp_path / f"kill-at-{SIZES[-1]}").touch()
    killed = started(tmp_path, *job, python=torchrun)
    killed.communicate(timeout=300)
    assert killed.returncode and stored_runs(tmp_path / "results") == []
    assert "resuming after" in finished(started(tmp_path, *job, python=torchrun))
    ((run, rows),) = stored_runs(tmp_path / "results")
    assert_whole(run, rows)
    assert run.workers == 2 and run.rtfx < run.total_rtfx <= 2 * run.rtfx + 1e-3


@pytest.mark.slow
def test_submitit_runs_each_distinct_job_and_reports_once(job, tmp_path):
    pytest.importorskip("submitit")
    (tmp_path / "own/experiment").mkdir(parents=True)
    (tmp_path / "own/experiment/far.yaml").write_text(
        "# @package _global_\ndefaults:\n  - override /hydra/launcher: submitit_local\n"
        "hydra:\n  sweeper:\n    params:\n      batch_size: 1,2\n"
    )
    output = finished(started(tmp_path, "--config-dir=own", "experiment=far", *job, "decoding.ctc_threshold=1,2"))
    assert "Launching 2 jobs" in output and output.count("index.html") == 1
    runs = stored_runs(tmp_path / "results")
    assert len(runs) == 2
    for stored in runs:
        assert_whole(*stored)


@given(st.lists(st.none() | st.floats(1, 40), max_size=40), st.integers(1, 5), st.integers(1, 4))
def test_shards_cover_all_rows_are_balanced_and_part_no_batch(durations_s, count, together):
    shards = [Workers(rank, count).shard(range(len(durations_s)), durations_s, together) for rank in range(count)]
    assert sorted(index for shard in shards for index in shard) == list(range(len(durations_s)))
    loads_s = [sum(durations_s[index] or 1 for index in shard) for shard in shards]
    assert max(loads_s) - min(loads_s) <= 40 * together + 1e-9
    assert all(index - index % together in shard for shard in shards for index in shard)


@pytest.mark.slow
def test_a_run_and_a_dry_run_give_the_account_of_the_rows(draftbench, job, tmp_path):
    rewrite_references(tmp_path, {3: ""})
    (tmp_path / "data/5.wav").write_text("no audio")
    assert "12 rows found = 11 scored + 1 dropped" in draftbench("--dry-run", *job).out
    assert not Path("results").exists()
    assert "12 rows found = 10 scored + 1 dropped + 1 failed" in draftbench(*job).err
    ((run, _),) = stored_runs()
    assert [run.account[key] for key in ("found", "scored", "dropped", "failed")] == [12, 10, 1, 1]


@pytest.mark.slow
def test_asking_for_a_stored_run_is_noted_but_a_dry_run_is_not(draftbench, job):
    times = []
    for flags in ([], ["--dry-run"], []):
        draftbench(*flags, *job)
        times.append(datetime.fromisoformat(next(Path("results/runs").glob("*/asked")).read_text().strip()))
    assert times[0] == times[1] < times[2]


@pytest.mark.slow
def test_an_outside_family_keeps_its_method_and_its_routes(draftbench, job):
    assert draftbench(*job, "model.family=tests.families.Guesser", "decoding=guess").status == 0
    ((run, _),) = stored_runs()
    assert (run.config["decoding"]["method"], run.routes) == ("guess", {"ar": 6, "hunch": 6})
    assert "stored earlier" in draftbench(*shlex.split(run.command)[1:]).err


@pytest.mark.slow
def test_a_suite_goes_on_without_a_missing_set(draftbench, job, tmp_path):
    line = ["-m", *job[:-1], "dataset.path=data/set.jsonl,./later/set.jsonl"]
    assert draftbench(*line).status == 2  # outside a suite it is more likely a slip
    line.append("suite=shortform_2026_03")
    assert "fails  " in draftbench("--dry-run", *line).out
    result = draftbench(*line)
    assert (result.status, len(stored_runs())) == (1, 1) and "FAILED" in result.err
    assert "later/set.jsonl" in next(Path("results").rglob("failure.json")).read_text()
    write_set(tmp_path / "later", [np.full(900, 0.1)], "n900")
    assert draftbench(*line).status == 0
    assert not list(Path("results").rglob("failure.json"))


@pytest.mark.slow
def test_references_that_are_not_english_need_a_named_language(draftbench, job, tmp_path):
    rewrite_references(tmp_path, dict.fromkeys(range(12), "यह एक वाक्य"))
    refused = draftbench(*job)
    assert (refused.status, Counter.loads) == (2, 0) and "dataset.language=" in refused.err
    for language in ("hi", "auto", "en"):
        assert draftbench(*job, f"dataset.language={language}").status == 0
    assert [run.signature.language for run, _ in stored_runs()] == ["hi", "auto", "en"]
    assert "stored earlier" in draftbench(*shlex.split(stored_runs()[-1][0].command)[1:]).err


@pytest.mark.slow
def test_no_credential_reaches_a_file_or_a_message(draftbench, job, tmp_path):
    address = "http://me:PASSWORD@127.0.0.1:9/b.wav?Signature=SECRET"
    with (tmp_path / "data/set.jsonl").open("a") as manifest:
        print(json.dumps({"audio_filepath": f"missing/{address}", "id": "last", "text": "words"}), file=manifest)
    results = [
        draftbench(*job),
        draftbench("--cfg", f"model.options.server={address}"),
        draftbench(*job, f"model.family={address}"),
        draftbench(*job, f"model.options.server={address}", "hydra/launcher=submitit_local"),
    ]
    assert results[0].status == 0 and "holds a credential" in results[-1].err
    written = [path.read_text() for path in Path("results").rglob("*") if path.is_file()]
    assert not re.search("PASSWORD|SECRET", "".join([*written, *(one.out + one.err for one in results)]))


def test_fetching_reads_every_row_and_loads_no_model(draftbench, job, monkeypatch):
    fetched, read, clips = [], [], Selection.clips
    monkeypatch.setattr(Source, "fetch", lambda source, *files: fetched.extend(files))
    monkeypatch.setattr(Selection, "clips", lambda rows: (read.append(clip) or clip for clip in clips(rows)))
    assert draftbench("--fetch", *job, "device=cuda:7").status == 0
    assert "config.json" in fetched and (len(read), Counter.loads) == (len(SIZES), 0)
    assert not Path("results").exists()
