"""Charts, their house style, and their files: PDF and PNG at both widths, and the CSV they are drawn from."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bench.digest import digest
from bench.report.formats import csv_text
from bench.store.files import write_atomically
from bench.text import printable

WIDTHS_IN = {"": 6.9, "-1col": 3.3}
DPI = 200
# Okabe and Ito's colours. Marker, dash or hatch always repeats what colour says.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", "--", "-.", ":")
SMALL_PT = 7.5
LINE_IN = 0.12  # of small text
STYLE: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # both ship with matplotlib; STIX is set like Times
    "font.size": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "hatch.linewidth": 0.4,
    "pdf.fonttype": 42,  # embedded TrueType: publishers refuse Type 3
    "text.parse_math": False,  # a name may hold dollar signs
}
_LEAST_RATIO = 1.3  # of the ends of a log axis, so that noise does not fill a figure
_TICK_STEPS = {3000: (1,), 100: (1, 3), 12: (1, 2, 5), 0: (1, 1.5, 2, 3, 5, 7)}  # by the ratio of an axis's ends
_FORMATS: dict[str, dict[str, Any]] = {"pdf": {"metadata": {"CreationDate": None}}, "png": {}}
_CHARACTERS_AN_INCH = 21  # at SMALL_PT, with room for wide letters


@dataclass
class Chart:
    """A figure's data, and how to draw it at any width."""

    name: str  # of its files
    title: str
    signature: str  # printed on the figure, which may travel without its caption
    data: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], Callable[[], None] | None]  # may return a step for after layout
    notes: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)  # the names of those that it is the main figure of


def slug(*parts: str) -> str:
    """A file name made of these parts."""
    return re.sub(r"[^a-z0-9]+", "-", " ".join(parts).lower())[:80].strip("-")


def is_narrow(figure: Figure) -> bool:
    """Whether the figure is one column wide."""
    return figure.get_figwidth() < 5


def wrapped(text: str, width_in: float) -> str:
    """Users' text, made printable and broken into lines of small type."""
    return textwrap.fill(printable(text), int(width_in * _CHARACTERS_AN_INCH), break_on_hyphens=False)


def add_legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Below the axes, in as many columns as fit. The figure grows to hold it."""
    width_in = figure.get_figwidth()
    texts = [wrapped(label, width_in - 0.9) for label in labels]
    if not texts:
        return
    longest_in = max(len(line) for text in texts for line in text.split("\n")) / (_CHARACTERS_AN_INCH - 2)
    columns = max(1, min(len(texts), int(width_in / (longest_in + 0.45))))
    figure.legend(handles, texts, loc="outside lower center", ncols=columns, columnspacing=1.2)
    lines = sum(text.count("\n") + 1 for text in texts)
    figure.set_figheight(figure.get_figheight() + 0.16 * math.ceil(lines / columns))


def plain_ticks(axis: Axis, low: float, high: float) -> None:
    """Round numbers on a log axis, written out."""
    ratio = high / low
    steps = next(steps for least_ratio, steps in _TICK_STEPS.items() if ratio > least_ratio)
    axis.set_major_locator(LogLocator(subs=steps) if ratio > 3 else MaxNLocator(5))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def log_axis(axes: Axes, side: str, label: str) -> None:
    """Give the `x` or `y` side a log scale and a label. Call it once the data is drawn."""
    axes.set(**{f"{side}scale": "log", f"{side}label": label})
    axis = getattr(axes, f"{side}axis")
    axes.autoscale_view()
    low, high = axis.get_view_interval()
    widening = max(1, _LEAST_RATIO * low / high) ** 0.5
    axes.set(**{f"{side}lim": (low / widening, high * widening)})
    plain_ticks(axis, *axis.get_view_interval())


def render(chart: Chart, width_in: float) -> Figure:
    """The chart as a figure of this width. Call it, and save the figure, under `house_style`."""
    figure = Figure(figsize=(width_in, 2.5 if width_in < 5 else 3.3), dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)
    finish = chart.draw(figure, chart.data)
    heading = wrapped(f"{chart.title} ({chart.signature})", width_in - 0.1)
    figure.suptitle(heading, x=0.01, ha="left", fontsize=SMALL_PT, color="#333333")
    figure.set_figheight(figure.get_figheight() + LINE_IN * (heading.count("\n") + 1))
    for text in figure.findobj(Text):
        text.set_linespacing(1.1)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)  # laid out once, not again for each format
    if finish:
        finish()
    return figure


def house_style() -> Any:
    """A context in which matplotlib has `STYLE`, whatever the user's own settings."""
    return matplotlib.style.context(["default", STYLE])


def save_charts(charts: Sequence[Chart], folder: Path, drawn: dict[str, str]) -> tuple[list[Chart], list[str]]:
    """Draw the charts that changed, and remove those that are gone. Returns those saved, and problems.

    `drawn` has the digest of each chart that is in the folder, and is updated.
    """
    before = dict(drawn)
    drawn.clear()
    problems = []
    for chart in charts:
        table = csv_text(chart.data.assign(signature=chart.signature, notes=" ".join(chart.notes)).to_dict("records"))
        drawn[chart.name] = digest((table, chart.title, _drawing_code()), 16)
        present = all((folder / file).exists() for file in chart_files(chart.name))
        if present and before.get(chart.name) == drawn[chart.name]:
            continue
        write_atomically(folder / f"{chart.name}.csv", table)
        try:
            _save(chart, folder)
        except (ValueError, OverflowError) as error:  # matplotlib's refusals, such as a log axis of zeros
            problems.append(f"cannot draw {chart.name}: {error}")
            before[chart.name] = drawn.pop(chart.name)
    for name in before.keys() - drawn.keys():
        for file in chart_files(Path(name).name):
            (folder / file).unlink(missing_ok=True)
    return [chart for chart in charts if chart.name in drawn], problems


def _save(chart: Chart, folder: Path) -> None:
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        for suffix, width_in in WIDTHS_IN.items():
            figure = render(chart, width_in)
            for kind, options in _FORMATS.items():
                image = io.BytesIO()
                figure.savefig(image, format=kind, **options)
                (folder / f"{chart.name}{suffix}.{kind}").write_bytes(image.getvalue())


def chart_files(name: str) -> list[str]:
    """The names of the files of the chart with this name."""
    images = [f"{name}{suffix}.{kind}" for suffix in WIDTHS_IN for kind in _FORMATS]
    return [*images, f"{name}.csv"]


@cache
def _drawing_code() -> str:
    return digest([mpl.__version__, *(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))])
