"""Whether a change in errors on fixed rows is a regression. docs/regressions.md gives the rules and their rates."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from bench.analysis.grouping import grouped
from bench.scoring.statistics import ALPHA, Difference, paired_difference

ASSUMED_SPREAD = 0.1  # either way, for the time of a run without repeats
LOST_OVER_REGAINED = 2  # how many times more text must be lost than is regained
HARM_OVER_GAIN = 10  # how many times the errors added must outnumber those removed, for a one-sided change
LARGE_FACTOR = 1.4  # of all errors
LARGE_SIGMAS = 3  # standard deviations of counting noise that a large rise must also clear
SPEAKER_FACTOR = 3  # of one speaker's errors
SPEAKER_SIGMAS = 4  # by which that factor must be passed


class Verdict(StrEnum):
    """The outcome for one metric, one pair of runs, or a whole comparison."""

    fine = "fine"
    improved = "improved"
    regressed = "regressed"
    incomparable = "cannot be compared"


class Reason(StrEnum):
    """The rule that found a change to be real."""

    significant = "significant"
    lost_text = "lost text"
    one_sided = "one-sided"
    large = "large"
    speaker = "one speaker"
    strict = "strict"


@dataclass(frozen=True)
class PairedErrors:
    """One metric's errors on each row that two runs share."""

    baseline: np.ndarray
    candidate: np.ndarray
    words: np.ndarray
    groups: Sequence[Hashable | None]  # each row's speaker or session, or None for a row alone
    lost: int = 0  # errors in text that the candidate lost, repeats or garbles
    regained: int = 0  # the same of the baseline
    word_size: float = 1  # characters to a word, where those are counted; a word's errors come together

    @property
    def changed(self) -> bool:
        """Whether any row has other errors."""
        return not np.array_equal(self.baseline, self.candidate)

    def reversed(self) -> "PairedErrors":
        """With the two runs in each other's place."""
        return replace(self, baseline=self.candidate, candidate=self.baseline, lost=self.regained, regained=self.lost)


@dataclass(frozen=True)
class Finding:
    """What the rules make of one metric."""

    verdict: Verdict
    reason: Reason | None
    test: Difference


def significance_level(metrics: Sequence[PairedErrors]) -> float:
    """The level for each test, so that all those of one comparison together have 5% (Bonferroni)."""
    return ALPHA / max(1, sum(errors.changed for errors in metrics))


def judge(errors: PairedErrors, tolerance: float, level: float = ALPHA, strict: bool = False) -> Finding:
    """`tolerance` is the change, in points, that is always fine. With `strict`, any greater rise is a regression."""
    test = paired_difference(errors.candidate, errors.baseline, errors.words, errors.groups)
    if test.difference > tolerance:
        reason = _reason_for_rise(errors, test, tolerance, level) or (Reason.strict if strict else None)
        return Finding(Verdict.regressed if reason else Verdict.fine, reason, test)
    if test.difference < -tolerance:
        reason = _reason_for_rise(errors.reversed(), test, tolerance, level)
        return Finding(Verdict.improved if reason else Verdict.fine, reason, test)
    return Finding(Verdict.fine, None, test)


def _reason_for_rise(errors: PairedErrors, test: Difference, tolerance: float, level: float) -> Reason | None:
    lost_points = 100 * (errors.lost - errors.regained) / errors.words.sum()
    if lost_points > tolerance and errors.lost > LOST_OVER_REGAINED * errors.regained:
        return Reason.lost_text
    if test.p_value < level:
        return Reason.significant
    # Harm to a few speakers is never significant among speakers, however great it is.
    if _is_one_sided(errors, level):
        return Reason.one_sided
    if _is_large(errors):
        return Reason.large
    if _failed_speakers(errors) > LOST_OVER_REGAINED * _failed_speakers(errors.reversed()):
        return Reason.speaker
    return None


def _is_one_sided(errors: PairedErrors, level: float) -> bool:
    """Equally good systems differ in both directions, so nearly all changes being for the worse is no chance."""
    changes = errors.candidate - errors.baseline
    harms = changes[changes > 0]
    gains = -changes[changes < 0]
    if harms.sum() < HARM_OVER_GAIN * gains.sum():
        return False
    rows = len(harms) + len(gains)
    sign_test_p = sum(math.comb(rows, better) for better in range(len(gains) + 1)) / 2**rows
    return sign_test_p < level / 10


def _is_large(errors: PairedErrors) -> bool:
    before = float(errors.baseline.sum())
    after = float(errors.candidate.sum())
    words = float(errors.words.sum())
    noise = math.sqrt(errors.word_size * (_variance(before, words) + _variance(after, words)))
    alone = np.count_nonzero(errors.words) == 1  # there are no speakers or recordings to differ by
    return after - before >= LARGE_SIGMAS * noise and (alone or after >= LARGE_FACTOR * before)


def _failed_speakers(errors: PairedErrors) -> int:
    """How many speakers, or rows without one, have several times their errors beyond any doubt."""
    rows = np.flatnonzero(errors.words).tolist()
    failed = 0
    for own in grouped(rows, lambda row: (row,) if errors.groups[row] is None else errors.groups[row]).values():
        before = float(errors.baseline[own].sum())
        after = float(errors.candidate[own].sum())
        words = float(errors.words[own].sum())
        variance = SPEAKER_FACTOR**2 * _variance(before, words) + _variance(after, words)
        noise = math.sqrt(errors.word_size * variance)
        failed += after - SPEAKER_FACTOR * before > SPEAKER_SIGMAS * noise
    return failed


def _variance(errors: float, words: float) -> float:
    """Of a count of errors: binomial, but insertions keep it from vanishing at high rates."""
    return (errors + 1) * max(0.5, 1 - errors / words)
