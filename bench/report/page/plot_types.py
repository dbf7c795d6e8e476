"""A plot as the page holds it. `scripts/traces.js` draws it, and computes nothing."""

from dataclasses import dataclass, field
from enum import StrEnum


class Style(StrEnum):
    """How a series is drawn."""

    points = "points"
    dots = "dots"  # small points, for a crowd
    mark = "mark"  # a large point
    line = "line"
    guide = "guide"  # dotted steps through all of the plot's points, which a filter would make untrue
    bars = "bars"  # stacked
    map = "map"  # `x` and `y` are places among the axes' ticks


@dataclass(frozen=True)
class Point:
    """One marker, part of a bar or cell of a map."""

    x: float
    y: float | str  # in a plot with rows, the row's name
    hover: list[str]  # its name, then its figures
    runs: list[str] = field(default_factory=list)  # a click opens the first, and a filter must keep all
    low: float | None = None  # an interval of `y`, or of `x` in a plot with rows
    high: float | None = None
    z: float | None = None
    hollow: bool = False
    label: str = ""  # beside it, if there is room


@dataclass(frozen=True)
class Series:
    """Points that look alike."""

    name: str  # in the legend, unless it is empty
    points: list[Point]
    style: Style = Style.points
    colour: int | None = 0  # None for grey
    shape: int = 0
    lower_is_better: bool = False  # of a map, whose better cells are lighter


@dataclass(frozen=True)
class Axis:
    """A side of a plot."""

    label: str = ""
    log: bool = False
    zero: bool = False  # draws a line there
    ticks: list[tuple[float, str]] | None = None
    categories: bool = False  # every tick is needed, so they turn where others would be thinned


@dataclass(frozen=True)
class Plot:
    """One card of the page."""

    title: str
    caption: str
    series: list[Series]
    x: Axis
    y: Axis = Axis()
    rows: list[str] | None = None  # names down the side, in place of `y`
    filtered: bool = True  # the filters narrow it
    signature: str = ""  # what its runs share
