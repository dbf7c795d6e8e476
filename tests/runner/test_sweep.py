"""The runner, through the command line, on a family that takes no time."""

import errno
import json
import os
import random
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.data.corpus import Selection
from bench.runner.workers import Workers
from tests.clips import stored_runs, write_set
from tests.families import COUNTER, Counter

SIZES = [1600 + 10 * at for at in range(12)]  # three clips to a window
TEXTS = [f"n{size}" for size in SIZES]
ROOT = Path(__file__).parents[2]


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    for count in ("loads", "heard"):
        monkeypatch.setattr(Counter, count, 0)
    manifest = write_set(tmp_path / "data", [np.full(size, 0.1) for size in SIZES], TEXTS)
    return [*COUNTER, f"dataset.path={manifest}"]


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


def assert_whole(run, rows):
    assert [row.pred_text for row in rows] == TEXTS
    assert (run.wer, run.audio_s) == (0, pytest.approx(sum(SIZES) / 16_000))
    assert run.stage_s["generate"] == len(SIZES)  # no clip's time is counted twice
    assert sum(row.time for row in rows) == pytest.approx(run.time_s) == sum(run.stage_s.values())
    assert run.rtfx == pytest.approx(run.audio_s / run.time_s, abs=1e-4)


def test_a_sweep_loads_model_and_audio_once_and_runs_ar_once(draftbench, job, monkeypatch):
    reads, clips = [], Selection.clips
    monkeypatch.setattr(Selection, "clips", lambda *arguments: reads.append(1) or clips(*arguments))
    assert draftbench("-m", *job, "decoding.ctc_threshold=0.5,1,2", "batch_size=1,2").status == 0
    assert (Counter.loads, len(reads), Counter.heard) == (1, 1, 2 * len(SIZES))
    assert [run.batch_size for run, _ in stored_runs()] == [1, 2]
    for stored in stored_runs():
        assert_whole(*stored)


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
    for name in ("hardware", "_code_digest"):
        monkeypatch.setattr(f"bench.runner.identity.{name}", lambda _: "another")
        draftbench(*job)
    assert len(stored_runs()) == Counter.heard / len(SIZES) == 5


def test_repeats_give_a_median(draftbench, job):
    draftbench(*job, "repeats=3")
    ((run, rows),) = stored_runs()
    assert_whole(run, rows)
    assert run.time_s == sorted(run.repeat_time_s)[1]


def test_unreadable_clips_count_as_deletions(draftbench, job, tmp_path):
    for at in (0, 5):
        (tmp_path / f"data/{at}.wav").write_text("no audio")
    assert draftbench(*job).status == 0
    ((run, rows),) = stored_runs()
    assert (run.failed_rows, run.deletions, run.words) == (2, 4, 24)  # a letter and a number in each reference
    assert rows[5].failure and "0.wav" in " ".join(run.notes)
    scored = json.loads(draftbench("score", "results", "--json").out)[0]
    assert (scored["wer"], scored["rtfx"]) == (run.wer, pytest.approx(run.rtfx, abs=0.01))


def test_running_out_of_memory_halves_the_batch(draftbench, job, monkeypatch):
    monkeypatch.setattr(Counter, "most", 1)
    assert draftbench(*job).status == 0
    ((run, rows),) = stored_runs()
    assert_whole(run, rows)
    assert "Memory ran out, and the batch was cut to 1." in run.notes
    monkeypatch.setattr(Counter, "most", 0)
    assert "out of memory with one clip" in draftbench(*job, "rerun=true").err


def test_a_failed_job_is_recorded_and_the_sweep_goes_on(draftbench, job):
    result = draftbench("-m", *job, "decoding.num_beams=13,1")
    assert (result.status, len(stored_runs())) == (1, 1)
    (failure,) = Path("results").rglob("failure.json")
    assert "unlucky" in result.err and "unlucky" in failure.read_text()
    assert "hf_abc" not in result.err + failure.read_text()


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


def test_ctrl_c(draftbench, job, monkeypatch):
    monkeypatch.setenv("GENTLY", "1")
    monkeypatch.setattr(os, "kill", signal.default_int_handler)
    Path(f"kill-at-{SIZES[7]}").touch()
    assert (draftbench(*job).status, stored_runs()) == (130, [])
    assert draftbench("--dry-run", *job).out.startswith("begun")
    assert draftbench(*job).status == 0
    assert_whole(*stored_runs()[0])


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


def test_submitit_runs_each_distinct_job_and_reports_once(job, tmp_path):
    pytest.importorskip("submitit")
    swept = "batch_size=1,2", "decoding.ctc_threshold=1,2", "hydra/launcher=submitit_local"
    output = finished(started(tmp_path, "-m", *job, *swept))
    assert "Launching 2 jobs" in output and output.count("index.html") == 1
    runs = stored_runs(tmp_path / "results")
    assert len(runs) == 2
    for stored in runs:
        assert_whole(*stored)


@given(st.lists(st.none() | st.floats(1, 40), max_size=40), st.integers(1, 5))
def test_shards_cover_all_rows_and_are_balanced(durations_s, count):
    shards = [Workers(rank, count).shard(range(len(durations_s)), durations_s) for rank in range(count)]
    assert sorted(index for shard in shards for index in shard) == list(range(len(durations_s)))
    loads_s = [sum(durations_s[index] or 1 for index in shard) for shard in shards]
    assert max(loads_s) - min(loads_s) <= 40
