"""Line charts, and those of RTFx against batch size and beams."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bench.analysis.boards import Entry
from bench.analysis.grouping import grouped
from bench.analysis.settings import BATCH, BEAMS, MODEL, Setting
from bench.report.aliases import Aliases, system_names
from bench.report.captions import run_notes
from bench.report.figures.canvas import (
    MISTIMED,
    Chart,
    Look,
    add_legend,
    hollow_key,
    is_narrow,
    log_axis,
    nth_look,
    paper,
    slug,
    unjoined,
)
from bench.report.figures.views import View, entry_record
from bench.report.names import common

_MOST_LINES = 6
_SWEEPS: dict[str, tuple[str, Callable[[Entry], int]]] = {
    BATCH: ("batch size", lambda entry: max(result.run.batch_size for result in entry.results)),
    BEAMS: ("beams", lambda entry: entry.setting[BEAMS] or 1),
}


class Lines(NamedTuple):
    """What a line chart is made of."""

    data: pd.DataFrame  # a row for each point
    signature: str  # what all lines share
    notes: list[str]
    looks: dict[int, Look]  # of the lines that are drawn, with their labels


def scaling_charts(view: View, key: str) -> Iterator[Chart]:
    """`key` is BATCH or BEAMS. There is a line for each setting that ran at several values of it."""
    quantity, value = _SWEEPS[key]
    alike = grouped(view.entries, lambda entry: entry.setting.without(key)).values()
    swept = [sorted(line, key=value) for line in alike if len(set(map(value, line))) > 1]
    if not swept:
        return
    lines = lines_of(swept, [key], lambda entry: {quantity: value(entry)}, view.aliases)
    yield Chart(
        name=slug("rtfx", quantity, view.title),
        title=f"RTFx against {quantity}: {view.title}",
        signature=lines.signature,
        data=lines.data,
        draw=partial(_draw_scaling, x=quantity, looks=lines.looks),
        notes=lines.notes,
    )


def lines_of(
    lines: list[list[Entry]],
    moving: Sequence[str],
    place: Callable[[Entry], dict[str, Any]],
    aliases: Aliases,
    models: Sequence[str] = (),
) -> Lines:
    """`moving` has the keys that change along a line, and `place` gives a point's own columns.

    `models` name the lines' models, if those change too. If lines are too many, the methods take turns.
    """
    settings = [line[0].setting for line in lines]
    if models and not aliases:
        settings = [setting.with_value(MODEL, model) for setting, model in zip(settings, models, strict=True)]
    longest_first = sorted(range(len(lines)), key=lambda at: -len(lines[at]))
    turns = zip_longest(*grouped(longest_first, lambda at: settings[at].kind).values())
    drawn = [at for at in chain.from_iterable(turns) if at is not None][: None if aliases else _MOST_LINES]
    data = pd.DataFrame(
        entry_record(name, entry) | place(entry) | {"line": at, "drawn": at in drawn}
        for at, (name, line) in enumerate(zip(system_names(settings, aliases, moving), lines, strict=True))
        for entry in line
    )
    labels = system_names(settings, aliases, moving, short=True)
    drawn.sort()
    looks = series_looks([settings[at] for at in drawn], [labels[at] for at in drawn], aliases)
    notes = run_notes((label, entry) for label, line in zip(labels, lines, strict=True) for entry in line)
    if len(drawn) < len(lines):
        notes.insert(0, f"{len(drawn)} of {len(lines)} lines are drawn.")
    shared = settings if models and not aliases else [entry.setting for line in lines for entry in line]
    return Lines(data, common(shared, moving), notes, dict(zip(drawn, looks, strict=True)))


def series_looks(settings: Sequence[Setting], labels: Sequence[str], aliases: Aliases) -> list[Look]:
    """Each with its label. They are a paper's own, unless two of the settings are of one of its systems."""
    looks = [nth_look(at) for at in range(len(settings))]
    if aliases and len({aliases[setting] for setting in settings}) == len(settings):
        looks = [dict(aliases[setting].look) for setting in settings]
    return [look | {"label": label} for look, label in zip(looks, labels, strict=True)]


def draw_speeds(axes: Axes, data: pd.DataFrame, x: str, looks: dict[int, Look]) -> dict[str, Line2D]:
    """A line of RTFx for each look, which passes by the runs that were mistimed. Returns the legend's entries."""
    key = {}
    for at, look in looks.items():
        points = data[data.line == at]
        sound = points[~points.contended]
        key[look["label"]] = axes.plot(sound[x], sound.rtfx, **look)[0]
        axes.vlines(sound[x], sound.rtfx_low, sound.rtfx_high, color=look["color"], linewidth=0.6)
        mistimed = points[points.contended]
        if len(mistimed):
            axes.plot(mistimed[x], mistimed.rtfx, **unjoined(look, markerfacecolor=paper()))
    if data.contended.any():
        key[MISTIMED] = hollow_key()
    log_axis(axes, "y", "RTFx")
    axes.grid(True)
    return key


def _draw_scaling(figure: Figure, data: pd.DataFrame, x: str, looks: dict[int, Look]) -> None:
    axes = figure.add_subplot()
    key = draw_speeds(axes, data[data.drawn], x, looks)
    axes.set(xscale="log", xlabel=f"{x.capitalize()} (log scale)")
    values = sorted(set(data[x][data.drawn]))
    gap = (values[-1] / values[0]) ** (0.11 if is_narrow(figure) else 0.05)  # so that no two ticks touch
    ticks = values[:1]
    for value in values:
        if value > ticks[-1] * gap:
            ticks.append(value)
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    add_legend(figure, list(key.values()), list(key))
