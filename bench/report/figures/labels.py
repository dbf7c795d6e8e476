"""Labels for the points of a scatter plot that cover neither each other nor any point."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from numpy.typing import ArrayLike

from bench.report.figures.canvas import SMALL_PT
from bench.text import printable

Point = tuple[float, float]

_NEAR_PT = (5, 12)
_FAR_PT = (20, 29, 40, 54, 70)
_ANGLES = (-45, 135, 45, -135, 0, 180, -90, 90, -20, 160, 20, -160, -70, 110, 70, -110)
_MARKER_PT = 3
_PAPER = {"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.4}


def place_labels(axes: Axes, labels: Sequence[tuple[str, Point]], points: ArrayLike) -> None:
    """Call it after layout. Earlier labels get the better places; one that fits nowhere is left out."""
    pixels = axes.figure.dpi / 72
    renderer = axes.figure.canvas.get_renderer()  # type: ignore[attr-defined]
    centres = axes.transData.transform(np.asarray(points, float))
    # Obstacles are boxes, [x0, y0, x1, y1] in pixels. Curves are avoided only if that can be done nearby.
    taken = np.hstack([centres - _MARKER_PT * pixels, centres + _MARKER_PT * pixels])
    texts = np.empty((0, 4))
    curves = np.vstack([texts, *_curve_boxes(axes)])
    tries = [*product([curves], _NEAR_PT, _ANGLES), *product([texts], _NEAR_PT + _FAR_PT, _ANGLES)]
    for label, point in labels:
        text = printable(label)
        width = renderer.get_text_width_height_descent(text, FontProperties(size=SMALL_PT), False)[0]
        size = np.array([width + 2 * pixels, (SMALL_PT + 1.5) * pixels])
        origin = axes.transData.transform(point)
        others = taken[~(np.abs(taken[:, :2] + taken[:, 2:] - 2 * origin) < 4 * _MARKER_PT * pixels).all(axis=1)]
        for avoided, distance, angle in tries:
            direction = np.array([math.cos(math.radians(angle)), math.sin(math.radians(angle))])
            anchor = origin + direction * distance * pixels
            corner = anchor - size * (1 - np.sign(direction.round(3))) / 2
            box = np.concatenate([corner, corner + size])[None]
            inside = axes.bbox.contains(*corner) and axes.bbox.contains(*corner + size)
            if not inside or _hits(box, taken) or _hits(box, avoided):
                continue
            leader = _along(origin, anchor)
            if _hits(leader, texts):
                continue
            x, y = axes.transData.inverted().transform(corner + size / 2)
            axes.text(x, y, text, fontsize=SMALL_PT, bbox=_PAPER, zorder=5, ha="center", va="center")
            if distance > _NEAR_PT[0] or _hits(box + 5 * pixels * np.array([-1, -1, 1, 1]), others):
                ends = axes.transData.inverted().transform([origin, anchor])
                axes.plot(*ends.T, color="#555555", linewidth=0.4, scalex=False, scaley=False)
                taken = np.vstack([taken, leader])
            taken = np.vstack([taken, box])
            texts = np.vstack([texts, box])
            break


def _curve_boxes(axes: Axes) -> Iterator[np.ndarray]:
    paths = [line.get_path() for line in axes.lines if line.get_linestyle() != "None"]
    for path in paths + [path for bars in axes.collections for path in bars.get_paths()]:
        corners = axes.transData.transform(path.vertices)
        yield from map(_along, corners, corners[1:])


def _along(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Boxes of no size, every few pixels of a line."""
    return np.tile(np.linspace(start, end, 2 + min(200, int(math.dist(start, end) / 6))), 2)


def _hits(boxes: np.ndarray, others: np.ndarray) -> bool:
    ours = boxes[:, None]
    theirs = others[None]
    return bool(((ours[..., :2] < theirs[..., 2:]) & (ours[..., 2:] > theirs[..., :2])).all(axis=-1).any())
