"""Clips that arrive one by one, on a fake clock."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from bench.config.run import ScenarioConfig
from bench.runner.scenarios import planned_arrivals
from tests.clips import stored_runs
from tests.fake_time import SLOW, FakeTime, Slow
from tests.families import Counter
from tests.runner.counted_set import SIZES, TEXTS, assert_adds_up

SERVICE_S = [size / 1600 for size in SIZES]


@pytest.fixture
def job(job, monkeypatch):
    FakeTime.install(monkeypatch)
    return [*SLOW, job[-1]]


def queued_latencies_s(rows):
    """Of one server that takes one request at a time."""
    free_s = 0.0
    latencies_s = {}
    for at in np.argsort([row.arrival_s for row in rows]):
        free_s = max(free_s, rows[at].arrival_s) + SERVICE_S[at]
        latencies_s[at] = free_s - rows[at].arrival_s
    return [latencies_s[at] for at in range(len(rows))]


@pytest.mark.slow
def test_single_gives_each_row_its_own_time(draftbench, job):
    result = draftbench(*job, "scenario=single")
    ((run, rows),) = stored_runs()
    assert [row.pred_text for row in rows] == TEXTS
    assert [row.latency_s for row in rows] == pytest.approx(SERVICE_S) == [row.time for row in rows]
    assert_adds_up(run, rows)
    stored = json.loads(next(Path("results").rglob("run.json")).read_text())
    assert stored["latency_s"] == pytest.approx({f"p{at}": np.percentile(SERVICE_S, at) for at in (50, 95, 99)})
    assert run.route_latency["gate"].percentiles_s["p50"] == pytest.approx(np.median(SERVICE_S[::2]))
    assert "latency: p50 1.03 s, too few rows for p95, p99" in result.err and "RTFx" not in result.err
    assert (run.batch_size, run.overloaded, run.offline) == (1, False, False)


@pytest.mark.parametrize(("rate", "overloaded"), [(0.2, False), (5, True)])
@pytest.mark.slow
def test_a_server_counts_from_the_planned_arrival(draftbench, job, rate, overloaded):
    result = draftbench(*job, "scenario=server", f"scenario.rate={rate}", "batch_size=1")
    ((run, rows),) = stored_runs()
    assert [row.pred_text for row in rows] == TEXTS
    assert [row.latency_s for row in rows] == pytest.approx(queued_latencies_s(rows))
    assert run.time_s == pytest.approx(sum(SERVICE_S))  # the clock rests while nothing is in flight
    assert run.overloaded == overloaded == ("OVERLOADED" in result.err) == any("Overloaded" in one for one in run.notes)
    assert (run.busy_share > 0.99) == overloaded


@pytest.mark.slow
def test_whatever_has_queued_shares_a_batch(draftbench, job):
    assert draftbench(*job, "scenario=server", "scenario.rate=1000").status == 0
    ((_, rows),) = stored_runs()
    assert len({round(row.arrival_s + row.latency_s, 4) for row in rows}) == 2  # the first clip, then all others


@pytest.mark.slow
def test_each_scenario_is_decoded_once_and_apart(draftbench, job):
    sweep = "-m", *job, "scenario=offline,single,server", "scenario.rate=1,2"
    assert draftbench(*sweep).status == 0
    runs = [run for run, _ in stored_runs()]
    assert len({run.decode for run in runs}) == len(runs) == Counter.heard / len(SIZES) == 4
    assert [row.latency_s for row in stored_runs()[0][1]] == [None] * len(SIZES)
    for run in runs:
        assert "stored earlier" in draftbench(*shlex.split(run.command)[1:]).err
    assert draftbench(*sweep, "scenario.arrival_seed=1").status == 0
    assert Counter.heard == 6 * len(SIZES)


@pytest.mark.parametrize(
    ("scenario", "heard"), [(["scenario=single"], 1), (["scenario=server", "scenario.rate=5"], 12)]
)
@pytest.mark.slow
def test_a_queue_is_never_pieced_together_from_two_runs(draftbench, job, scenario, heard):
    Path("data/3.wav").rename("away.wav")
    assert draftbench(*job, *scenario, "batch_size=1").status == 0
    ((run, rows),) = stored_runs()
    assert (rows[3].latency_s, run.latency.rows) == (None, 11)
    Path("away.wav").rename("data/3.wav")
    Counter.heard = 0
    assert draftbench(*job, *scenario, "batch_size=1").status == 0
    _, rows = stored_runs()[-1]
    assert Counter.heard == heard
    assert [row.latency_s for row in rows] == pytest.approx(SERVICE_S if heard == 1 else queued_latencies_s(rows))


@pytest.mark.slow
def test_an_interrupted_server_run_begins_again(draftbench, job, monkeypatch):
    def transcribe(self, waves, config, clock):
        if Counter.heard == 8:
            raise RuntimeError("interrupted")
        return whole(self, waves, config, clock)

    whole = Slow.transcribe
    command = *job, "scenario=server", "scenario.rate=5", "batch_size=1"
    monkeypatch.setattr(Slow, "transcribe", transcribe)
    assert draftbench(*command).status == 1
    monkeypatch.setattr(Slow, "transcribe", whole)
    assert draftbench(*command).status == 0
    ((_, rows),) = stored_runs()
    assert [row.latency_s for row in rows] == pytest.approx(queued_latencies_s(rows))


@pytest.mark.slow
def test_repeats_keep_their_percentiles(draftbench, job):
    assert draftbench(*job, "scenario=single", "repeats=3").status == 0
    ((run, _),) = stored_runs()
    assert run.repeat_latency_s == [pytest.approx(run.latency_s)] * 3


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("scenario=server", "needs scenario.rate"),
        ("scenario.rate=2", "needs scenario=server"),
        ("scenario=server scenario.rate=0", "at least 0.001"),
        ("scenario=server scenario.rate=nan", "at least 0.001"),
        ("scenario=burst", "offline, server, single"),
        ("scenario=single engine=transformers batch_size=8 model.family=null", "takes batch_size=1"),
    ],
)
def test_a_scenario_that_cannot_be_right_is_refused(draftbench, job, settings, problem):
    result = draftbench(*job, *settings.split())
    assert result.status == 2 and problem in result.err


@pytest.mark.slow
def test_more_audio_than_a_server_run_holds_is_refused(draftbench, job, monkeypatch):
    for module in ("scenarios", "decode"):
        monkeypatch.setattr(f"bench.runner.{module}.MOST_SERVER_HOURS", 1 / 3600)
    result = draftbench(*job, "scenario=server", "scenario.rate=1")
    assert result.status and "set max_eval_samples" in result.err and not Counter.heard


def test_arrivals_are_poisson_in_a_random_order():
    planned_s = planned_arrivals(4000, ScenarioConfig(rate=8, arrival_seed=0))
    gaps_s = np.diff(np.sort(planned_s))
    assert (planned_s.min(), gaps_s.mean()) == (0, pytest.approx(1 / 8))
    assert np.quantile(gaps_s, [0.1, 0.5, 0.9]) * 8 == pytest.approx(-np.log([0.9, 0.5, 0.1]), rel=0.1)
    assert abs(np.corrcoef(planned_s, np.arange(4000))[0, 1]) < 0.05
    assert planned_arrivals(4000, ScenarioConfig(rate=4, arrival_seed=0)) == pytest.approx(2 * planned_s)
    assert [len(planned_arrivals(count, ScenarioConfig(rate=1))) for count in (0, 1, 2)] == [0, 1, 2]
