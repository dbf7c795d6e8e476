"""Line charts: RTFx against batch size and beams, and WER and RTFx over time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bench.analysis.boards import Entry
from bench.analysis.grouping import evenly, grouped
from bench.analysis.results import Result
from bench.analysis.settings import BATCH, BEAMS, HARDWARE, VERSIONS
from bench.report.figures.canvas import COLOURS, DASHES, MARKERS, Chart, add_legend, is_narrow, log_axis, slug
from bench.report.figures.views import View, entry_record
from bench.report.names import common, full_names

_MOST_LINES = 6
_SWEEPS: dict[str, tuple[str, Callable[[Entry], int]]] = {
    BATCH: ("batch size", lambda entry: max(result.run.batch_size for result in entry.results)),
    BEAMS: ("beams", lambda entry: entry.setting[BEAMS] or 1),
}


class _Lines(NamedTuple):
    data: pd.DataFrame  # a row for each point
    signature: str  # what all lines share
    notes: list[str]


def scaling_charts(view: View, key: str) -> Iterator[Chart]:
    """`key` is BATCH or BEAMS. There is a line for each setting that ran at several values of it."""
    quantity, value = _SWEEPS[key]
    alike = grouped(view.entries, lambda entry: entry.setting.without(key)).values()
    swept = [sorted(line, key=value) for line in alike if len(set(map(value, line))) > 1]
    if not swept:
        return
    lines = _lines(swept, moving=[key], place=lambda entry: {quantity: value(entry)})
    yield Chart(
        name=slug("rtfx", quantity, view.title),
        title=f"RTFx against {quantity}: {view.title}",
        signature=lines.signature,
        data=lines.data,
        draw=partial(_draw_scaling, x=quantity),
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
        lines = _lines([[Entry([result]) for result in line] for line in together], moving=VERSIONS, place=version)
        yield Chart(
            name=slug("history", dataset),
            title=f"Over time: {dataset}",
            signature=lines.signature,
            data=lines.data,
            draw=_draw_history,
            notes=["Ticks give the date and the commit, or the code's digest outside a git checkout.", *lines.notes],
        )


def _lines(lines: list[list[Entry]], moving: Sequence[str], place: Callable[[Entry], dict[str, Any]]) -> _Lines:
    """`moving` has the keys that change along a line. If lines are too many, the methods take turns."""
    settings = [line[0].setting for line in lines]
    longest_first = sorted(range(len(lines)), key=lambda at: -len(lines[at]))
    turns = zip_longest(*grouped(longest_first, lambda at: settings[at].kind).values())
    drawn = [at for at in chain.from_iterable(turns) if at is not None][:_MOST_LINES]
    data = pd.DataFrame(
        entry_record(label, entry) | place(entry) | {"line": at, "drawn": at in drawn}
        for at, (label, line) in enumerate(zip(full_names(settings, moving), lines, strict=True))
        for entry in line
    )
    notes = View("", list(chain.from_iterable(lines))).notes
    if len(drawn) < len(lines):
        notes.insert(0, f"{len(drawn)} of {len(lines)} lines are drawn; the CSV has them all.")
    return _Lines(data, common(settings, moving), notes)


def _styled(data: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    for at, (_, points) in enumerate(data[data.drawn].groupby("line")):
        look = {"color": COLOURS[at], "marker": MARKERS[at], "linestyle": DASHES[at % len(DASHES)]}
        yield points, look | {"label": points.system.iloc[0]}


def _draw_scaling(figure: Figure, data: pd.DataFrame, x: str) -> None:
    axes = figure.add_subplot()
    for points, look in _styled(data):
        axes.plot(points[x], points.rtfx, **look)
        axes.vlines(points[x], points.rtfx_low, points.rtfx_high, color=look["color"], linewidth=0.6)
    axes.set(xscale="log", xlabel=x.capitalize())
    values = sorted(set(data[x][data.drawn]))
    gap = (values[-1] / values[0]) ** (0.11 if is_narrow(figure) else 0.05)  # so that no two ticks touch
    ticks = values[:1]
    for value in values:
        if value > ticks[-1] * gap:
            ticks.append(value)
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    log_axis(axes, "y", "RTFx (higher is faster)")
    axes.grid()
    add_legend(figure, axes.lines, [str(line.get_label()) for line in axes.lines])


def _draw_history(figure: Figure, data: pd.DataFrame) -> None:
    figure.set_figheight(3.4)
    accuracy, speed = figure.subplots(2, sharex=True)
    data = data[data.drawn].sort_values("created", kind="stable")
    version = data.commit.astype("string").str[:7].fillna(data.code.str[-7:])
    data = data.assign(tick=data.created.dt.strftime("%Y-%m-%d") + "\n" + version)
    repeat = data.groupby(["line", "tick"]).cumcount()  # each family has its own code, so that makes no step
    data["step"] = data.groupby([data.tick, repeat], sort=False).ngroup()
    for points, look in _styled(data):
        for axes, column in ((accuracy, "wer"), (speed, "rtfx")):
            axes.plot(points.step, points[column], **look)
            low = points[f"{column}_low"]
            high = points[f"{column}_high"]
            axes.vlines(points.step, low, high, color=look["color"], linewidth=0.6)
    ticks = dict(evenly(sorted(set(zip(data.step, data.tick, strict=True))), 3 if is_narrow(figure) else 6))
    speed.set_xticks(list(ticks), list(ticks.values()))
    speed.margins(x=0.08)
    accuracy.set_ylabel(f"{data.metric.iloc[0]} (%)")
    log_axis(speed, "y", "RTFx")
    for axes in (accuracy, speed):
        axes.grid()
    add_legend(figure, speed.lines, [str(line.get_label()) for line in speed.lines])
