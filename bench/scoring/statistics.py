"""Intervals and paired tests for a WER, from a seeded bootstrap over speakers, sessions or rows.

The bootstrap gives the standard error and Student's t the multiplier. Percentiles of the resamples would be
far too narrow for the handful of speakers or calls that many test sets have. With no seed, the
standard error is the closed form that the bootstrap approaches, which takes a fraction of the time.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

ALPHA = 0.05
RESAMPLES = 2000
MANY_UNITS = 1000  # from here on, a paired test's resamples would only add noise to the closed form
_DRAWS_AT_ONCE = 1 << 20

Groups = Sequence[Hashable | None] | np.ndarray | None


@dataclass(frozen=True)
class Difference:
    """The outcome of a paired test."""

    difference: float  # in WER points; positive if worse than the baseline
    interval: tuple[float, float]
    p_value: float  # two-sided

    @property
    def significant(self) -> bool:
        """Whether the difference is statistically significant at the 5% level."""
        return self.p_value < ALPHA


def wer_interval(
    errors: ArrayLike, words: ArrayLike, groups: Groups = None, seed: int | None = 0
) -> tuple[float, float]:
    """The 95% interval, in percent. `groups` has each row's speaker or session, or None for a row alone."""
    errors = np.asarray(errors, float)
    words = np.asarray(words, float)
    if not words.any():
        return 0.0, 100.0
    rate = errors.sum() / words.sum()
    ceiling = max(1.0, 2 * rate)
    if not rate:  # no resample would hold an error: the exact binomial bound
        return _percent(0, 1 - (ALPHA / 2) ** (1 / words.sum()))
    units = _units(errors, words, groups)
    if len(units) < 2:
        return _percent(0, ceiling)
    # Rows that all have one rate show no spread, which leaves the noise of counting their errors.
    error = math.sqrt(errors.sum()) / words.sum() if _uniform(units) else _standard_error(units, seed)
    # On a log scale, since error rates are positive and skewed.
    factor = math.exp(min(_critical_t(_freedom(units)) * error / rate, 50))
    return _percent(rate / factor, min(rate * factor, ceiling))


def paired_difference(
    errors: ArrayLike, baseline_errors: ArrayLike, words: ArrayLike, groups: Groups = None, seed: int | None = 0
) -> Difference:
    """A system's WER less a baseline's on the same rows, with its 95% interval and a paired test."""
    extra = np.asarray(errors, float) - np.asarray(baseline_errors, float)
    words = np.asarray(words, float)
    if not extra.any() or not words.any():
        return Difference(0.0, (0.0, 0.0), 1.0)
    rate = extra.sum() / words.sum()
    points = _percent(rate, rate)[0]
    units = _units(extra, words, groups)
    if len(units) < 2:
        return Difference(points, _percent(min(rate, 0) - 1, max(rate, 0) + 1), 1.0)
    if _uniform(units):  # no spread to measure: a sign test
        p_value = 0.5 ** (len(units) - 1)
        return Difference(points, _percent(*sorted([rate, rate if p_value < ALPHA else -rate])), p_value)
    # Units on which the systems agree say nothing about the size of a disagreement.
    freedom = min(_freedom(units), max(1.0, int(np.count_nonzero(units[:, 0])) - 1.0))
    error = _standard_error(units, seed if len(units) < MANY_UNITS else None)
    margin = _critical_t(freedom) * error
    p_value = _p_value(abs(rate) / error, freedom)
    return Difference(points, _percent(rate - margin, rate + margin), p_value)


def _percent(low: float, high: float) -> tuple[float, float]:
    return round(100 * float(low), 2) + 0.0, round(100 * float(high), 2) + 0.0  # adding 0.0 clears -0.0


def _units(errors: np.ndarray, words: np.ndarray, groups: Groups) -> np.ndarray:
    """[units, 2]: errors and words of what is resampled. That is rows, if the groups show no spread."""
    rows = np.column_stack([errors, words])
    if groups is not None:
        numbers: dict[Hashable, int] = {}
        members = [row if name is None else numbers.setdefault(name, row) for row, name in enumerate(groups)]
        totals = np.column_stack([np.bincount(members, errors), np.bincount(members, words)])
        if not _uniform(totals):
            rows = totals
    return rows[rows.any(axis=1)]


def _uniform(units: np.ndarray) -> bool:
    errors, words = units.T
    return np.array_equal(errors * words.sum(), words * errors.sum())


def _standard_error(units: np.ndarray, seed: int | None) -> float:
    spread = _linearized_spread(units) if seed is None else _resampled_spread(units, seed)
    return spread * math.sqrt(1 + 1 / _freedom(units))


def _linearized_spread(units: np.ndarray) -> float:
    errors, words = units.T
    return float(np.linalg.norm(errors - words * errors.sum() / words.sum()) / words.sum())


def _resampled_spread(units: np.ndarray, seed: int) -> float:
    # Drawing how often each distinct (errors, words) occurs is the same bootstrap, and far cheaper.
    distinct, repeats = np.unique(units[:, 0] + 1j * units[:, 1], return_counts=True)
    generator = np.random.default_rng(seed % 2**64)
    at_once = max(1, _DRAWS_AT_ONCE // len(distinct))
    rates = []
    for done in range(0, RESAMPLES, at_once):
        drawn = generator.multinomial(len(units), repeats / len(units), min(at_once, RESAMPLES - done))
        errors = (drawn * distinct.real).sum(axis=1)
        words = (drawn * distinct.imag).sum(axis=1)
        rates.append(errors[words > 0] / words[words > 0])
    return float(np.concatenate(rates).std())


def _freedom(units: np.ndarray) -> float:
    """Degrees of freedom. Units of unequal size count as fewer (Kish's effective sample size)."""
    words = units[:, 1]
    return max(1.0, float(words.sum() ** 2 / (words**2).sum()) - 1)


def _critical_t(freedom: float) -> float:
    from scipy.special import stdtrit  # imported late, so that `--help` need not wait for it

    return float(stdtrit(freedom, 1 - ALPHA / 2))


def _p_value(t: float, freedom: float) -> float:
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -t))
