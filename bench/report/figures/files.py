"""A chart's files: PDF and PNG, the numbers that they are drawn from, and the caption."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from bench.digest import digest
from bench.report.figures.canvas import WIDTHS_IN, Chart, render
from bench.report.figures.style import house_style, users_settings
from bench.report.formats import csv_text
from bench.store.files import write_atomically
from bench.text import printable

REFUSALS = (ValueError, OverflowError)  # matplotlib's, such as of a log axis of zeros


def images(chart: Chart, width_in: float, adjust: Callable[[Figure], None] | None = None) -> dict[str, bytes]:
    """The PDF and the PNG, by suffix. They have no date, so that they change only with the figure.

    Call it under `house_style`. `adjust` is `render`'s.
    """
    title = printable(chart.title)
    described = printable(chart.caption)
    metadata: dict[str, dict[str, Any]] = {
        "pdf": {"Title": title, "Subject": described, "CreationDate": None},
        "png": {"Title": title, "Description": described},
    }
    found = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure = render(chart, width_in, adjust)
        for kind, facts in metadata.items():
            image = io.BytesIO()
            figure.savefig(image, format=kind, metadata=facts)
            found[f".{kind}"] = image.getvalue()
    return found


def texts(chart: Chart) -> dict[str, str]:
    """The numbers and the caption, by suffix."""
    records = chart.data.assign(signature=chart.signature, notes=" ".join(chart.notes)).to_dict("records")
    return {".csv": csv_text(records), ".txt": printable(chart.caption) + "\n"}


def chart_files(name: str) -> list[str]:
    """The names of the files of a report's chart."""
    pictures = [f"{name}{width}{suffix}" for width in WIDTHS_IN for suffix in (".pdf", ".png")]
    return [*pictures, f"{name}.csv", f"{name}.txt"]


def save_charts(
    charts: Sequence[Chart], folder: Path, drawn: dict[str, str], brief: bool = False
) -> tuple[list[Chart], list[str]]:
    """Draw the charts that changed, and remove those that are gone. Returns those saved, and problems.

    `drawn` has the digest of each chart that is in the folder, and is updated. If `brief`, no slight chart is drawn.
    """
    before = dict(drawn)
    drawn.clear()
    problems = []
    look = (_drawing_code(), repr(users_settings()))
    for chart in charts:
        written = texts(chart)
        drawn[chart.name] = digest((written, look), 16)
        present = all((folder / file).exists() for file in chart_files(chart.name))
        if present and before.get(chart.name) == drawn[chart.name]:
            continue
        if brief and chart.slight:
            del drawn[chart.name]
            continue
        try:
            _save(chart, written, folder)
        except REFUSALS as error:
            problems.append(f"cannot draw {chart.name}: {error}")
            before[chart.name] = drawn.pop(chart.name)
    for name in before.keys() - drawn.keys():
        for file in chart_files(Path(name).name):
            (folder / file).unlink(missing_ok=True)
    return [chart for chart in charts if chart.name in drawn], problems


def _save(chart: Chart, written: dict[str, str], folder: Path) -> None:
    for suffix, text in written.items():
        write_atomically(folder / f"{chart.name}{suffix}", text)
    with house_style():
        for width, width_in in WIDTHS_IN.items():
            for suffix, image in images(chart, width_in).items():
                (folder / f"{chart.name}{width}{suffix}").write_bytes(image)


@cache
def _drawing_code() -> str:
    return digest([mpl.__version__, *(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))])
