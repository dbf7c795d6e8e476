"""Stacked bars for each data set: where the time went, and which route the clips took."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from bench.report import traits
from bench.report.figures.canvas import Chart, add_legend, is_narrow, slug, wrapped
from bench.report.figures.tradeoff import short_label
from bench.report.figures.views import View
from bench.report.results import Result, evenly, grouped
from bench.report.tables import CASCADE

# Neighbours differ in lightness and in hatch, so that the bars survive greyscale.
_LOOKS = {
    "cut": ("#CC79A7", "xxxx"),
    "encode": ("#0072B2", ""),
    "prefill": ("#E69F00", "||||"),
    "verify": ("#F0E442", "////"),
    "search": ("#56B4E9", "...."),
    "generate": ("#009E73", "\\\\\\\\"),
    "other": ("#FFFFFF", ""),
    "gate": ("#0072B2", ""),
    "fallback": ("#56B4E9", "...."),
}
_STAGES = ("cut", "encode", "prefill", "verify", "search", "generate", "other")
_MOST_BARS = 24
_AUDIO_HOUR_S = 3600


def breakdown_charts(title: str, views: Sequence[View]) -> Iterator[Chart]:
    """`views` hold a data set each."""
    results = [entry.results[0] for view in views for entry in view.entries]
    if timed := [result for result in results if result.run.stage_s and result.run.audio_s]:
        yield _chart("Time by stage", title, timed, _stage_times, "Seconds for an hour of audio")
    if routed := [result for result in results if any(map(result.share, CASCADE))]:
        yield _chart("Route shares", title, routed, _route_shares, "Share of clips (%)")


def _stage_times(result: Result) -> dict[str, float]:
    stage_s, hours = result.run.stage_s, result.run.audio_s / _AUDIO_HOUR_S
    return {stage: round(stage_s.get(stage, 0) / hours, 4) for stage in (*_STAGES, *stage_s)}


def _route_shares(result: Result) -> dict[str, float]:
    return {route: round(result.share(route), 2) for route in CASCADE}


def _chart(
    subject: str, title: str, results: list[Result], parts: Callable[[Result], dict[str, float]], unit: str
) -> Chart:
    systems = [result.traits for result in results]
    drawn = _chosen(results, max(4, _MOST_BARS // len({result.dataset for result in results})))
    data = pd.DataFrame(
        {"dataset": one.dataset, "system": name, "run": one.name, "drawn": one in drawn, **parts(one)}
        for name, one in zip(traits.names(systems), results, strict=True)
    ).fillna(0)
    notes = list(dict.fromkeys(note for result in results for note in result.run.notes))
    if len(drawn) < len(results):
        notes.insert(0, "The bars show the most swept setups; the CSV has every run.")
    draw = partial(_draw, unit=unit)
    return Chart(slug(subject, title), f"{subject}: {title}", traits.common(systems), data, draw, notes)


def _chosen(results: list[Result], most: int) -> set[Result]:
    """The same few systems on every data set: those of the most swept setups, each beside its AR."""
    setups = grouped(results, lambda one: traits.without((one.baseline or one).traits)).values()
    chosen: list[list[Result]] = []
    for setup in sorted(setups, key=len, reverse=True):
        systems = sorted(grouped(setup, lambda one: traits.without(one.traits)).values(), key=_in_order)
        if not chosen or len(chosen) + len(systems) <= most:
            chosen += evenly(systems, most)
    return {result for system in chosen for result in system}


def _in_order(system: list[Result]) -> tuple:
    return traits.order(system[0].traits)


def _draw(figure: Figure, data: pd.DataFrame, unit: str) -> None:
    axes = figure.add_subplot()
    data = data[data.drawn]
    margin_in = 1.65 if is_narrow(figure) else 3.2
    ticks: list[tuple[float, str, bool]] = []
    depth = 0.0  # in lines of text

    def add_tick(label: str, heading: bool) -> None:
        nonlocal depth
        text = wrapped(label, margin_in)
        lines = text.count("\n") + 1.35
        ticks.append((depth + lines / 2, text, heading))
        depth += lines

    for dataset, bars in data.groupby("dataset", sort=False):
        if data.dataset.nunique() > 1:
            add_tick(str(dataset), True)
        for system in bars.system:
            add_tick(short_label(system), False)
    places = [place for place, _, heading in ticks if not heading]
    left = 0
    for part in data.columns[4:]:
        if data[part].any():
            colour, hatch = _LOOKS.get(part, _LOOKS["other"])
            look = {"color": colour, "hatch": hatch, "edgecolor": "black", "linewidth": 0.4}
            axes.barh(places, data[part], 1.05, left, label=part, **look)  # type: ignore[arg-type]
            left += data[part].to_numpy()
    axes.set_yticks([tick[0] for tick in ticks], [tick[1] for tick in ticks])
    for label, (_, _, heading) in zip(axes.get_yticklabels(), ticks, strict=True):
        label.set_fontweight("bold" if heading else "normal")
    axes.set(ylim=(depth, 0))
    axes.set_xlabel(unit, loc="right" if is_narrow(figure) else "center")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    figure.set_figheight(0.8 + 0.13 * depth)
    add_legend(figure, *axes.get_legend_handles_labels())
