"""Plots of the numbers that the report's figures are drawn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from bench.analysis.grouping import grouped
from bench.report.cells import rate, span
from bench.report.figures.canvas import Chart
from bench.report.names import without_owner
from bench.report.page.looks import BUSY, SPEED, Line, line_series, look_of
from bench.report.page.maps import gate_text, threshold_map, verifier_text
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style

Record = dict[Any, Any]

_LOG_RATIO = 8  # of the highest WER to the lowest, past which one weak system would flatten the others


def chart_plots(charts: Sequence[Chart], *kinds: str) -> list[Plot]:
    """The plots of the charts of these kinds."""
    chosen = [chart for kind in kinds for chart in charts if chart.kind == kind]
    return [replace(plot, signature=chart.signature) for chart in chosen for plot in _MAKERS[chart.kind](chart)]


def _records(data: pd.DataFrame) -> list[Record]:
    return data.astype(object).where(data.notna(), None).to_dict("records")


def _point(record: Record, x: float, y: float, **more: Any) -> Point:
    """`record` is a `views.entry_record`."""
    hover = [
        record["system"],
        f"{record['metric']} {record['wer']:.2f} (95% CI {span((record['wer_low'], record['wer_high']))})",
    ]
    if record["rtfx"]:
        hover.append(f"RTFx {rate(record['rtfx'])}")
    if record["contended"]:
        hover.append(BUSY)
    return Point(x, y, hover, record["runs"].split(), hollow=bool(record["contended"]), **more)


def _label(record: Record) -> str:
    """The legend has a point's model and method, but not its thresholds."""
    if record["ctc_threshold"] is None:
        return ""
    return f"{gate_text(record['ctc_threshold'])}/{verifier_text(record['confidence_threshold'])}"


def _accuracy(records: list[Record]) -> Axis:
    wers = [record["wer"] for record in records]
    return Axis(f"{records[0]['metric']} (%)", log=0 < _LOG_RATIO * min(wers) < max(wers))


def _measured(records: list[Record]) -> list[Series]:
    """A shape for each method. A colour for each too, unless colours must tell the models apart."""
    models = list(dict.fromkeys(record["model"] for record in records))
    short = list(map(without_owner, models))
    names = short if len(set(short)) == len(models) else models
    series = []
    for (model, kind), alike in grouped(records, lambda record: (record["model"], record["kind"])).items():
        colour, shape = look_of(kind)
        name = kind
        if len(models) > 1:
            colour = models.index(model)
            name = f"{names[colour]}, {kind}"
        points = [_point(record, record["rtfx"], record["wer"], label=_label(record)) for record in alike]
        series.append(Series(name, points, colour=colour, shape=shape))
    return series


def _tradeoff(chart: Chart) -> Iterator[Plot]:
    records = _records(chart.data)
    if len(records) < 2:
        return
    front = sorted((record for record in records if record["pareto"]), key=lambda record: record["rtfx"])
    series = _measured(records)
    if len(front) > 1:
        steps = [_point(record, record["rtfx"], record["wer"]) for record in front]
        series.insert(0, Series("Pareto front", steps, Style.guide, colour=None))
    reading = "Lower and further right is better."
    if any(record["contended"] for record in records):
        reading += " Hollow points were timed on a busy machine, and lie too far left."
    yield Plot(chart.title, reading, series, SPEED, _accuracy(records))


def _leaderboard(chart: Chart) -> Iterator[Plot]:
    records = _records(chart.data)
    series = _measured([record for record in records if not record["published"]])
    published = grouped((record for record in records if record["published"]), lambda record: record["source"])
    for shape, (source, rows) in enumerate(published.items()):
        points = []
        for row in rows:
            hover = [row["system"], f"{records[0]['metric']} {row['wer']:.2f}", f"RTFx {rate(row['rtfx'])}", source]
            points.append(Point(row["rtfx"], row["wer"], hover, hollow=True))
        series.append(Series(source, points, colour=None, shape=shape))
    reading = "Grey points are published figures, whose RTFx is pooled over all sets."
    yield Plot(chart.title, reading, series, SPEED, _accuracy(records))


def _scaling(chart: Chart, quantity: str) -> Iterator[Plot]:
    records = _records(chart.data)
    lines = grouped(records, lambda record: record["line"]).values()
    drawn = []
    for line in lines:
        points = [_point(one, one[quantity], one["rtfx"], low=one["rtfx_low"], high=one["rtfx_high"]) for one in line]
        drawn.append(Line(line[0]["system"], line[0]["kind"], points))
    ticks = [(value, str(value)) for value in sorted({record[quantity] for record in records})]
    reading = f"A line joins runs that differ only in {quantity}."
    x = Axis(quantity.capitalize(), log=True, ticks=ticks)
    yield Plot(chart.title, reading, line_series(drawn), x, SPEED)


def _thresholds(chart: Chart) -> Iterator[Plot]:
    records = _records(chart.data)
    metric = records[0]["metric"]
    subject = chart.title.partition(": ")[2]
    for column, name in (("wer", metric), ("rtfx", "RTFx")):
        cells = {
            (record["ctc_threshold"], record["confidence_threshold"]): _point(record, 0, 0, z=record[column])
            for record in records
            if record[column] is not None
        }
        if len(cells) > 1:
            title = f"{name} by threshold: {subject}"
            yield threshold_map(title, "Lighter is better.", cells, lower_is_better=column == "wer")


def _bars(chart: Chart, unit: str, reading: str) -> Iterator[Plot]:
    records = _records(chart.data)
    several_sets = chart.data.dataset.nunique() > 1
    rows = [f"{record['system']} · {record['dataset']}" if several_sets else record["system"] for record in records]
    series: list[Series] = []
    for part in chart.data.select_dtypes("number"):
        points = [
            Point(record[part], row, [row, f"{part}: {record[part]:,.1f}", unit], [record["run"]])
            for row, record in zip(rows, records, strict=True)
            if record[part]
        ]
        if points:
            series.append(Series(str(part), points, Style.bars, colour=None if part == "other" else len(series)))
    yield Plot(chart.title, reading, series, Axis(unit), rows=rows)


_MAKERS: dict[str, Callable[[Chart], Iterator[Plot]]] = {
    "wer-rtfx": _tradeoff,
    "leaderboard": _leaderboard,
    "thresholds": _thresholds,
    "rtfx-batch-size": partial(_scaling, quantity="batch size"),
    "rtfx-beams": partial(_scaling, quantity="beams"),
    "time-by-stage": partial(_bars, unit="Seconds for an hour of audio", reading="Shorter is faster."),
    "route-shares": partial(_bars, unit="Share of clips (%)", reading="Clips that fall back cost the most."),
}
