"""Latency against load, and the percentiles of runs and their routes."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bench.analysis.grouping import evenly, grouped
from bench.analysis.results import Result
from bench.analysis.settings import HARDWARE, RATE, SCENARIO
from bench.records import PERCENTILES, Latency
from bench.report.aliases import Aliases, system_names
from bench.report.figures.canvas import (
    Chart,
    Look,
    add_legend,
    hollow_key,
    is_narrow,
    line_in,
    log_axis,
    nth_look,
    paper,
    plain_number,
    slug,
    unjoined,
    wrapped,
)
from bench.report.latency_tables import percentile_record, rows_needed_note
from bench.report.names import common

_MOST_SYSTEMS = 8
_ALL_ROUTES = "all"


def load_charts(results: Sequence[Result], aliases: Aliases) -> Iterator[Chart]:
    """A line for each setting that ran at several rates."""
    for peers in _comparable(results):
        lines = _rate_sweeps(peers)
        if not lines:
            continue
        settings = [line[0].setting for line in lines]
        labels = system_names(settings, aliases, [RATE], short=True)
        data = pd.DataFrame(
            _record(label, result, result.run.latency) | {"line": at}
            for at, (label, line) in enumerate(zip(labels, lines, strict=True))
            for result in line
        )
        looks = {at: nth_look(at) | {"label": label} for at, label in enumerate(labels[:_MOST_SYSTEMS])}
        if _percentiles_in(data[data.line.isin(looks)]):
            runs = [result for line in lines for result in line]
            yield Chart(
                name=slug("latency-load", peers[0].dataset),
                title=f"Latency against load: {peers[0].dataset}",
                signature=common(settings, [RATE]),
                data=data,
                draw=partial(_draw_load, looks=looks),
                notes=_notes(data, runs, systems=len(lines)),
                runs=[result.name for result in runs],
            )


def percentile_charts(results: Sequence[Result], aliases: Aliases) -> Iterator[Chart]:
    """For the runs that are on no line of `load_charts`: a row for each, and one for each of its routes."""
    for peers in _comparable(results):
        swept = {result for line in _rate_sweeps(peers) for result in line}
        runs = [result for result in peers if result not in swept]
        settings = [result.setting for result in runs]
        records = []
        for at, label in enumerate(system_names(settings, aliases, short=True) if runs else ()):
            run = runs[at].run
            routes = {_ALL_ROUTES: run.latency} | (run.route_latency if len(run.route_latency) > 1 else {})
            for route, latency in routes.items():
                records.append(_record(label, runs[at], latency) | {"route": route, "drawn": at < _MOST_SYSTEMS})
        data = pd.DataFrame(records)
        if len(data) > 1 and _percentiles_in(data[data.drawn]):
            yield Chart(
                name=slug("latency", peers[0].dataset),
                title=f"Latency: {peers[0].dataset}",
                signature=common(settings),
                data=data,
                draw=_draw_percentiles,
                notes=_notes(data, runs, systems=len(runs)),
                runs=[result.name for result in runs],
            )


def _comparable(results: Sequence[Result]) -> list[list[Result]]:
    def conditions(result: Result) -> tuple[object, ...]:
        setting = result.setting
        hardware = (
            None if result.run.config["model"].get("url") else setting[HARDWARE]
        )  # servers may be set side by side
        return result.dataset, hardware, setting.scoring, setting[SCENARIO], result.miniature

    measured = sorted((result for result in results if result.run.latency), key=lambda result: result.setting.order)
    return list(grouped(measured, conditions).values())


def _rate_sweeps(results: Sequence[Result]) -> list[list[Result]]:
    alike = grouped(results, lambda result: result.setting.without(RATE)).values()
    return [sorted(line, key=lambda result: result.setting[RATE] or 0) for line in alike if len(line) > 1]


def _record(label: str, result: Result, latency: Latency | None) -> dict[str, object]:
    assert latency
    run = result.run
    return {
        "system": label,
        "rate": result.setting[RATE],
        "rows": latency.rows,
        **percentile_record(latency),
        "overloaded": run.overloaded,
        "contended": run.contended,
        "runs": result.name,
    }


def _percentiles_in(data: pd.DataFrame) -> list[str]:
    return [name for name in PERCENTILES if data[f"{name}_s"].notna().any()]


def _notes(data: pd.DataFrame, results: Sequence[Result], systems: int) -> list[str]:
    notes = ["Bars are 95% intervals; one that stops at its point has no bound on that side."]
    if any(data[f"{name}_s"].isna().any() for name in PERCENTILES):
        notes.append(f"A percentile is left out where requests failed or rows are too few. {rows_needed_note()}")
    if systems > _MOST_SYSTEMS:
        notes.append(f"{_MOST_SYSTEMS} of {systems} systems are drawn.")
    return notes + list(dict.fromkeys(note for result in results for note in result.run.notes))


def _bars(points: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The percentile, and the ends of its bar."""
    values, low, high = (points[f"{name}_s{end}"].astype(float) for end in ("", "_low", "_high"))
    return values, low.fillna(values), high.fillna(values)


def _is_doubtful(data: pd.DataFrame) -> pd.Series:
    return data.overloaded | data.contended


def _add_key(figure: Figure, key: dict[str, object], data: pd.DataFrame) -> None:
    doubts = {"overloaded": data.overloaded.any(), "timed on a busy machine": data.contended.any()}
    if any(doubts.values()):
        key[" or ".join(doubt for doubt, applies in doubts.items() if applies).capitalize()] = hollow_key()
    add_legend(figure, list(key.values()), list(key))


def _draw_load(figure: Figure, data: pd.DataFrame, looks: dict[int, Look]) -> None:
    data = data[data.line.isin(looks)]
    names = _percentiles_in(data)
    narrow = is_narrow(figure)
    if narrow:
        figure.set_figheight(1.1 + 1.1 * len(names))
    shape = (len(names), 1) if narrow else (1, len(names))
    panels: list[Axes] = list(figure.subplots(*shape, sharex=True, sharey=True, squeeze=False).flat)
    key: dict[str, object] = {}
    for axes, name in zip(panels, names, strict=True):
        for at, look in looks.items():
            points = data[data.line == at]
            values, low, high = _bars(points, name)
            key[look["label"]] = axes.plot(points.rate, values, **look)[0]
            axes.vlines(points.rate, low, high, color=look["color"], linewidth=0.6)
            hollow = unjoined(look, markerfacecolor=paper(), zorder=3)
            axes.plot(points.rate[_is_doubtful(points)], values[_is_doubtful(points)], **hollow)
        axes.set(title=name, xscale="log")
        axes.grid(True)
    rates = evenly(sorted(set(data.rate)), 5)
    panels[0].set_xticks(rates, [plain_number(rate, 3) for rate in rates])
    panels[0].xaxis.set_minor_locator(NullLocator())
    log_axis(panels[len(panels) // 2 if narrow else 0], "y", "Latency (s)")
    for axes in panels[-1:] if narrow else panels:
        axes.set_xlabel("Requests a second (log scale)")
    _add_key(figure, key, data)


def _draw_percentiles(figure: Figure, data: pd.DataFrame) -> None:
    names = _percentiles_in(data[data.drawn])
    data = data[data.drawn].reset_index()
    width_in = 0.4 * figure.get_figwidth()
    labels = [
        wrapped(row.system if row.route == _ALL_ROUTES else f"{row.route} ({row.rows:,})", width_in)
        for row in data.itertuples()
    ]
    most_lines = max(label.count("\n") + 1 for label in labels)
    figure.set_figheight(0.7 + len(labels) * (0.1 + most_lines * line_in()))
    axes = figure.add_subplot()
    key: dict[str, object] = {}
    for at, name in enumerate(names):
        look = unjoined(nth_look(at))
        places = pd.Series(data.index + 0.2 * (at - (len(names) - 1) / 2))
        values, low, high = _bars(data, name)
        key[name] = axes.plot(values, places, **look)[0]
        axes.hlines(places, low, high, color=look["color"], linewidth=0.8)
        axes.plot(values[_is_doubtful(data)], places[_is_doubtful(data)], **look, markerfacecolor=paper(), zorder=3)
    axes.set_yticks(data.index, labels, fontsize="small")
    for tick, route in zip(axes.get_yticklabels(), data.route, strict=True):
        tick.set_fontstyle("normal" if route == _ALL_ROUTES else "italic")
    axes.set_ylim(len(data) - 0.5, -0.5)
    log_axis(axes, "x", "Latency (s)")
    axes.grid(True, axis="x")
    _add_key(figure, key, data)
