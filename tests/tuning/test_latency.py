"""Tuning for latency, on a fake clock by which each of the miniature's passes has a fixed price."""

import json
from pathlib import Path

import numpy as np
import pytest

from bench.engine.passes import Passes
from bench.systems.granite.packed import PackedTarget
from bench.tuning.confirming import Confirmation
from bench.tuning.latency import LatencyPoint, choose_under_p95
from bench.tuning.queueing import Engine, Requests
from tests.clips import stored_runs
from tests.fake_time import FakeTime

TUNE = "tune", "model=granite-mini", "dtype=float32", "dataset=demo_noisy", "max_eval_samples=6", "batch_size=1"
GRID = "tune.ctc_thresholds=[-1,1.3,99]", "tune.confidence_thresholds=[0,0.9,2]"


@pytest.fixture
def priced(monkeypatch):
    def charge(owner, name, time_s):
        work = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: FakeTime.sleep(time_s) or work(*given))

    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    FakeTime.install(monkeypatch)
    charge(PackedTarget, "_start", 0.1)
    charge(PackedTarget, "requests", 0.05)
    charge(Passes, "step", 0.02)


def latest_tuning():
    path = max(Path("results/tune").glob("*/tune.json"), key=lambda path: path.stat().st_mtime_ns)
    return json.loads(path.read_text()), path.parent


@pytest.mark.slow
def test_estimates_are_what_real_runs_measure(draftbench, priced):
    result = draftbench(
        *TUNE, *GRID, "scenario=single", "tune.max_wer_rise=1000", "tune.confidence=0", "tune.confirm=1"
    )
    assert result.status == 0 and "p95 ms est." in result.out and "A p95 needs 72 rows" in result.out
    tuning, _ = latest_tuning()
    assert tuning["chosen"]["p95_measured_s"] == pytest.approx(0.1, abs=1e-3)
    assert tuning["chosen"]["rtfx_measured"] is None
    for point in (tuning["ar"], tuning["chosen"]):
        assert point["p95_estimated_s"] == pytest.approx(point["p95_measured_s"], rel=0.01)

    limit_s = 0.9 * tuning["ar"]["p95_measured_s"]
    assert draftbench(*TUNE, *GRID, "scenario=server", "scenario.rate=2", f"tune.max_p95_s={limit_s}").status == 0
    tuning, folder = latest_tuning()
    assert tuning["chosen"]["p95_measured_s"] <= tuning["max_p95_s"] == limit_s < tuning["ar"]["p95_measured_s"]
    for point in (tuning["ar"], tuning["chosen"]):
        assert point["p95_estimated_s"] == pytest.approx(point["p95_measured_s"], rel=0.01)
    assert len(list(Path("results/traces").glob("*.json"))) == 1
    assert "stored earlier" in draftbench(folder / "best.yaml", "max_eval_samples=6", *TUNE[2::3]).err
    assert not any(run.offline for run, _ in stored_runs())


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("tune.max_p95_s=1", "needs scenario=single"),
        ("tune.max_p95_s=0 scenario=single", "above 0"),
        ("tune.min_rtfx=1 scenario=single", "measures no RTFx"),
        ("tune.max_p95_s=1 tune.max_wer_rise=1 scenario=single", "one target"),
        ("scenario.rate=1", "needs scenario=server"),
    ],
)
def test_a_target_must_suit_the_scenario(draftbench, settings, problem):
    result = draftbench(*TUNE, *settings.split())
    assert result.status == 2 and problem in result.err


@pytest.mark.parametrize(
    ("error", "attempts", "tried", "met"),
    [
        (1, 4, [8, 4], True),
        (1.9, 4, [8, 4, 2], True),
        (1.9, 1, [8, 4], False),
        (9, 4, [8, 4, 1], False),
        (9, 0, [], True),
    ],
)
def test_a_choice_that_misses_in_its_run_gives_way(error, attempts, tried, met):
    def run(points):
        ran.extend(point.p95_tuning_s for point in points)
        for point in points:
            point.p95_measured_s = error * point.p95_estimated_s
        return Confirmation()

    ran = []
    points = [
        LatencyPoint(0, 0, 0, 10 - p95_s, 0, 1, None, None, 0, 0, 0, 1, p95_s, p95_s, p95_s, False)
        for p95_s in (8, 4, 3, 2, 1)
    ]
    choice, _ = choose_under_p95(points, points[0], limit_s=4, attempts=attempts, run=run)
    assert (ran, choice.met, choice.point.p95_tuning_s) == (tried, met, (tried or [4])[-1])


def test_the_simulation_lets_newcomers_join_a_search():
    engine = Engine(most_in_flight=2, step_s=1, token_s=0.5, added_share=1)
    requests = Requests(draft_s=np.array([1, 1, 1]), prefill_s=np.array([2, 0, 2]), steps=np.array([6, 0, 1]))
    assert list(engine.lone_latencies_s(requests)) == [9, 1, 4]
    # The second is gated after the first's first step. The third then shares a step of 1.5 s with the first.
    assert list(engine.queued_latencies_s(requests, np.array([0, 3.5, 5]))) == [13.5, 1.5, 4.5]
