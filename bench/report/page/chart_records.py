"""A chart's numbers as plain values, and as points."""

from typing import Any

from bench.report.cells import rate, span
from bench.report.figures.canvas import Chart
from bench.report.page.looks import BUSY
from bench.report.page.plot_types import Point

Record = dict[Any, Any]


def records_of(chart: Chart) -> list[Record]:
    """A record for each row of its CSV, with None for what is missing."""
    return chart.data.astype(object).where(chart.data.notna(), None).to_dict("records")


def entry_point(record: Record, x: float, y: float, **more: Any) -> Point:
    """The point of a `views.entry_record`, with its error rate and speed to hover over."""
    hover = [
        record["system"],
        f"{record['metric']} {record['wer']:.2f} (95% CI {span((record['wer_low'], record['wer_high']))})",
    ]
    if record["rtfx"]:
        hover.append(f"RTFx {rate(record['rtfx'])}")
    if record["contended"]:
        hover.append(BUSY)
    return Point(x, y, hover, record["runs"].split(), hollow=bool(record["contended"]), **more)
