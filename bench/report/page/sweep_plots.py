"""Plots of the charts that break runs down: by their thresholds, their stages and their routes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.report.figures.canvas import Chart
from bench.report.page.chart_records import Record, entry_point, records_of
from bench.report.page.looks import BUSY
from bench.report.page.maps import threshold_map
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style
from bench.text import counted

Runs = Mapping[str, Result]  # by name


def threshold_plots(charts: Sequence[Chart], runs: Runs) -> Iterator[Plot]:
    """For each sweep over both thresholds, a map of its error rates and one of its sound timings."""
    for chart in (chart for chart in charts if chart.kind == "thresholds"):
        records = records_of(chart)
        pooled = records[0]["runs"].split()
        data = runs[pooled[0]].dataset if len(pooled) == 1 else f"mean of {counted(len(pooled), 'data set')}"
        for column, name in (("wer", records[0]["metric"]), ("rtfx", "RTFx")):
            cells = {
                (record["ctc_threshold"], record["confidence_threshold"]): entry_point(record, 0, 0, z=record[column])
                for record in records
                if record[column] is not None
            }
            if len(cells) > 1:
                plot = threshold_map(f"{name} by threshold: {data}", "Lighter is better.", cells, column == "wer")
                yield replace(plot, signature=chart.signature)


def stage_plots(charts: Sequence[Chart], runs: Runs) -> Iterator[Plot]:
    """For each data set, where each run's time went."""
    for chart, dataset, records in _by_dataset(charts, "time-by-stage"):
        mistimed = [record for record in records if runs[record["run"]].run.contended]
        for record in mistimed:
            record["system"] = f"† {record['system']}"
        caption = f"† {BUSY}, so the bar is too long." if mistimed else "Shorter is faster."
        yield _bars(chart, records, f"Time by stage: {dataset}", caption, unit="Seconds for an hour of audio")


def route_plots(charts: Sequence[Chart]) -> Iterator[Plot]:
    """For each data set, where each run's clips ended."""
    for chart, dataset, records in _by_dataset(charts, "route-shares"):
        caption = "Clips that fall back cost the most."
        yield _bars(chart, records, f"Route shares: {dataset}", caption, unit="Share of clips (%)")


def _by_dataset(charts: Sequence[Chart], kind: str) -> Iterator[tuple[Chart, str, list[Record]]]:
    for chart in (chart for chart in charts if chart.kind == kind):
        for dataset, records in grouped(records_of(chart), lambda record: record["dataset"]).items():
            yield chart, dataset, records


def _bars(chart: Chart, records: list[Record], title: str, caption: str, unit: str) -> Plot:
    """A chart has a column for every known part, used or not, so a part has the same colour in every plot."""
    series = []
    for colour, part in enumerate(chart.data.select_dtypes("number")):
        points = [
            Point(one[part], one["system"], [one["system"], f"{part}: {one[part]:,.1f}", unit], [one["run"]])
            for one in records
            if one[part]
        ]
        series.append(Series(str(part), points, Style.bars, colour))
    rows = [record["system"] for record in records]
    return Plot(title, caption, series, Axis(unit), rows=rows, signature=chart.signature)
