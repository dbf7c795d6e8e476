"""The choice of one point of a grid, on the tuning data alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, takewhile

from bench.config.tune import TuneConfig
from bench.scoring.pareto import pareto_front
from bench.tuning.grid import Point

DataNeeded = Callable[[Point, TuneConfig], float]


@dataclass
class Choice:
    """The chosen point, the target in words, and whether the point meets it or is merely the nearest."""

    point: Point
    target: str
    met: bool
    without_margin: Point | None = None  # the faster point that the margin ruled out
    next_faster: Point | None = None  # the first that more data might admit
    data_needed: float | None = None  # for that one, as a multiple of the tuning data


def choose(points: list[Point], ar: Point, tune: TuneConfig, data_needed: DataNeeded, metric: str = "WER") -> Choice:
    """The best point for the target. It is `ar` itself if no faster one can be shown to hold."""
    if tune.min_rtfx is not None:
        fast = [point for point in points if point.rtfx_tuning >= tune.min_rtfx]
        return most_accurate(fast, points, f"the most accurate setting above an estimated RTFx of {tune.min_rtfx:g}")
    target = f"{ar.fastest} within {tune.wer_rise:g}% of AR's {metric}"
    if tune.confidence:
        target += f", at {100 * tune.confidence:g}% confidence"
    accurate = [point for point in points if tune.allows(point.wer_tuning, ar.wer_tuning)]
    if not accurate:
        return Choice(point=min(points, key=_accuracy), target=target, met=False)
    if not tune.confidence:
        return Choice(point=min(accurate, key=_speed), target=target, met=True)

    ar_meets = tune.wer_rise >= 0
    candidates = [point for point in front(accurate) if point.speed > ar.speed or not ar_meets]
    steps = _in_test_order([(point, data_needed(point, tune)) for point in candidates])
    held = [point for point, _ in takewhile(lambda step: step[1] <= 1, steps)]
    if held:
        choice = Choice(point=held[-1], target=target, met=True)
    else:
        choice = Choice(point=ar if ar_meets else min(points, key=_accuracy), target=target, met=ar_meets)
    if untested := steps[len(held) :]:
        choice.without_margin = candidates[0]
        if math.isfinite(untested[0][1]):
            choice.next_faster, choice.data_needed = untested[0]
    return choice


def most_accurate(fast: Sequence[Point], points: Sequence[Point], target: str) -> Choice:
    """Of those that are fast enough. If there are none, the fastest of all."""
    return Choice(point=min(fast, key=_accuracy) if fast else min(points, key=_speed), target=target, met=bool(fast))


def _in_test_order(fastest_first: list[tuple[Point, float]]) -> list[tuple[Point, float]]:
    """From the point that needs the least data to the fastest.

    Testing stops at the first failure, so that of many points the fastest lucky one is not picked.
    """
    safest = min(range(len(fastest_first)), key=lambda at: fastest_first[at][1], default=0)
    return fastest_first[safest::-1]


def front(points: list[Point]) -> list[Point]:
    """Those that no other beats in both speed and accuracy on the tuning data, fastest first."""
    distinct = {(point.wer_tuning, point.speed): point for point in sorted(points, key=_speed, reverse=True)}
    wers, speeds = zip(*distinct, strict=True)
    return sorted(compress(distinct.values(), pareto_front(wers, speeds)), key=_speed)


# Among equals, the strictest thresholds are the safest on other data.
def _speed(point: Point) -> tuple[float, ...]:
    return -point.speed, point.wer_tuning, point.ctc_threshold, -point.confidence_threshold


def _accuracy(point: Point) -> tuple[float, ...]:
    return point.wer_tuning, *_speed(point)
