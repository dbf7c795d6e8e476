"""Plots of the numbers that the report's figures are drawn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bench.analysis.grouping import grouped
from bench.report.cells import rate
from bench.report.figures.canvas import Chart
from bench.report.names import without_owner
from bench.report.page.chart_records import Record, entry_point, records_of
from bench.report.page.latency_plots import load_plots, percentile_plots
from bench.report.page.looks import SPEED, Line, line_series, look_of
from bench.report.page.maps import gate_text, verifier_text
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style

_LOG_RATIO = 8  # of the highest WER to the lowest, past which one weak system would flatten the others


def chart_plots(charts: Sequence[Chart], *kinds: str) -> list[Plot]:
    """The plots of the charts of these kinds."""
    chosen = [chart for kind in kinds for chart in charts if chart.kind == kind]
    return [replace(plot, signature=chart.signature) for chart in chosen for plot in _MAKERS[chart.kind](chart)]


def _label(record: Record) -> str:
    """The legend has a point's model and method, but not its thresholds."""
    if record["ctc_threshold"] is None:
        return ""
    return f"{gate_text(record['ctc_threshold'])}/{verifier_text(record['confidence_threshold'])}"


def _hollow_key(records: list[Record]) -> str:
    mistimed = any(record["contended"] for record in records)
    return " Hollow points were timed on a busy machine, so their RTFx is too low." if mistimed else ""


def _accuracy(records: list[Record]) -> Axis:
    wers = [record["wer"] for record in records]
    return Axis(f"{records[0]['metric']} (%)", log=0 < _LOG_RATIO * min(wers) < max(wers))


def _measured(records: list[Record], name_model: bool = False) -> list[Series]:
    """A shape for each method. A colour for each too, unless colours must tell the models apart."""
    models = list(dict.fromkeys(record["model"] for record in records))
    short = list(map(without_owner, models))
    names = short if len(set(short)) == len(models) else models
    series = []
    for (model, kind), alike in grouped(records, lambda record: (record["model"], record["kind"])).items():
        colour, shape = look_of(kind)
        name = kind
        if name_model or len(models) > 1:
            colour = models.index(model)
            name = f"{names[colour]}, {kind}"
        points = [entry_point(record, record["rtfx"], record["wer"], label=_label(record)) for record in alike]
        series.append(Series(name, points, colour=colour, shape=shape))
    return series


def _tradeoff(chart: Chart) -> Iterator[Plot]:
    records = records_of(chart)
    if len(records) < 2:
        return
    front = sorted((record for record in records if record["pareto"]), key=lambda record: record["rtfx"])
    series = _measured(records)
    if len(front) > 1:
        steps = [entry_point(record, record["rtfx"], record["wer"]) for record in front]
        series.insert(0, Series("Pareto front", steps, Style.guide, colour=None))
    reading = "Lower and further right is better." + _hollow_key(records)
    yield Plot(chart.title, reading, series, SPEED, _accuracy(records))


def _leaderboard(chart: Chart) -> Iterator[Plot]:
    records = records_of(chart)
    ours = [record for record in records if not record["published"]]
    series = _measured(ours, name_model=True)
    published = grouped((record for record in records if record["published"]), lambda record: record["source"])
    for shape, (source, rows) in enumerate(published.items()):
        points = []
        for row in rows:
            hover = [row["system"], f"{records[0]['metric']} {row['wer']:.2f}", f"RTFx {rate(row['rtfx'])}", source]
            points.append(Point(row["rtfx"], row["wer"], hover))
        series.append(Series(source, points, colour=None, shape=shape))
    reading = "Grey points are published figures, whose RTFx is pooled over all sets." + _hollow_key(ours)
    yield Plot(chart.title, reading, series, SPEED, _accuracy(records))


def _scaling(chart: Chart, quantity: str) -> Iterator[Plot]:
    records = records_of(chart)
    lines = grouped(records, lambda record: record["line"]).values()
    drawn = []
    for line in lines:
        points = [
            entry_point(one, one[quantity], one["rtfx"], low=one["rtfx_low"], high=one["rtfx_high"]) for one in line
        ]
        drawn.append(Line(line[0]["system"], line[0]["kind"], points))
    ticks = [(value, str(value)) for value in sorted({record[quantity] for record in records})]
    reading = f"A line joins runs that differ only in {quantity}." + _hollow_key(records)
    x = Axis(quantity.capitalize(), log=True, ticks=ticks)
    yield Plot(chart.title, reading, line_series(drawn), x, SPEED)


_MAKERS: dict[str, Callable[[Chart], Iterator[Plot]]] = {
    "wer-rtfx": _tradeoff,
    "leaderboard": _leaderboard,
    "rtfx-batch-size": partial(_scaling, quantity="batch size"),
    "rtfx-beams": partial(_scaling, quantity="beams"),
    "latency": percentile_plots,
    "latency-load": load_plots,
}
