"""Stacked bars for each data set: where the time went, and which route the clips took."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.analysis.grouping import evenly, grouped
from bench.analysis.results import Result
from bench.records import Route
from bench.report.figures.canvas import Chart, add_legend, is_narrow, slug, wrapped
from bench.report.figures.views import View
from bench.report.names import common, names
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
_MOST_BARS = 24
_AUDIO_HOUR_S = 3600


class _Tick(NamedTuple):
    place: float  # in lines of text from the top
    text: str
    heading: bool


def breakdown_charts(title: str, views: Sequence[View]) -> Iterator[Chart]:
    """`views` hold a data set each."""
    results = [entry.results[0] for view in views for entry in view.entries]
    if timed := [result for result in results if result.run.stage_s and result.run.audio_s]:
        yield _chart("Time by stage", title, timed, _stage_times, _STAGE_LOOKS, unit="Seconds for an hour of audio")
    if routed := [result for result in results if any(map(result.share, CASCADE)) or own_routes(result)]:
        yield _chart("Route shares", title, routed, _route_shares, _ROUTE_LOOKS, unit="Share of clips (%)")


def _stage_times(result: Result) -> dict[str, float]:
    hours = result.run.audio_s / _AUDIO_HOUR_S
    return {stage: round(time_s / hours, 4) for stage, time_s in result.run.stage_s.items()}


def _route_shares(result: Result) -> dict[str, float]:
    return {route: round(result.share(route), 2) for route in result.run.routes}


def _chart(
    subject: str,
    title: str,
    results: list[Result],
    parts_of: Callable[[Result], dict[str, float]],
    known_looks: dict[str, tuple[str, str]],
    unit: str,
) -> Chart:
    settings = [result.setting for result in results]
    named = names(settings)
    datasets = {result.dataset for result in results}
    drawn = _chosen(results, most=max(4, _MOST_BARS // len(datasets)))
    records = []
    for name, result in zip(named, results, strict=True):
        record = {"dataset": result.dataset, "system": str(name), "run": result.name, "drawn": result in drawn}
        parts = dict.fromkeys(known_looks, 0.0) | parts_of(result)
        records.append(record | {f"{part}_" if part in _OWN_COLUMNS else part: size for part, size in parts.items()})
    data = pd.DataFrame(records).fillna(0)
    unknown = [column for column in data.columns if column not in (*_OWN_COLUMNS, *known_looks)]
    looks = known_looks | dict(zip(unknown, cycle(_SPARE_LOOKS)))
    notes = list(dict.fromkeys(note for result in results for note in result.run.notes))
    if len(drawn) < len(results):
        notes.insert(0, "The bars show the most swept setups; the CSV has every run.")
    return Chart(
        name=slug(subject, title),
        title=f"{subject}: {title}",
        signature=common(settings),
        data=data,
        draw=partial(_draw, labels=[name.short for name in named], looks=looks, unit=unit),
        notes=notes,
    )


def _chosen(results: list[Result], most: int) -> set[Result]:
    """The same few settings on every data set: those of the most swept setups, each beside its AR."""
    setups = grouped(results, lambda result: (result.baseline or result).setting).values()
    chosen: list[list[Result]] = []
    for setup in sorted(setups, key=len, reverse=True):
        by_setting = grouped(setup, lambda result: result.setting)
        in_order = [by_setting[setting] for setting in sorted(by_setting, key=lambda setting: setting.order)]
        if not chosen or len(chosen) + len(in_order) <= most:
            chosen += evenly(in_order, most)
    return {result for runs in chosen for result in runs}


def _ticks(data: pd.DataFrame, labels: list[str], margin_in: float) -> tuple[list[_Tick], float]:
    """A tick for each bar, under a heading for each data set if there are several; and their height in lines."""
    texts = []
    for dataset, bars in data.groupby("dataset", sort=False):
        if data.dataset.nunique() > 1:
            texts.append((str(dataset), True))
        texts += [(labels[at], False) for at in bars.index]
    ticks = []
    depth = 0.0
    for label, heading in texts:
        text = wrapped(label, margin_in)
        lines = text.count("\n") + 1.35
        ticks.append(_Tick(depth + lines / 2, text, heading))
        depth += lines
    return ticks, depth


def _draw(figure: Figure, data: pd.DataFrame, labels: list[str], looks: dict[str, tuple[str, str]], unit: str) -> None:
    axes = figure.add_subplot()
    data = data[data.drawn]
    ticks, depth = _ticks(data, labels, margin_in=1.65 if is_narrow(figure) else 3.2)
    places = [tick.place for tick in ticks if not tick.heading]
    left = np.zeros(len(places))
    for part, (colour, hatch) in looks.items():
        sizes = data[part].to_numpy()
        if sizes.any():
            axes.barh(
                places, sizes, height=1.05, left=left, label=part, color=colour, hatch=hatch, edgecolor="black", lw=0.4
            )
            left = left + sizes
    axes.set_yticks([tick.place for tick in ticks], [tick.text for tick in ticks])
    for label, tick in zip(axes.get_yticklabels(), ticks, strict=True):
        label.set_fontweight("bold" if tick.heading else "normal")
    axes.set(ylim=(depth, 0))
    axes.set_xlabel(unit, loc="right" if is_narrow(figure) else "center")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    figure.set_figheight(0.8 + 0.13 * depth)
    add_legend(figure, axes.containers, [str(bars.get_label()) for bars in axes.containers])
