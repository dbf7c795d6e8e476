"""The settings that no other beats in both accuracy and speed."""

from collections.abc import Iterable


def pareto_front(wers: Iterable[float], speeds: Iterable[float]) -> list[bool]:
    """Whether no other point is at least as good in both, and better in one."""
    points = list(zip(wers, speeds, strict=True))
    front = set()
    fastest = float("-inf")
    for wer, speed in sorted(set(points), key=lambda point: (point[0], -point[1])):
        if speed > fastest:
            front.add((wer, speed))
            fastest = speed
    return [point in front for point in points]
