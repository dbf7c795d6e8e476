"""A chart, and the helpers that every drawing shares."""

import math
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bench.report.captions import caption
from bench.text import printable

Look = dict[str, Any]  # keywords of `Axes.plot`

WIDTHS_IN = {"": 6.9, "-1col": 3.3}
# Places in the style's colour cycle. Marker, dash or hatch always repeats what colour says.
COLOURS = tuple(f"C{at}" for at in range(8))
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", "--", "-.", ":")
GREY = "#888888"
MISTIMED = "Timed on a busy machine"
PT_PER_IN = 72
LINE_SPACING = 1.2
_LEAST_RATIO = 1.3  # of the ends of a log axis, so that noise does not fill a figure
_TICK_STEPS = {3000: (1,), 100: (1, 3), 12: (1, 2, 5), 0: (1, 1.5, 2, 3, 5, 7)}  # by the ratio of an axis's ends


@dataclass
class Chart:
    """A figure's data, and how to draw it at any width."""

    name: str  # of its files
    title: str
    signature: str  # what its runs share
    data: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], Callable[[], None] | None]  # may return a step for after layout
    notes: list[str] = field(default_factory=list)  # how to read it, and what to doubt
    runs: list[str] = field(default_factory=list)  # the names of those that it is the main figure of
    kind: str = ""  # the gallery's name for figures like it
    slight: bool = False  # it has one run or a handful of clips, and so says nothing that a table does not

    @property
    def caption(self) -> str:
        """The title, the notes and the signature, none of which is in the picture."""
        return caption([self.title, *self.notes, self.signature and f"Setting: {self.signature}"])


def slug(*parts: str) -> str:
    """A file name made of these parts."""
    return re.sub(r"[^a-z0-9]+", "-", " ".join(parts).lower())[:80].strip("-")


def is_narrow(figure: Figure) -> bool:
    """Whether the figure is one column wide."""
    return figure.get_figwidth() < 5


def ink() -> Any:
    """The style's colour of text."""
    return mpl.rcParams["text.color"]


def paper() -> Any:
    """The style's colour behind the data."""
    return mpl.rcParams["axes.facecolor"]


def nth_look(at: int) -> Look:
    """The colour, marker and dash of a figure's nth series."""
    marker = MARKERS[(at + at // len(COLOURS)) % len(MARKERS)]
    return {"color": COLOURS[at % len(COLOURS)], "marker": marker, "linestyle": DASHES[at % len(DASHES)]}


def unjoined(look: Look, **changes: Any) -> Look:
    """The look's markers without its line."""
    return {**look, "linestyle": "none", **changes}


def hollow_key() -> Line2D:
    """The legend's sign for `MISTIMED`."""
    return Line2D([], [], marker="o", linestyle="none", color=GREY, markerfacecolor=paper())


def line_in(size: str | float = "small") -> float:
    """The height of a line of text."""
    return FontProperties(size=size).get_size_in_points() * LINE_SPACING / PT_PER_IN


def text_width_in(text: str, size: str | float = "small") -> float:
    """The width of the text's longest line, in the style's font."""
    font = FontProperties(size=size)
    return max(_width_pt(line, font) for line in text.split("\n")) / PT_PER_IN


def wrapped(text: str, width_in: float, size: str | float = "small") -> str:
    """Users' text, made printable and broken into lines of at most this width: after commas, if that is enough."""
    text = printable(text)
    phrases = re.split("(?<=,) ", text)
    if all(text_width_in(phrase, size) <= width_in for phrase in phrases):
        lines = phrases[:1]
        for phrase in phrases[1:]:
            joined = f"{lines[-1]} {phrase}"
            lines[-1:] = [joined] if text_width_in(joined, size) <= width_in else [lines[-1], phrase]
        return "\n".join(lines)
    likely = int(len(text) * width_in / text_width_in(text, size))  # characters in a line
    tries = (textwrap.fill(text, characters) for characters in range(likely, 0, -1))
    return next((one for one in tries if text_width_in(one, size) <= width_in), text)


def add_legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Below the axes, in as few rows as fit. The figure grows to hold it."""
    if not labels:
        return
    style = mpl.rcParams
    size = style["legend.fontsize"]
    em_in = line_in(size) / LINE_SPACING
    sign_in = em_in * (style["legend.handlelength"] + style["legend.handletextpad"] + style["legend.columnspacing"])
    room_in = figure.get_figwidth()
    texts = [wrapped(label, room_in - sign_in, size) for label in labels]
    widths_in = [text_width_in(text, size) + sign_in for text in texts]

    def fits(columns: int) -> bool:
        return sum(column.max() for column in np.array_split(widths_in, columns)) <= room_in

    fitting = filter(fits, range(1, len(texts) + 1))
    columns = min(fitting, key=lambda columns: math.ceil(len(texts) / columns), default=1)
    legend = figure.legend(handles, texts, loc="outside lower center", ncols=columns)
    for text in legend.texts:
        text.set_linespacing(LINE_SPACING)
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def plain_number(value: float, digits: int = 6) -> str:
    """To so many significant digits, and never with an exponent."""
    return np.format_float_positional(value, precision=digits, fractional=False, trim="-")


def plain_ticks(axis: Axis, low: float, high: float) -> None:
    """Round numbers on a log axis, written out."""
    ratio = high / low
    steps = next(steps for least_ratio, steps in _TICK_STEPS.items() if ratio > least_ratio)
    axis.set_major_locator(LogLocator(subs=steps) if ratio > 3 else MaxNLocator(7, steps=(1, 2, 5, 10)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: plain_number(value)))


def log_axis(axes: Axes, side: str, label: str) -> None:
    """Give the `x` or `y` side a log scale, and a label that says so. Call it once the data is drawn."""
    label = f"{label[:-1]}, log scale)" if label.endswith(")") else f"{label} (log scale)"
    axes.set(**{f"{side}scale": "log", f"{side}label": label})
    axis = getattr(axes, f"{side}axis")
    axes.autoscale_view()
    low, high = axis.get_view_interval()
    widening = max(1, _LEAST_RATIO * low / high) ** 0.5
    axes.set(**{f"{side}lim": (low / widening, high * widening)})
    plain_ticks(axis, *axis.get_view_interval())


def render(chart: Chart, width_in: float, adjust: Callable[[Figure], None] | None = None) -> Figure:
    """The chart as a figure of this width. Call it, and save the figure, under `house_style`.

    `adjust` may change the figure once it is drawn, before it is laid out and its points are labelled.
    """
    figure = Figure(figsize=(width_in, 2.4 if width_in < 5 else 3.1), dpi=200, layout="constrained")
    FigureCanvasAgg(figure)
    finish = chart.draw(figure, chart.data)
    if adjust:
        adjust(figure)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)  # laid out once, not again for each format
    if finish:
        finish()
    return figure


@lru_cache(4096)
def _width_pt(line: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
