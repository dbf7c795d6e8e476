"""What the page's plots share. Colours and shapes are numbers into the lists of `scripts/traces.js`."""

from collections.abc import Sequence
from typing import NamedTuple

from bench.analysis.settings import Kind
from bench.report.page.plot_types import Axis, Point, Series, Style


class Look(NamedTuple):
    """How a series is told from others."""

    colour: int
    shape: int


class Line(NamedTuple):
    """The points of one system."""

    system: str
    kind: str
    points: list[Point]


SPEED = Axis("RTFx (higher is faster)", log=True)
BUSY = "Timed on a busy machine"
CHOICE = Look(colour=1, shape=6)

_COLOURS = 8
_OF_KIND: dict[str, Look] = {
    Kind.ar: Look(6, 1),
    Kind.lossless: Look(3, 5),
    Kind.both_checks: Look(0, 0),
    Kind.verifier_only: Look(2, 2),
    Kind.gate_only: Look(1, 4),
    Kind.ctc: Look(4, 3),
}
_OTHER = Look(5, 7)


def look_of(kind: str) -> Look:
    """A method's, which is the same in every plot."""
    return _OF_KIND.get(kind, _OTHER)


def line_series(lines: Sequence[Line], style: Style = Style.line) -> list[Series]:
    """A colour and a name for each system; or for each method, if the systems outnumber the colours."""
    if len(lines) > _COLOURS:
        return [Series(line.kind, line.points, style, *look_of(line.kind)) for line in lines]
    return [Series(line.system, line.points, style, at, look_of(line.kind).shape) for at, line in enumerate(lines)]
