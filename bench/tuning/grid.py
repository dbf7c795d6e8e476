"""The grid of thresholds: its axes, the halves of its rows, and each point's figures."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from typing import ClassVar

import numpy as np

from bench.analysis.settings import Kind
from bench.config.run import DEFAULT_GATE, DEFAULT_VERIFIER
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.records import ROUTES, Route, Row, Run
from bench.report.cells import rate
from bench.scoring.wer import error_rate
from bench.tuning.cost import CostModel
from bench.tuning.margin import Sample, data_needed, typical_change
from bench.tuning.outcomes import ACCEPT_ALL, GATE_SHUT, REJECT_ALL, Cell, Outcomes

PUBLISHED_CTC = (0.0, 0.7, 3.0)
PUBLISHED_CONFIDENCE = (0.1, 0.2, 0.4)
GATE_OPEN = 99.0  # unless a score is higher
STEPS = 16  # the default thresholds part the scores into so many equal shares
DIGITS = range(3, 7)  # of a default threshold
LEAST_GROUPS_TO_SPLIT = 10  # with fewer speakers, the halves would differ by who speaks
LARGE_WER = 1e6  # a mean of it loses nothing by rounding

Mean = Callable[[list[float]], float]  # of the sets' WERs


@dataclass
class Point:
    """A line of grid.csv."""

    fastest: ClassVar[str] = "the fastest setting"
    speed_titles: ClassVar[tuple[str, str]] = ("RTFx est.", "Measured")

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
    def speed(self) -> float:
        """What the choice goes by; higher is faster."""
        return self.rtfx_tuning

    @property
    def speed_texts(self) -> tuple[str, str]:
        """The cells under `speed_titles`."""
        return rate(self.rtfx_estimated), rate(self.rtfx_measured) if self.rtfx_measured else "-"

    def measure_speed(self, runs: Sequence[Run]) -> None:
        """Take in its real runs, one for each data set."""
        self.rtfx_measured = round(sum(run.audio_s for run in runs) / sum(run.time_s for run in runs), 2)

    @property
    def thresholds(self) -> dict[str, float]:
        """As keys of `decoding`."""
        return {"ctc_threshold": self.ctc_threshold, "confidence_threshold": self.confidence_threshold}

    @property
    def name(self) -> str:
        """Such as `0.7/0.2`, `Gate only 0.7` or `AR`."""
        gates = self.ctc_threshold >= 0
        verifies = self.confidence_threshold <= 1
        if gates and verifies:
            return f"{self.ctc_threshold:g}/{self.confidence_threshold:g}"
        if gates:
            return f"{Kind.gate_only} {self.ctc_threshold:g}"
        return f"{Kind.verifier_only} {self.confidence_threshold:g}" if verifies else Kind.ar.value


@dataclass
class Share:
    """Some rows of one data set's trace."""

    label: str
    outcomes: Outcomes
    cost: CostModel
    rows: np.ndarray  # a mask
    units: np.ndarray  # of each row: its speaker, session or audio, as `units_of` names it

    def __post_init__(self) -> None:
        trace = self.outcomes.trace
        self.words = np.array([row.ref_words or 0 for row in trace.rows])
        self.audio_s = sum(row.duration or 0 for row in trace.rows)

    @classmethod
    def of(cls, label: str, outcomes: Outcomes, cost: CostModel, audio_keys: Sequence[str] | None = None) -> "Share":
        """All of the trace's readable rows."""
        rows = outcomes.trace.rows
        readable = readable_rows(rows)
        units = np.full(len(rows), "", object)
        keys = list(compress(audio_keys, readable)) if audio_keys else None
        units[readable] = units_of(list(compress(rows, readable)), keys)
        return cls(label=label, outcomes=outcomes, cost=cost, rows=readable, units=units)

    def time_s(self, cell: Cell, ctc_threshold: float, confidence_threshold: float) -> float:
        """The estimate for all of the trace's rows, given the cell of these thresholds."""
        return self.cost.time_s(cell, gates=ctc_threshold >= 0, verifies=confidence_threshold <= 1)

    def sample(self, point: Point, weight: float) -> Sample:
        """These rows' errors at the point and with AR, by unit."""
        return Sample(
            errors=self._by_unit(self.outcomes.cell(point.ctc_threshold, point.confidence_threshold).errors),
            ar_errors=self._by_unit(self.outcomes.cell(GATE_SHUT, REJECT_ALL).errors),
            words=self._by_unit(self.words),
            change=typical_change(self.outcomes.added_errors[self.rows]),
            weight=weight,
        )

    def _by_unit(self, counts: np.ndarray) -> np.ndarray:
        return np.bincount(self._unit_numbers, counts[self.rows])

    @cached_property
    def _unit_numbers(self) -> np.ndarray:
        return np.unique(self.units[self.rows], return_inverse=True)[1]


def scored_units(rows: Sequence[Row]) -> list[int | str]:
    """What each row is scored as part of: its session, or else itself, by its position."""
    return [at if row.parent_id is None else row.parent_id for at, row in enumerate(rows)]


def readable_rows(rows: Sequence[Row]) -> np.ndarray:
    """A mask of the rows to choose on. Lost audio adds errors to every setting, which loosens a relative target.

    A session that lacks a chunk is left out whole, unless that leaves too little to tune on.
    """
    units = scored_units(rows)
    whole = set(units) - {unit for unit, row in zip(units, rows, strict=True) if row.failure}
    kept = whole if len(whole) >= 2 else {unit for unit, row in zip(units, rows, strict=True) if not row.failure}
    return np.array([unit in kept for unit in units])


def units_of(rows: Sequence[Row], audio_keys: Sequence[str] | None = None) -> list[str]:
    """For each row, a name that it shares with the rows that are not independent of it.

    That is its speaker if there are enough, or else its session, or else its audio.
    """
    first_with: dict[object, int] = {}
    alone = [f"row {first_with.setdefault(key, at)}" for at, key in enumerate(audio_keys or range(len(rows)))]
    units = [row.group or own for row, own in zip(rows, alone, strict=True)]
    if len(set(units)) < LEAST_GROUPS_TO_SPLIT:
        units = [row.parent_id or own for row, own in zip(rows, alone, strict=True)]
    return units


def split_rows(units: Sequence[str], row_words: Sequence[int], seed: int) -> np.ndarray:
    """A mask of rows with about half the words. Each unit stays whole."""
    words = dict.fromkeys(units, 0)
    for unit, count in zip(units, row_words, strict=True):
        words[unit] += count or 1
    if len(words) < 2:
        raise UserError("tuning needs at least two readable rows or sessions, or tune.validation_split")
    sides = {}
    totals = [0, 0]
    for unit in sorted(words, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest()):
        sides[unit] = totals[1] < totals[0]  # to the lighter side, so that two long recordings are parted
        totals[sides[unit]] += words[unit]
    return np.array([not sides[unit] for unit in units])


def axes(outcomes: Sequence[Outcomes], tune: TuneConfig, steps: int = STEPS) -> tuple[list[float], list[float]]:
    """The gate's thresholds and the verifier's, ascending: the user's, or else drawn from the rules' own scores."""
    decoding = outcomes[0].decoding
    ctc = tune.ctc_thresholds
    if not ctc:
        scores = np.concatenate([one.gate_scores for one in outcomes])
        gate_open = float(math.ceil(np.nanmax(scores, initial=GATE_OPEN)))
        published = PUBLISHED_CTC if decoding.gate == DEFAULT_GATE else ()
        ctc = [GATE_SHUT, gate_open, *published, *_quantiles(scores, steps)]
    confidence = tune.confidence_thresholds
    if not confidence:
        scores = np.concatenate([one.verifier_scores for one in outcomes])
        published = PUBLISHED_CONFIDENCE if decoding.verifier == DEFAULT_VERIFIER else ()
        confidence = [ACCEPT_ALL, REJECT_ALL, *published, *_quantiles(scores, steps)]
    return sorted(set(ctc)), sorted(set(confidence))


def _quantiles(scores: np.ndarray, steps: int) -> set[float]:
    """Each with the fewest digits that tell it from the others, since a rule's scores may crowd together."""
    scores = scores[~np.isnan(scores)]
    exact = set(np.quantile(scores, np.arange(1, steps) / steps).tolist()) if len(scores) else set()

    def short(value: float) -> float:
        for digits in DIGITS:
            text = f"{value:.{digits}g}"
            if not any(f"{other:.{digits}g}" == text for other in exact - {value}):
                break
        return float(text)

    return set(map(short, exact))


def plain_mean(wers: list[float]) -> float:
    """To two places, as a WER is."""
    return round(sum(wers) / len(wers), 2)


@dataclass
class Grid:
    """`held_out` are rows of the sets that the user named; `tuning` their other rows, or their validation splits."""

    tuning: list[Share]
    held_out: list[Share]
    mean: Mean

    @property
    def notes(self) -> list[str]:
        """What a reader of its estimates must know."""
        return []

    @classmethod
    def halved(cls, shares: list[Share], mean: Mean, seed: int) -> "Grid":
        """Tuned on a seeded half of each set's rows."""
        grid = cls(tuning=[], held_out=[], mean=mean)
        for share in shares:
            held = np.zeros_like(share.rows)
            held[share.rows] = split_rows(share.units[share.rows].tolist(), share.words[share.rows].tolist(), seed)
            grid.held_out.append(replace(share, rows=held))
            grid.tuning.append(replace(share, rows=share.rows & ~held))
        return grid

    def data_needed(self, point: Point, tune: TuneConfig) -> float:
        """How many times the tuning rows it would take to show that the point keeps the target on new data."""
        weights = [self.mean(wers) / LARGE_WER for wers in (LARGE_WER * np.eye(len(self.tuning))).tolist()]
        samples = [share.sample(point, weight) for share, weight in zip(self.tuning, weights, strict=True)]
        return data_needed(samples, tune.wer_rise, tune.confidence)

    def points(self, ctc_thresholds: list[float], confidence_thresholds: list[float]) -> list[Point]:
        """The figures of every pair of these thresholds."""
        pairs = list(product(ctc_thresholds, confidence_thresholds))
        for share in (*self.held_out, *self.tuning):
            share.outcomes.score_recordings(pairs)
        return [self.point(ctc, confidence) for ctc, confidence in pairs]

    def ar_among(self, points: list[Point]) -> Point:
        """The point with both checks off, which is plain AR. It is computed if the user's grid lacks it."""
        found = (point for point in points if point.name == Kind.ar)
        return next(found, None) or self.point(GATE_SHUT, REJECT_ALL)

    def point(self, ctc_threshold: float, confidence_threshold: float) -> Point:
        """The figures of one pair."""
        cells: dict[Outcomes, Cell] = {}
        times_s: dict[Outcomes, float] = {}
        for share in (*self.held_out, *self.tuning):
            if share.outcomes not in cells:
                cell = cells[share.outcomes] = share.outcomes.cell(ctc_threshold, confidence_threshold)
                times_s[share.outcomes] = share.time_s(cell, ctc_threshold, confidence_threshold)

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
