"""Labels for the points of a scatter plot, clear of each other, of the markers and of the lines.

Lengths are in typographic points, and a box is [x0, y0, x1, y1].
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D, Transform
from numpy.typing import ArrayLike

from bench.report.figures.canvas import PT_PER_IN, ink, line_in, paper, text_width_in
from bench.text import printable

Point = tuple[float, float]

_MARKER = 3.2  # radius
_DISTANCES = (4.5, 11, 17, 24, 33, 44, 58, 76)  # from its point; a label past the first gets a leader line
_ANGLES = np.radians((-45, 135, 45, -135, 0, 180, -90, 90, -20, 160, 20, -160, -70, 110, 70, -110))  # best first
_DIRECTIONS = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(6), (len(_DISTANCES), 1))
_REACH = np.repeat(_DISTANCES, len(_ANGLES))  # of each place that a label may take
_NEAR: np.ndarray = np.equal(_REACH, _DISTANCES[0])
_CLEARANCE = 8  # another marker that is nearer to a label could be taken for its own
_LEADER_STEPS = 24
# What a fault costs, as the distance that a label would go to avoid it.
_OVER_A_LINE = 100
_BY_ANOTHER_MARKER = 30
_LEADER_CROSSES = 25


def place_labels(axes: Axes, labels: Sequence[tuple[str, Point]], points: ArrayLike) -> None:
    """Label some of the `points`. Call it after layout. A label that fits nowhere is left out."""
    to_points = Affine2D().scale(PT_PER_IN / axes.figure.dpi)
    from_data = axes.transData + to_points
    frame = np.array(axes.bbox.transformed(to_points).extents)
    centres = from_data.transform(np.asarray(points, float))
    lines = np.vstack([np.empty((0, 2)), *_line_dots(axes, to_points)])
    lines = lines[_gaps(frame[None], lines)[0] == 0]
    taken = np.empty((0, 4))
    leaders = np.empty((0, 2))
    placed = [(printable(text), from_data.transform(point)) for text, point in labels]
    placed.sort(key=lambda label: -np.sum(np.hypot(*(centres - label[1]).T) < _DISTANCES[3]))  # the crowded first
    for text, origin in placed:
        if _gaps(frame[None], origin[None]).any():
            continue
        size = PT_PER_IN * np.array([text_width_in(text), 0.9 * line_in()]) + (2, 0)
        anchors = origin + _DIRECTIONS * _REACH[:, None]
        corners = anchors - size * (1 - np.sign(_DIRECTIONS)) / 2
        boxes = np.hstack([corners, corners + size])
        paths = np.linspace(origin + _DIRECTIONS * _MARKER, anchors, _LEADER_STEPS, axis=1)  # [place, step, xy]
        others = centres[np.hypot(*(centres - origin).T) > _MARKER / 2]
        nearest = _gaps(boxes, others).min(axis=1, initial=math.inf)
        over_a_line = (_gaps(boxes, _within_reach(lines, origin, size)) == 0).any(axis=1)
        costs = _REACH + _OVER_A_LINE * over_a_line + _BY_ANOTHER_MARKER * (nearest < _CLEARANCE) * (1 + _NEAR)
        costs += _LEADER_CROSSES * (_passes(paths, others, _MARKER) + _passes(paths, leaders, 1.5) * 1.0)
        free = (boxes[:, :2] > frame[:2]).all(axis=1) & (boxes[:, 2:] < frame[2:]).all(axis=1)
        free &= (nearest > _MARKER) & ~_overlaps(boxes, taken) & (_gaps(boxes, leaders) > 0).all(axis=1)
        free &= (_gaps(taken, paths.reshape(-1, 2)) > 0).all(axis=0).reshape(len(paths), -1).all(axis=1)
        if not free.any():
            continue
        best = int(np.argmin(np.where(free, costs, math.inf)))
        x, y = from_data.inverted().transform(corners[best] + size / 2)
        backing = {"facecolor": paper(), "edgecolor": "none", "pad": 0.3} if over_a_line[best] else None
        axes.text(x, y, text, fontsize="small", bbox=backing, zorder=5, ha="center", va="center_baseline")
        taken = np.vstack([taken, boxes[best]])
        if not _NEAR[best]:
            ends = from_data.inverted().transform(paths[best, [0, -1]])
            axes.plot(*ends.T, "-", color=ink(), linewidth=0.3, scalex=False, scaley=False, gid="leader")
            leaders = np.vstack([leaders, paths[best]])


def _line_dots(axes: Axes, to_points: Transform) -> Iterator[np.ndarray]:
    """Dots along every curve and bar, too close for a label to fit between them."""
    drawn = [(line.get_path(), line.get_transform()) for line in axes.lines if line.get_linestyle() != "None"]
    drawn += [(path, bars.get_transform()) for bars in axes.collections for path in bars.get_paths()]
    for path, transform in drawn:
        corners = (transform + to_points).transform(path.vertices)
        for start, end in pairwise(corners):
            if math.isfinite(length := math.dist(start, end)):
                yield np.linspace(start, end, 2 + min(400, int(length / 2)))


def _within_reach(dots: np.ndarray, origin: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    return dots[(np.abs(dots - origin) < size + _DISTANCES[-1]).all(axis=1)]


def _gaps(boxes: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """[box, dot]: how far outside the box the dot is."""
    across, up = (
        np.maximum(boxes[:, at, None] - dots[:, at], dots[:, at] - boxes[:, at + 2, None]).clip(0) for at in (0, 1)
    )
    return np.maximum(across, up)


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    ours = boxes[:, None]
    crossing = (ours[..., :2] < others[:, 2:]) & (ours[..., 2:] > others[:, :2])
    return np.any(np.all(crossing, axis=-1), axis=1)


def _passes(paths: np.ndarray, dots: np.ndarray, distance: float) -> np.ndarray:
    """Whether each straight path comes this near to any of the dots."""
    starts = paths[:, None, 0]
    spans = paths[:, None, -1] - starts
    along = (((dots - starts) * spans).sum(axis=-1) / (spans**2).sum(axis=-1)).clip(0, 1)
    return (np.linalg.norm(starts + along[..., None] * spans - dots, axis=-1) < distance).any(axis=1)
