"""Percentiles of latency with their intervals, and whether a queue kept growing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bench.records import PERCENTILES, ROUTES, Latency, Row
from bench.scoring.statistics import ALPHA

LEAST_GROWTH = 1.5  # of the backlog, from the second quarter of the arrivals to the last; a steady rise gives 7/3


@dataclass(frozen=True)
class Load:
    """How a system coped with a run's arrivals."""

    answered_rate: float  # requests a second, from the first arrival to the last answer
    span_s: float  # between those two
    overloaded: bool


def rows_needed(percentile: str) -> int:
    """With fewer rows, even the slowest of them is no upper bound for the percentile at 95%."""
    return math.ceil(math.log(ALPHA / 2) / math.log(PERCENTILES[percentile]))


def counted_s(row: Row) -> float:
    """A request that failed counts as slower than all others, so that failing never lowers a percentile."""
    return math.inf if row.failure else row.latency_s or 0.0


def row_latency(rows: Sequence[Row], overloaded: bool = False) -> Latency | None:
    """Of the rows that have a latency; None if none has."""
    sent = sorted((row for row in rows if row.latency_s is not None), key=lambda row: row.arrival_s or 0)
    if not sent:
        return None
    latency = summarize(list(map(counted_s, sent)), queued=sent[0].arrival_s is not None)
    if overloaded:  # latency then grows with the run's length, and has no value that an interval could cover
        latency.intervals_s = {name: [None, None] for name in PERCENTILES}
    return latency


def route_latencies(rows: Sequence[Row], overloaded: bool = False) -> dict[str, Latency]:
    """For each route that the rows took: the built-in ones from the cheapest on, then a family's own."""
    taken = {str(row.route) for row in rows if row.route}
    routes = [route for route in dict.fromkeys([*ROUTES, *sorted(taken)]) if route in taken]
    found = {route: row_latency([row for row in rows if row.route == route], overloaded) for route in routes}
    return {route: latency for route, latency in found.items() if latency}


def summarize(latencies_s: ArrayLike, queued: bool = False) -> Latency:
    """With `queued`, the latencies are in their order of arrival, and neighbours may have shared a queue."""
    latencies_s = np.asarray(latencies_s, float)
    ordered_s = np.sort(latencies_s)
    rows = len(ordered_s)
    latency = Latency(rows=rows, percentiles_s={}, intervals_s={}, too_few_rows=[])
    for name, share in PERCENTILES.items():
        independent = rows / _correlation_time(latencies_s, share) if queued else rows
        low, high = _rank_bounds(rows, max(1, round(independent)), share)
        low = low and min(low, math.floor(share * (rows - 1)))  # the percentile itself may lie between two rows
        latency.percentiles_s[name] = _finite(percentile(ordered_s, share))
        latency.intervals_s[name] = [None if rank is None else _finite(ordered_s[rank]) for rank in (low, high)]
        if rows < rows_needed(name):
            latency.too_few_rows.append(name)
    return latency


def percentile(latencies_s: np.ndarray, share: float) -> float:
    """As NumPy and pandas interpolate it; infinite if it touches an infinite latency."""
    if np.isinf(np.quantile(latencies_s, share, method="higher")):
        return math.inf
    return float(np.quantile(np.nan_to_num(latencies_s), share))


def row_load(rows: Sequence[Row]) -> Load | None:
    """Of a server run's rows; None for any other's."""
    sent = [row for row in rows if row.arrival_s is not None and row.latency_s is not None]
    if not any(row.latency_s for row in sent):
        return None
    arrivals_s = np.array([row.arrival_s for row in sent], float)
    answers_s = arrivals_s + np.array([row.latency_s for row in sent], float)
    span_s = float(answers_s.max() - arrivals_s.min())
    answered = sum(not row.failure for row in sent)
    return Load(answered_rate=answered / span_s, span_s=span_s, overloaded=is_overloaded(arrivals_s, answers_s))


def is_overloaded(arrivals_s: np.ndarray, answers_s: np.ndarray) -> bool:
    """Whether the backlog never cleared in the run's second half, and grew by more than chance explains."""
    count = len(arrivals_s)
    if count < 4:
        return False
    backlog = np.arange(count) - np.searchsorted(np.sort(answers_s), np.sort(arrivals_s), side="right")
    _, early, _, late = (quarter.mean() for quarter in np.array_split(backlog, 4))
    chance = math.sqrt(count) / 2  # a queue at exactly its capacity wanders by about this much
    return bool(backlog[count // 2 :].min() > 0 and late > LEAST_GROWTH * early and late - early > chance)


def _finite(latency_s: float) -> float | None:
    return round(float(latency_s), 6) if math.isfinite(latency_s) else None


def _rank_bounds(rows: int, independent: int, share: float) -> tuple[int | None, int | None]:
    """The places among the sorted rows between which the percentile lies at 95%, whatever the distribution.

    Of `independent` draws, a binomial number falls below it. None for a side that no row bounds.
    """
    from scipy.special import bdtr  # imported late, so that `--help` need not wait for it

    at_most = bdtr(np.arange(independent + 1), independent, share)
    low = int(np.searchsorted(at_most, ALPHA / 2, side="right"))  # both count from 1
    high = int(np.searchsorted(at_most, 1 - ALPHA / 2)) + 1
    return (
        (low - 1) * rows // independent if low else None,
        -(-high * rows // independent) - 1 if high <= independent else None,
    )


def _correlation_time(latencies_s: np.ndarray, share: float) -> float:
    """How many neighbouring requests are worth one independent one.

    A run seldom shows enough long queues to judge its tail by, so the middle's correlation counts for it too.
    """
    thresholds_s = np.quantile(latencies_s, [0.5, share], method="lower")
    return max(_integrated_autocorrelation(latencies_s > threshold_s) for threshold_s in thresholds_s)


def _integrated_autocorrelation(series: np.ndarray) -> float:
    """Summed over pairs of lags, up to the first pair that is not positive (Geyer's initial sequence)."""
    centred = series - series.mean()
    if not centred.any():
        return 1.0
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * len(series))) ** 2)[: len(series) // 2 * 2]
    pairs = covariances.reshape(-1, 2).sum(axis=1) / covariances[0]
    return max(1.0, 2 * float(pairs[np.logical_and.accumulate(pairs > 0)].sum()) - 1)
