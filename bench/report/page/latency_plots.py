"""Plots of latency: against load, and by route."""

from collections.abc import Iterator

from bench.analysis.grouping import grouped
from bench.records import PERCENTILES
from bench.report.figures.canvas import Chart
from bench.report.latency_tables import milliseconds
from bench.report.page.chart_records import Record, records_of
from bench.report.page.looks import BUSY
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style

_LATENCY = Axis("Latency (ms)", log=True)
_READING = "Bars are 95% intervals. A hollow point is of a run that was overloaded, or timed on a busy machine."


def load_plots(chart: Chart) -> Iterator[Plot]:
    """For each percentile that has rows enough, a line for each setting through its rates."""
    records = records_of(chart)
    load = Axis("Requests a second", log=True, ticks=[(rate, f"{rate:g}") for rate in sorted(set(chart.data.rate))])
    for percentile in PERCENTILES:
        lines = grouped((record for record in records if record[f"{percentile}_s"]), lambda record: record["line"])
        series = []
        for at, line in lines.items():
            points = [_point(one, percentile, x=one["rate"], y=1000 * one[f"{percentile}_s"]) for one in line]
            series.append(Series(line[0]["system"], points, Style.line, colour=at, shape=at))
        if series:
            yield Plot(f"{chart.title}, {percentile}", _READING, series, load, _LATENCY)


def percentile_plots(chart: Chart) -> Iterator[Plot]:
    """A row for each run, and one for each of its routes."""
    rows = {f"{record['system']} · {record['route']}": record for record in records_of(chart)}
    series = []
    for at, percentile in enumerate(PERCENTILES):
        times_s = {row: record[f"{percentile}_s"] for row, record in rows.items()}
        points = [_point(rows[row], percentile, x=1000 * time_s, y=row) for row, time_s in times_s.items() if time_s]
        series.append(Series(percentile, points, colour=at, shape=at))
    yield Plot(chart.title, _READING, series, _LATENCY, rows=list(rows))


def _point(record: Record, percentile: str, x: float, y: float | str) -> Point:
    low_s = record[f"{percentile}_s_low"]
    high_s = record[f"{percentile}_s_high"]
    hover = [record["system"], f"{percentile} {milliseconds(record[f'{percentile}_s'])} ms, of {record['rows']:,} rows"]
    if record["overloaded"]:
        hover.append("Overloaded")
    if record["contended"]:
        hover.append(BUSY)
    return Point(
        x=x,
        y=y,
        hover=hover,
        runs=[record["runs"]],
        low=low_s and 1000 * low_s,
        high=high_s and 1000 * high_s,
        hollow=bool(record["overloaded"] or record["contended"]),
    )
