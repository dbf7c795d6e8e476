"""A grid whose speed is a p95 of latency, and the choice under a limit on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bench.config.run import ScenarioConfig
from bench.records import PERCENTILES, Run
from bench.report.latency_tables import milliseconds
from bench.runner.scenarios import planned_arrivals
from bench.runner.sweep import Sweep
from bench.scoring.latency import is_overloaded, rows_needed
from bench.tuning.choice import Choice, most_accurate
from bench.tuning.confirming import Confirmation
from bench.tuning.grid import Grid, Point, Share
from bench.tuning.lone_times import LoneTimes, lone_times
from bench.tuning.outcomes import Outcomes
from bench.tuning.queueing import Engine, Requests
from bench.tuning.tracing import Traced

MOST_SIMULATED = 2000  # arrivals, for each setting and data set


@dataclass
class LatencyPoint(Point):
    """A line of grid.csv, with the latency of the slowest data set. Its RTFx is still an estimate for offline runs."""

    fastest: ClassVar[str] = "the lowest p95 of latency"
    speed_titles: ClassVar[tuple[str, str]] = ("p95 ms est.", "Measured")

    p50_estimated_s: float
    p95_estimated_s: float
    p95_tuning_s: float  # estimated on the tuning data, for the choice
    overloaded_estimated: bool  # on the tuning data
    p50_measured_s: float | None = None
    p95_measured_s: float | None = None
    overloaded_measured: bool | None = None

    @property
    def speed(self) -> float:
        return 1 / self.p95_tuning_s

    @property
    def speed_texts(self) -> tuple[str, str]:
        measured = "-" if self.p95_measured_s is None else milliseconds(self.p95_measured_s)
        return (
            "overload" if self.overloaded_estimated else milliseconds(self.p95_estimated_s),
            "overload" if self.overloaded_measured else measured,
        )

    def measure_speed(self, runs: Sequence[Run]) -> None:
        self.p50_measured_s = max((run.latency_s or {})["p50"] or math.inf for run in runs)
        self.p95_measured_s = max((run.latency_s or {})["p95"] or math.inf for run in runs)
        self.overloaded_measured = any(run.overloaded for run in runs)


@dataclass(frozen=True)
class _Estimate:
    p50_s: float
    p95_s: float
    overloaded: bool


class LatencyModel:
    """The latencies of one trace's rows under any thresholds."""

    def __init__(self, share: Share, lone: LoneTimes, scenario: ScenarioConfig) -> None:
        self.lone = lone
        self._outcomes = share.outcomes
        trace = share.outcomes.trace
        self._request_of = np.unique(share.outcomes.rows, return_inverse=True)[1]  # of each clip
        self.requests = int(self._request_of.max()) + 1
        batched_s = sum(trace.stage_s.values()) - trace.stage_s.get("search", 0.0)
        self._engine = Engine(
            most_in_flight=trace.batch_size,
            step_s=lone.step_s,
            token_s=min(lone.step_s, share.cost.search_rates.token_s),
            added_share=min(1.0, batched_s / lone.verify_s.sum()),
        )
        self._planned_s = planned_arrivals(self.requests, scenario) if scenario.rate else None

    def estimate(self, ctc_threshold: float, confidence_threshold: float) -> _Estimate:
        """For a run of the trace's rows with these thresholds."""
        requests = self._requests(ctc_threshold, confidence_threshold)
        overloaded = False
        if self._planned_s is None:
            latencies_s = self._engine.lone_latencies_s(requests)
        else:
            order = np.argsort(self._planned_s)[:MOST_SIMULATED]
            arrivals_s = self._planned_s[order]
            latencies_s = self._engine.queued_latencies_s(requests[order], arrivals_s)
            overloaded = is_overloaded(arrivals_s, arrivals_s + latencies_s)
        p50_s, p95_s = np.quantile(latencies_s, [PERCENTILES["p50"], PERCENTILES["p95"]]).round(6).tolist()
        return _Estimate(p50_s, p95_s, overloaded)

    def _requests(self, ctc_threshold: float, confidence_threshold: float) -> Requests:
        lone = self.lone
        cell = self._outcomes.cell(ctc_threshold, confidence_threshold)
        draft_s = lone.gate_s
        if confidence_threshold <= 1:
            prefill_s = lone.verify_s - lone.gate_s
        elif ctc_threshold < 0:
            draft_s = np.zeros_like(draft_s)
            prefill_s = lone.ar_s
        else:  # a model's own head drafts from the encoder pass that AR needs too
            prefill_s = lone.ar_s if self._outcomes.decoding.drafter else np.maximum(lone.ar_s - lone.gate_s, 0)
        return Requests(
            draft_s=np.bincount(self._request_of, draft_s),
            prefill_s=np.bincount(self._request_of, prefill_s * cell.unsure),
            steps=np.bincount(self._request_of, cell.steps).astype(int),
        )


@dataclass
class LatencyGrid(Grid):
    """A grid of `LatencyPoint`s."""

    models: dict[Outcomes, LatencyModel] = field(default_factory=dict)

    @classmethod
    def of(cls, grid: Grid, traced: Sequence[Traced], sweep: Sweep) -> "LatencyGrid":
        """The grid over these traces, once a few clips of each are timed."""
        shares = {id(share.outcomes.trace): share for share in (*grid.held_out, *grid.tuning)}
        models = {}
        for one in traced:
            share = shares[id(one.trace)]
            models[share.outcomes] = LatencyModel(share, lone_times(one, sweep), one.job.config.scenario)
        return cls(tuning=grid.tuning, held_out=grid.held_out, mean=grid.mean, models=models)

    @property
    def notes(self) -> list[str]:
        notes = []
        if any(model.lone.contended for model in self.models.values()):
            notes.append(
                "Other work slowed the timing, so the estimates of latency are too high: rerun=true repeats it."
            )
        if min(model.requests for model in self.models.values()) < rows_needed("p95"):
            notes.append(f"A p95 needs {rows_needed('p95')} rows. With fewer, it tells only of these rows' slowest.")
        return notes

    def point(self, ctc_threshold: float, confidence_threshold: float) -> LatencyPoint:
        found = {of_set: model.estimate(ctc_threshold, confidence_threshold) for of_set, model in self.models.items()}
        held_out = [found[share.outcomes] for share in self.held_out]
        tuning = [found[share.outcomes] for share in self.tuning]
        return LatencyPoint(
            **vars(super().point(ctc_threshold, confidence_threshold)),
            p50_estimated_s=max(estimate.p50_s for estimate in held_out),
            p95_estimated_s=max(estimate.p95_s for estimate in held_out),
            p95_tuning_s=max(estimate.p95_s for estimate in tuning),
            overloaded_estimated=any(estimate.overloaded for estimate in tuning),
        )


def choose_under_p95(
    points: Sequence[Point], ar: Point, limit_s: float, attempts: int, run: Callable[[list[Point]], Confirmation]
) -> tuple[Choice, Confirmation]:
    """The most accurate point whose estimate keeps the limit, and whose real run does too.

    After a run that misses, the estimates are scaled by its error, and a faster point is tried.
    """
    untried = [point for point in points if isinstance(point, LatencyPoint)]
    target = f"the most accurate setting with a p95 under {limit_s:g} s"
    confirmed = run([ar]) if attempts else Confirmation()
    scale = 1.0
    while True:
        fast = [one for one in untried if scale * one.p95_tuning_s <= limit_s and not one.overloaded_estimated]
        choice = most_accurate(fast, untried, target)
        point = choice.point
        assert isinstance(point, LatencyPoint)
        if not attempts:
            return choice, confirmed
        if point is not ar:
            confirmed.extend(run([point]))
        attempts -= 1
        measured_s = point.p95_measured_s or math.inf
        choice.met = measured_s <= limit_s and not point.overloaded_measured
        untried = [one for one in untried if one.speed > point.speed]
        if choice.met or not attempts or not untried:
            return choice, confirmed
        scale = max(scale, measured_s / point.p95_estimated_s)
