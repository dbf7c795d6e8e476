"""The grid of thresholds: its axes, each point's figures, and the choice among them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, product

import numpy as np

from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.records import ROUTES, Row
from bench.scoring.pareto import pareto_front
from bench.scoring.wer import error_rate
from bench.tuning.cost import CostModel
from bench.tuning.outcomes import ACCEPT_ALL, GATE_OPEN, GATE_SHUT, REJECT_ALL, Outcomes

PUBLISHED_CTC, PUBLISHED_CONFIDENCE = (0.0, 0.7, 3.0), (0.1, 0.2, 0.4)
QUANTILES = np.linspace(0, 1, 17)[1:-1]
LEAST_GROUPS_TO_SPLIT = 10  # with fewer speakers, the halves would differ by who speaks


@dataclass
class Point:
    """A line of grid.csv."""

    ctc_threshold: float
    confidence_threshold: float
    wer: float
    wer_tuning: float
    wer_held_out: float
    rtfx_estimated: float
    rtfx_measured: float | None
    wer_measured: float | None
    gate: float  # percent of rows
    verify: float
    fallback: float
    rtfx_tuning: float  # estimated on the tuning data, for the choice

    @property
    def thresholds(self) -> dict[str, float]:
        return {"ctc_threshold": self.ctc_threshold, "confidence_threshold": self.confidence_threshold}


@dataclass
class Share:
    """Some rows of one data set's trace."""

    label: str
    outcomes: Outcomes
    rows: np.ndarray  # a mask

    def __post_init__(self) -> None:
        trace = self.outcomes.trace
        self.words = np.array([row.ref_words or 0 for row in trace.rows])
        self.audio_s = sum(row.duration or 0 for row in trace.rows)
        self.cost = CostModel(trace)


def split_rows(rows: Sequence[Row], seed: int) -> np.ndarray:
    """A mask of rows with about half the words. Sessions stay whole, and so do speakers if there are enough."""
    units = [row.group or f"row {at}" for at, row in enumerate(rows)]
    if len(set(units)) < LEAST_GROUPS_TO_SPLIT:
        units = [row.parent_id or f"row {at}" for at, row in enumerate(rows)]
    words = dict.fromkeys(units, 0)
    for unit, row in zip(units, rows, strict=True):
        words[unit] += row.ref_words or 1
    if len(words) < 2:
        raise UserError("tuning needs at least two rows or sessions, or tune.validation_split")
    sides, totals = {}, [0, 0]
    for unit in sorted(words, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest()):
        sides[unit] = totals[1] < totals[0]  # to the lighter side, so that two long recordings are parted
        totals[sides[unit]] += words[unit]
    return np.array([not sides[unit] for unit in units])


def axes(outcomes: Sequence[Outcomes], tune: TuneConfig) -> tuple[list[float], list[float]]:
    def drawn(values: np.ndarray, fixed: tuple[float, ...]) -> list[float]:
        return [*fixed, *(float(f"{value:.3g}") for value in (np.quantile(values, QUANTILES) if len(values) else ()))]

    entropies = np.concatenate([one.entropies for one in outcomes])
    confidences = np.concatenate([one.confidences() for one in outcomes])
    ctc = tune.ctc_thresholds or drawn(entropies, (GATE_SHUT, *PUBLISHED_CTC, GATE_OPEN))
    confidence = tune.confidence_thresholds or drawn(confidences, (ACCEPT_ALL, *PUBLISHED_CONFIDENCE, REJECT_ALL))
    return sorted(set(ctc)), sorted(set(confidence))


@dataclass
class Grid:
    """`held_out` are rows of the sets that the user named; `tuning` their other rows, or their validation splits."""

    tuning: list[Share]
    held_out: list[Share]
    mean: Callable[[list[float]], float]  # of the sets' WERs

    def points(self, ctc_thresholds: list[float], confidence_thresholds: list[float]) -> list[Point]:
        pairs = list(product(ctc_thresholds, confidence_thresholds))
        for share in (*self.held_out, *self.tuning):
            share.outcomes.score_recordings(pairs)
        return [self.point(*pair) for pair in pairs]

    def point(self, ctc_threshold: float, confidence_threshold: float) -> Point:
        cells, times_s = {}, {}
        for share in (*self.held_out, *self.tuning):
            if (key := share.outcomes) not in cells:
                cells[key] = key.cell(ctc_threshold, confidence_threshold)
                times_s[key] = share.cost.time_s(cells[key], verifies=confidence_threshold <= 1)

        def wer(shares: list[Share], whole: bool = False) -> float:
            counted = [(cells[s.outcomes].errors, s.words, s.rows | whole) for s in shares]
            return self.mean([error_rate(errors @ rows, words @ rows) for errors, words, rows in counted])

        def rtfx(shares: list[Share]) -> float:
            return round(sum(share.audio_s for share in shares) / sum(times_s[share.outcomes] for share in shares), 2)

        routes = sum(
            np.bincount(cells[share.outcomes].routes + 1, minlength=len(ROUTES) + 1)[1:] for share in self.held_out
        )
        gate, verify, fallback = np.round(100 * routes / np.sum(routes), 2)[:3].tolist()
        wers = wer(self.held_out, whole=True), wer(self.tuning), wer(self.held_out)
        return Point(
            ctc_threshold,
            confidence_threshold,
            *wers,
            rtfx(self.held_out),
            None,
            None,
            gate,
            verify,
            fallback,
            rtfx(self.tuning),
        )


def choose(points: list[Point], ar: Point, tune: TuneConfig) -> tuple[Point, str, bool]:
    """From the tuning data alone: the point, the target in words, and whether the point meets it."""
    if tune.min_rtfx is not None:
        target = f"the most accurate setting above an estimated RTFx of {tune.min_rtfx:g}"
        fast = [point for point in points if point.rtfx_tuning >= tune.min_rtfx]
        return min(fast, key=_accuracy) if fast else min(points, key=_speed), target, bool(fast)
    target = f"the fastest setting within {tune.wer_rise:g}% of AR's WER"
    accurate = [point for point in points if tune.allows(point.wer_tuning, ar.wer_tuning)]
    return min(accurate, key=_speed) if accurate else min(points, key=_accuracy), target, bool(accurate)


def front(points: list[Point]) -> list[Point]:
    """Those that no other beats in both speed and accuracy on the tuning data, fastest first."""
    distinct = {(point.wer_tuning, point.rtfx_tuning): point for point in sorted(points, key=_speed, reverse=True)}
    return sorted(compress(distinct.values(), pareto_front(*zip(*distinct, strict=True))), key=_speed)


# Among equals, the strictest thresholds are the safest on other data.
def _speed(point: Point) -> tuple[float, ...]:
    return -point.rtfx_tuning, point.wer_tuning, point.ctc_threshold, -point.confidence_threshold


def _accuracy(point: Point) -> tuple[float, ...]:
    return point.wer_tuning, *_speed(point)
