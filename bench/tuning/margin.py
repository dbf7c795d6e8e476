"""Whether a setting that meets a target WER on the tuning rows would meet it on as many new rows.

Its slack is how far its WER lies under the target, which is a multiple of AR's WER on the same rows. The slack is a sum
over speakers, sessions or rows, whose spread gives its variance. A setting holds if

    slack² >= 2 t² variance + (t² + 1) slack change

The variance counts twice, because the new sample is as noisy as this one. The last term is that of Wilson's score
bound with a continuity correction: were the slack used up, it would be by more changed rows, and they would add to the
variance. Without it, a setting that happened to change no row would look certain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass
class Sample:
    """One data set's tuning rows under one setting, summed by speaker, session or row."""

    errors: np.ndarray
    ar_errors: np.ndarray
    words: np.ndarray
    change: float  # the errors that a wrongly accepted draft adds
    weight: float  # of the set in the mean WER


def data_needed(samples: Sequence[Sample], wer_rise: float, confidence: float) -> float:
    """How many times these rows it would take to show that the setting holds; 1 or less if they show it.

    Infinite if the setting misses the target on these rows, or if a set has a single speaker or session.
    """
    slack = 0.0
    change = 0.0
    variances = []
    freedoms = []
    for sample in samples:
        words = sample.words.sum()
        units = np.count_nonzero(sample.words)
        if units < 2:
            return math.inf
        slacks = (sample.ar_errors * (1 + wer_rise / 100) - sample.errors) * sample.weight / words
        residuals = slacks - slacks.sum() * sample.words / words
        freedom = max(1.0, words**2 / (sample.words @ sample.words) - 1)  # units of unequal size count as fewer
        slack += slacks.sum()
        change = max(change, sample.change * sample.weight / words)
        variances.append(residuals @ residuals * (1 + 1 / freedom))
        freedoms.append(freedom)
    if slack <= 0:
        return math.inf
    t = stdtrit(_joint_freedom(np.array(variances), np.array(freedoms)), confidence)
    return float((2 * t**2 * sum(variances) + (t**2 + 1) * slack * change) / slack**2)


def typical_change(added_errors: np.ndarray) -> float:
    """From what each draft adds to AR's errors: the size of the change that an added error is part of, on average."""
    harms = added_errors[added_errors > 0]
    return max(1.0, float(harms @ harms / harms.sum())) if len(harms) else 1.0


def _joint_freedom(variances: np.ndarray, freedoms: np.ndarray) -> float:
    """Welch and Satterthwaite's degrees of freedom for a sum."""
    if not variances.any():
        return float(freedoms.min())
    return float(variances.sum() ** 2 / (variances**2 / freedoms).sum())
