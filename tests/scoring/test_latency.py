"""Percentiles, their intervals and the sign of overload, on simulated queues."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.records import PERCENTILES, Row
from bench.scoring.latency import is_overloaded, row_latency, rows_needed, summarize


def queue(rows, load, seed):
    """The arrivals and answers of one server whose requests take a second on average."""
    generator = np.random.default_rng(seed)
    gaps_s = generator.exponential(size=rows)
    arrivals_s = np.cumsum(gaps_s / gaps_s.mean() / load)
    service_s = generator.gamma(4, 1 / 4, rows)
    done_s = np.cumsum(service_s)
    return arrivals_s, done_s + np.maximum.accumulate(arrivals_s - done_s + service_s)


def covers(interval_s, true_s):
    low_s, high_s = interval_s
    return (low_s or 0) <= true_s <= (high_s or math.inf)


@pytest.mark.parametrize(("name", "needed"), [("p50", 6), ("p95", 72), ("p99", 368)])
def test_a_percentile_needs_the_rows_that_bound_it(name, needed):
    few, enough = summarize(np.arange(1, needed)), summarize(np.arange(1, needed + 1))
    assert rows_needed(name) == needed
    assert (few.estimate_s(name), few.intervals_s[name][1]) == (None, None)
    assert enough.estimate_s(name) and enough.intervals_s[name][1] == needed


def test_the_medians_interval_is_the_sign_tests():
    assert summarize(np.arange(1, 101)).intervals_s["p50"] == [40, 61]


@given(st.lists(st.floats(0.001, 1000), min_size=1, max_size=200), st.booleans())
def test_percentiles_are_numpys_and_lie_in_their_intervals(latencies_s, queued):
    latency = summarize(latencies_s, queued)
    for name, share in PERCENTILES.items():
        assert latency.percentiles_s[name] == pytest.approx(np.quantile(latencies_s, share), abs=1e-6)
        assert covers(latency.intervals_s[name], latency.percentiles_s[name])


def test_intervals_hold_although_neighbours_share_a_queue():
    arrivals_s, answers_s = queue(400_000, 0.7, seed=0)
    true = summarize(answers_s - arrivals_s).percentiles_s
    samples = [np.subtract(*queue(1000, 0.7, seed)[::-1]) for seed in range(100)]
    for queued, holds in ((True, True), (False, False)):
        found = [summarize(sample, queued).intervals_s for sample in samples]
        for name in PERCENTILES:
            assert (np.mean([covers(one[name], true[name]) for one in found]) >= 0.9) == holds


def test_failing_never_lowers_a_percentile():
    rows = [Row("a", 1, 1, "", "", latency_s=1.0)] * 90 + [Row("b", 0, 0, "", "", latency_s=0.0, failure="503")] * 10
    assert row_latency(rows).percentiles_s == {"p50": 1.0, "p95": None, "p99": None}


@pytest.mark.parametrize(
    ("rows", "load", "least", "most"),
    [(50, 0.6, 0, 0.02), (1000, 0.85, 0, 0.02), (50, 1.6, 0.9, 1), (1000, 1.15, 0.9, 1)],
)
def test_overload_is_told_from_a_busy_queue(rows, load, least, most):
    assert least <= np.mean([is_overloaded(*queue(rows, load, seed)) for seed in range(200)]) <= most


def test_many_requests_in_flight_are_no_overload():
    arrivals_s, _ = queue(2000, 200, seed=0)
    assert not is_overloaded(arrivals_s, arrivals_s + 1)
