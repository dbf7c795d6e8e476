"""The regression check on latency: the same clips, arriving in the same way, on both sides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.analysis.verdicts import ASSUMED_SPREAD, Verdict
from bench.records import PERCENTILES, Latency, Row, Run
from bench.scoring.latency import counted_s, route_latencies, row_latency, row_load
from bench.scoring.statistics import ALPHA

RESAMPLES = 500


@dataclass(frozen=True)
class Side:
    """The latencies of a baseline or a candidate."""

    latency: Latency
    routes: dict[str, Latency]
    overloaded: bool


@dataclass(frozen=True)
class Shift:
    """How one percentile moved. The figures are None if it falls on requests that failed."""

    change_percent: float | None
    interval: tuple[float, float] | None  # 95%, of the change
    verdict: Verdict


@dataclass
class LatencyChange:
    """Both sides, and a shift for each percentile that can be judged."""

    baseline: Side
    candidate: Side
    shifts: dict[str, Shift] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """Becoming overloaded is a regression, and so is a rise in any percentile."""
        if self.baseline.overloaded != self.candidate.overloaded:
            return Verdict.regressed if self.candidate.overloaded else Verdict.improved
        verdicts = {shift.verdict for shift in self.shifts.values()}
        return next((one for one in (Verdict.regressed, Verdict.improved) if one in verdicts), Verdict.fine)


def arrive_alike(before: Sequence[Row], after: Sequence[Row]) -> bool:
    """Whether two manifests are of one scenario and one rate, as far as their rows tell."""
    waited = [any(row.latency_s is not None for row in rows) for rows in (before, after)]
    last_s = [max(row.arrival_s or 0 for row in rows) for rows in (before, after)]
    return waited[0] == waited[1] and math.isclose(*last_s, rel_tol=0.05)


def latency_change(
    before: Sequence[Row], after: Sequence[Row], runs: Sequence[Run | None], tolerance_percent: float
) -> LatencyChange | None:
    """The rows are of the same clips in the same order. `runs` has each side's record, if any. None if offline."""
    old = _side(before)
    new = _side(after)
    if old is None or new is None:
        return None
    change = LatencyChange(old, new)
    if old.overloaded or new.overloaded:
        return change
    intervals = _ratio_intervals(before, after)
    for name in PERCENTILES:
        was_s = old.latency.estimate_s(name)
        now_s = new.latency.percentiles_s[name]
        if not was_s or name in new.latency.too_few_rows:
            continue
        if not now_s:
            change.shifts[name] = Shift(None, None, Verdict.regressed if now_s is None else Verdict.fine)
            continue
        old_least_s, old_most_s = _spread_s(was_s, runs[0], name)
        new_least_s, new_most_s = _spread_s(now_s, runs[1], name)
        low, high = intervals.get(name, (0, math.inf))
        allowed = 1 + tolerance_percent / 100
        verdict = Verdict.fine
        if low > 1 and new_least_s > allowed * old_most_s:
            verdict = Verdict.regressed
        elif high < 1 and old_least_s > allowed * new_most_s:
            verdict = Verdict.improved
        interval = (_percent(low), _percent(high)) if high < math.inf else None
        change.shifts[name] = Shift(_percent(now_s / was_s), interval, verdict)
    return change


def _side(rows: Sequence[Row]) -> Side | None:
    load = row_load(rows)
    overloaded = bool(load and load.overloaded)
    latency = row_latency(rows, overloaded)
    return Side(latency, route_latencies(rows, overloaded), overloaded) if latency else None


def _spread_s(latency_s: float, run: Run | None, name: str) -> tuple[float, float]:
    """The machine's noise, which no interval over one run's rows shows: that of the repeats, or else assumed."""
    repeats_s = [repeat[name] or math.inf for repeat in run.repeat_latency_s] if run else []
    if len(repeats_s) > 1:
        return min(repeats_s), max(repeats_s)
    return latency_s * (1 - ASSUMED_SPREAD), latency_s * (1 + ASSUMED_SPREAD)


def _ratio_intervals(before: Sequence[Row], after: Sequence[Row]) -> dict[str, tuple[float, float]]:
    """A paired bootstrap. Requests that shared a queue are drawn together, in blocks of consecutive arrivals."""
    both = [pair for pair in zip(before, after, strict=True) if all(row.latency_s for row in pair)]
    if not both:
        return {}
    both.sort(key=lambda pair: pair[0].arrival_s or 0)
    latencies_s = np.array([list(map(counted_s, pair)) for pair in both])
    count = len(both)
    block = 1 if both[0][0].arrival_s is None else math.isqrt(count)
    generator = np.random.default_rng(0)
    ratios = np.empty((RESAMPLES, len(PERCENTILES)))
    for resample in ratios:
        starts = generator.integers(count, size=-(-count // block))
        drawn = (starts[:, None] + np.arange(block)).ravel()[:count] % count
        was_s, now_s = np.quantile(latencies_s[drawn], list(PERCENTILES.values()), axis=0, method="nearest").T
        resample[:] = np.divide(now_s, was_s, out=np.ones_like(now_s), where=now_s != was_s)  # both may be infinite
    bounds = np.quantile(ratios, [ALPHA / 2, 1 - ALPHA / 2], axis=0, method="nearest").T.tolist()
    return {name: (low, high) for name, (low, high) in zip(PERCENTILES, bounds, strict=True)}


def _percent(ratio: float) -> float:
    return round(100 * (ratio - 1), 1) + 0.0  # adding 0.0 clears -0.0
