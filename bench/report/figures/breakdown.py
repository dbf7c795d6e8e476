"""Stacked bars for each data set: where the time went, and which route the clips took."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.analysis.results import Result
from bench.records import Route
from bench.report.figures.canvas import Chart, add_legend, is_narrow, slug
from bench.report.figures.rows import axes_of_rows, drawn_runs
from bench.report.figures.views import View
from bench.report.tables import CASCADE, own_routes

# Colour and hatch, in the order of the stack. Neighbours differ in both, so that the bars survive greyscale.
_STAGE_LOOKS = {
    "cut": ("#CC79A7", "xxxx"),
    "draft": ("#D55E00", "----"),
    "encode": ("#0072B2", ""),
    "prefill": ("#E69F00", "||||"),
    "verify": ("#F0E442", "////"),
    "search": ("#56B4E9", "...."),
    "generate": ("#009E73", "\\\\\\\\"),
    "other": ("#FFFFFF", ""),
}
_ROUTE_LOOKS = {
    Route.gate.value: _STAGE_LOOKS["encode"],
    Route.verify.value: _STAGE_LOOKS["verify"],
    Route.fallback.value: _STAGE_LOOKS["search"],
}
_SPARE_LOOKS = (("#BBBBBB", "++"), ("#882255", "oo"), ("#DDCC77", "**"), ("#44AA99", "xx"))  # for outside families
_OWN_COLUMNS = ("dataset", "system", "run", "drawn", "signature", "notes")
_AUDIO_HOUR_S = 3600
_TIME_UNIT = "Seconds for an hour of audio"


def stage_charts(title: str, views: Sequence[View]) -> Iterator[Chart]:
    """Where the time went. `views` hold a data set each."""
    if timed := _narrowed(title, views, lambda result: bool(result.run.stage_s and result.run.audio_s)):
        yield _chart("Time by stage", timed, _stage_times, _STAGE_LOOKS, unit=_TIME_UNIT)


def route_charts(title: str, views: Sequence[View]) -> Iterator[Chart]:
    """Where the clips ended. `views` hold a data set each."""
    if routed := _narrowed(title, views, lambda result: any(map(result.share, CASCADE)) or bool(own_routes(result))):
        yield _chart("Route shares", routed, _route_shares, _ROUTE_LOOKS, unit="Share of clips (%)")


def _narrowed(title: str, views: Sequence[View], keeps: Callable[[Result], bool]) -> View | None:
    entries = [entry for view in views for entry in view.entries if keeps(entry.results[0])]
    return View(title, entries, views[0].aliases) if entries else None


def _stage_times(result: Result) -> dict[str, float]:
    hours = result.run.audio_s / _AUDIO_HOUR_S
    return {stage: round(time_s / hours, 4) for stage, time_s in result.run.stage_s.items()}


def _route_shares(result: Result) -> dict[str, float]:
    return {route: round(result.share(route), 2) for route in result.run.routes}


def _chart(
    subject: str,
    view: View,
    parts_of: Callable[[Result], dict[str, float]],
    known_looks: dict[str, tuple[str, str]],
    unit: str,
) -> Chart:
    results = view.results
    drawn = drawn_runs(view)
    records = []
    for name, result in zip(view.names(), results, strict=True):
        record = {"dataset": result.dataset, "system": name, "run": result.name, "drawn": result in drawn}
        parts = dict.fromkeys(known_looks, 0.0) | parts_of(result)
        records.append(record | {f"{part}_" if part in _OWN_COLUMNS else part: size for part, size in parts.items()})
    data = pd.DataFrame(records).fillna(0)
    unknown = [column for column in data.columns if column not in (*_OWN_COLUMNS, *known_looks)]
    looks = known_looks | dict(zip(unknown, cycle(_SPARE_LOOKS)))
    notes = view.notes
    if len(drawn) < len(results):
        notes.insert(0, "The bars show the most swept setups.")
    mistimed = [result.run.contended and unit == _TIME_UNIT for result in results]
    if any(mistimed):
        notes.insert(0, "† Timed on a busy machine, so the bar is too long.")
    labels = [f"{name} †" if marked else name for name, marked in zip(view.names(short=True), mistimed, strict=True)]
    return Chart(
        name=slug(subject, view.title),
        title=f"{subject}: {view.title}",
        signature=view.signature,
        data=data,
        draw=partial(_draw, labels=labels, looks=looks, unit=unit),
        notes=notes,
    )


def _draw(figure: Figure, data: pd.DataFrame, labels: list[str], looks: dict[str, tuple[str, str]], unit: str) -> None:
    data = data[data.drawn]
    axes, places = axes_of_rows(figure, list(data.dataset), [labels[row] for row in data.index])
    left = np.zeros(len(places))
    for part, (colour, hatch) in looks.items():
        sizes = data[part].to_numpy()
        if sizes.any():
            axes.barh(
                places, sizes, height=1.05, left=left, label=part, color=colour, hatch=hatch, edgecolor="black", lw=0.4
            )
            left = left + sizes
    axes.set_xlabel(unit, loc="right" if is_narrow(figure) else "center")
    axes.set_xlim(0, 1.01 * left.max() or 1)
    add_legend(figure, axes.containers, [str(bars.get_label()) for bars in axes.containers])
