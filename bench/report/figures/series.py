"""Line charts: RTFx against batch size and beams, and WER and RTFx over time."""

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
from bench.analysis.grouping import evenly, grouped
from bench.analysis.results import Result
from bench.analysis.settings import BATCH, BEAMS, HARDWARE, VERSIONS
from bench.report.aliases import Aliases, system_names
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
)
from bench.report.figures.views import View, entry_record
from bench.report.names import common

_MOST_LINES = 6
_SWEEPS: dict[str, tuple[str, Callable[[Entry], int]]] = {
    BATCH: ("batch size", lambda entry: max(result.run.batch_size for result in entry.results)),
    BEAMS: ("beams", lambda entry: entry.setting[BEAMS] or 1),
}


class _Lines(NamedTuple):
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
    lines = _lines(swept, [key], lambda entry: {quantity: value(entry)}, view.aliases)
    yield Chart(
        name=slug("rtfx", quantity, view.title),
        title=f"RTFx against {quantity}: {view.title}",
        signature=lines.signature,
        data=lines.data,
        draw=partial(_draw_scaling, x=quantity, looks=lines.looks),
        notes=lines.notes,
    )


def history_charts(runs: Sequence[Result]) -> Iterator[Chart]:
    """A line for each experiment that ran more than once."""
    oldest_first = sorted(runs, key=lambda result: result.created)
    reruns = [same for same in grouped(oldest_first, lambda result: result.experiment).values() if len(same) > 1]

    def conditions(line: list[Result]) -> tuple[object, ...]:
        return line[0].dataset, line[0].setting[HARDWARE], line[0].setting.scoring, line[0].miniature

    def version(entry: Entry) -> dict[str, object]:
        result = entry.results[0]
        return {"created": result.created, "commit": result.run.commit, **{key: entry.setting[key] for key in VERSIONS}}

    for together in grouped(reruns, conditions).values():
        dataset = together[0][0].dataset
        lines = _lines([[Entry([result]) for result in line] for line in together], VERSIONS, version, {})
        yield Chart(
            name=slug("history", dataset),
            title=f"Over time: {dataset}",
            signature=lines.signature,
            data=lines.data,
            draw=partial(_draw_history, looks=lines.looks),
            notes=["Ticks give the date and the commit, or the code's digest outside a git checkout.", *lines.notes],
        )


def _lines(
    lines: list[list[Entry]], moving: Sequence[str], place: Callable[[Entry], dict[str, Any]], aliases: Aliases
) -> _Lines:
    """`moving` has the keys that change along a line. If lines are too many, the methods take turns."""
    settings = [line[0].setting for line in lines]
    longest_first = sorted(range(len(lines)), key=lambda at: -len(lines[at]))
    turns = zip_longest(*grouped(longest_first, lambda at: settings[at].kind).values())
    drawn = [at for at in chain.from_iterable(turns) if at is not None][: None if aliases else _MOST_LINES]
    data = pd.DataFrame(
        entry_record(label, entry) | place(entry) | {"line": at, "drawn": at in drawn}
        for at, (label, line) in enumerate(zip(system_names(settings, aliases, moving), lines, strict=True))
        for entry in line
    )
    notes = View("", list(chain.from_iterable(lines)), aliases).notes
    if len(drawn) < len(lines):
        notes.insert(0, f"{len(drawn)} of {len(lines)} lines are drawn.")
    labels = system_names(settings, aliases, moving, short=True)
    looks = {at: nth_look(rank) | {"label": labels[at]} for rank, at in enumerate(sorted(drawn))}
    if len({aliases.get(setting) for setting in settings} - {None}) == len(lines):
        looks = {at: look | dict(aliases[settings[at]].look) for at, look in looks.items()}
    return _Lines(data, common(settings, moving), notes, looks)


def _draw_speeds(axes: Axes, data: pd.DataFrame, x: str, looks: dict[int, Look]) -> dict[str, Line2D]:
    """A line of RTFx for each look, which passes by the runs that were mistimed. Returns the legend's entries."""
    key = {}
    for at, look in looks.items():
        points = data[data.line == at]
        sound = points[~points.contended]
        key[look["label"]] = axes.plot(sound[x], sound.rtfx, **look)[0]
        axes.vlines(sound[x], sound.rtfx_low, sound.rtfx_high, color=look["color"], linewidth=0.6)
        mistimed = points[points.contended]
        if len(mistimed):
            axes.plot(mistimed[x], mistimed.rtfx, **look | {"linestyle": "none", "markerfacecolor": paper()})
    if data.contended.any():
        key[MISTIMED] = hollow_key()
    log_axis(axes, "y", "RTFx")
    axes.grid(True)
    return key


def _draw_scaling(figure: Figure, data: pd.DataFrame, x: str, looks: dict[int, Look]) -> None:
    axes = figure.add_subplot()
    key = _draw_speeds(axes, data[data.drawn], x, looks)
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


def _draw_history(figure: Figure, data: pd.DataFrame, looks: dict[int, Look]) -> None:
    figure.set_figheight(3.4)
    accuracy, speed = figure.subplots(2, sharex=True)
    data = data[data.drawn].sort_values("created", kind="stable")
    version = data.commit.astype("string").str[:7].fillna(data.code.str[-7:])
    data = data.assign(tick=data.created.dt.strftime("%Y-%m-%d") + "\n" + version)
    repeat = data.groupby(["line", "tick"]).cumcount()  # each family has its own code, so that makes no step
    data["step"] = data.groupby([data.tick, repeat], sort=False).ngroup()
    for at, look in looks.items():
        points = data[data.line == at]
        accuracy.plot(points.step, points.wer, **look)
    key = _draw_speeds(speed, data, "step", looks)
    ticks = dict(evenly(sorted(set(zip(data.step, data.tick, strict=True))), 3 if is_narrow(figure) else 6))
    speed.set_xticks(list(ticks), list(ticks.values()))
    speed.margins(x=0.08)
    accuracy.set_ylabel(f"{data.metric.iloc[0]} (%)")
    accuracy.grid(True)
    add_legend(figure, list(key.values()), list(key))
