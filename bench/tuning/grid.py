"""The grid of thresholds: its axes, each point's figures, and the choice among them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, product

import numpy as np

from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.records import ROUTES, Route, Row
from bench.scoring.pareto import pareto_front
from bench.scoring.wer import error_rate
from bench.tuning.cost import CostModel
from bench.tuning.outcomes import ACCEPT_ALL, GATE_OPEN, GATE_SHUT, REJECT_ALL, Cell, Outcomes

PUBLISHED_CTC = (0.0, 0.7, 3.0)
PUBLISHED_CONFIDENCE = (0.1, 0.2, 0.4)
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
        """As keys of `decoding`."""
        return {"ctc_threshold": self.ctc_threshold, "confidence_threshold": self.confidence_threshold}


@dataclass
class Share:
    """Some rows of one data set's trace."""

    label: str
    outcomes: Outcomes
    cost: CostModel
    rows: np.ndarray  # a mask

    def __post_init__(self) -> None:
        trace = self.outcomes.trace
        self.words = np.array([row.ref_words or 0 for row in trace.rows])
        self.audio_s = sum(row.duration or 0 for row in trace.rows)


@dataclass
class Choice:
    """The chosen point, the target in words, and whether the point meets it or is merely the nearest."""

    point: Point
    target: str
    met: bool


def readable_rows(rows: Sequence[Row]) -> np.ndarray:
    """A mask of the rows to choose on. Lost audio adds errors to every setting, which loosens a relative target.

    A session that lacks a chunk is left out whole, unless that leaves too little to tune on.
    """
    units = [at if row.parent_id is None else row.parent_id for at, row in enumerate(rows)]
    whole = set(units) - {unit for unit, row in zip(units, rows, strict=True) if row.failure}
    kept = whole if len(whole) >= 2 else {unit for unit, row in zip(units, rows, strict=True) if not row.failure}
    return np.array([unit in kept for unit in units])


def split_rows(rows: Sequence[Row], seed: int, audio_keys: Sequence[str] | None = None) -> np.ndarray:
    """A mask of rows with about half the words.

    Sessions stay whole, and so do speakers if there are enough. Other rows with the same audio stay together.
    """
    first_with: dict[object, int] = {}
    alone = [f"row {first_with.setdefault(key, at)}" for at, key in enumerate(audio_keys or range(len(rows)))]
    units = [row.group or own for row, own in zip(rows, alone, strict=True)]
    if len(set(units)) < LEAST_GROUPS_TO_SPLIT:
        units = [row.parent_id or own for row, own in zip(rows, alone, strict=True)]
    words = dict.fromkeys(units, 0)
    for unit, row in zip(units, rows, strict=True):
        words[unit] += row.ref_words or 1
    if len(words) < 2:
        raise UserError("tuning needs at least two readable rows or sessions, or tune.validation_split")
    sides = {}
    totals = [0, 0]
    for unit in sorted(words, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest()):
        sides[unit] = totals[1] < totals[0]  # to the lighter side, so that two long recordings are parted
        totals[sides[unit]] += words[unit]
    return np.array([not sides[unit] for unit in units])


def axes(outcomes: Sequence[Outcomes], tune: TuneConfig) -> tuple[list[float], list[float]]:
    """The gate's thresholds and the verifier's, ascending: the user's, or else drawn from the observed scores."""
    ctc = tune.ctc_thresholds
    if not ctc:
        ctc = [GATE_SHUT, *PUBLISHED_CTC, GATE_OPEN, *_quantiles([one.entropies for one in outcomes])]
    confidence = tune.confidence_thresholds
    if not confidence:
        confidence = [ACCEPT_ALL, *PUBLISHED_CONFIDENCE, REJECT_ALL]
        confidence += _quantiles([one.confidences() for one in outcomes])
    return sorted(set(ctc)), sorted(set(confidence))


def _quantiles(scores: list[np.ndarray]) -> list[float]:
    values = np.concatenate(scores)
    return [float(f"{value:.3g}") for value in np.quantile(values, QUANTILES)] if len(values) else []


@dataclass
class Grid:
    """`held_out` are rows of the sets that the user named; `tuning` their other rows, or their validation splits."""

    tuning: list[Share]
    held_out: list[Share]
    mean: Callable[[list[float]], float]  # of the sets' WERs

    def points(self, ctc_thresholds: list[float], confidence_thresholds: list[float]) -> list[Point]:
        """The figures of every pair of these thresholds."""
        pairs = list(product(ctc_thresholds, confidence_thresholds))
        for share in (*self.held_out, *self.tuning):
            share.outcomes.score_recordings(pairs)
        return [self.point(ctc, confidence) for ctc, confidence in pairs]

    def point(self, ctc_threshold: float, confidence_threshold: float) -> Point:
        """The figures of one pair."""
        cells: dict[Outcomes, Cell] = {}
        times_s: dict[Outcomes, float] = {}
        for share in (*self.held_out, *self.tuning):
            if share.outcomes not in cells:
                cell = cells[share.outcomes] = share.outcomes.cell(ctc_threshold, confidence_threshold)
                times_s[share.outcomes] = share.cost.time_s(cell, verifies=confidence_threshold <= 1)

        def wer(shares: list[Share], all_rows: bool = False) -> float:
            wers = []
            for share in shares:
                rows = share.rows | all_rows
                wers.append(error_rate(cells[share.outcomes].errors @ rows, share.words @ rows))
            return self.mean(wers)

        def rtfx(shares: list[Share]) -> float:
            return round(sum(share.audio_s for share in shares) / sum(times_s[share.outcomes] for share in shares), 2)

        routes = np.concatenate([cells[share.outcomes].routes for share in self.held_out])
        decoded_rows = np.count_nonzero(routes >= 0)

        def percent(route: Route) -> float:
            return round(100 * int(np.count_nonzero(routes == ROUTES.index(route))) / int(decoded_rows), 2)

        return Point(
            ctc_threshold=ctc_threshold,
            confidence_threshold=confidence_threshold,
            wer=wer(self.held_out, all_rows=True),
            wer_tuning=wer(self.tuning),
            wer_held_out=wer(self.held_out),
            rtfx_estimated=rtfx(self.held_out),
            rtfx_measured=None,
            wer_measured=None,
            gate=percent(Route.gate),
            verify=percent(Route.verify),
            fallback=percent(Route.fallback),
            rtfx_tuning=rtfx(self.tuning),
        )


def choose(points: list[Point], ar: Point, tune: TuneConfig, metric: str = "WER") -> Choice:
    """The best point for the target, judged on the tuning data alone."""
    if tune.min_rtfx is not None:
        fast = [point for point in points if point.rtfx_tuning >= tune.min_rtfx]
        return Choice(
            point=min(fast, key=_accuracy) if fast else min(points, key=_speed),
            target=f"the most accurate setting above an estimated RTFx of {tune.min_rtfx:g}",
            met=bool(fast),
        )
    accurate = [point for point in points if tune.allows(point.wer_tuning, ar.wer_tuning)]
    return Choice(
        point=min(accurate, key=_speed) if accurate else min(points, key=_accuracy),
        target=f"the fastest setting within {tune.wer_rise:g}% of AR's {metric}",
        met=bool(accurate),
    )


def front(points: list[Point]) -> list[Point]:
    """Those that no other beats in both speed and accuracy on the tuning data, fastest first."""
    distinct = {(point.wer_tuning, point.rtfx_tuning): point for point in sorted(points, key=_speed, reverse=True)}
    wers, speeds = zip(*distinct, strict=True)
    return sorted(compress(distinct.values(), pareto_front(wers, speeds)), key=_speed)


# Among equals, the strictest thresholds are the safest on other data.
def _speed(point: Point) -> tuple[float, ...]:
    return -point.rtfx_tuning, point.wer_tuning, point.ctc_threshold, -point.confidence_threshold


def _accuracy(point: Point) -> tuple[float, ...]:
    return point.wer_tuning, *_speed(point)
