"""Line charts: RTFx against batch size and beams, and WER and RTFx over time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bench.report import traits
from bench.report.boards import Entry
from bench.report.figures.canvas import COLOURS, DASHES, MARKERS, Chart, add_legend, is_narrow, log_axis, slug
from bench.report.figures.views import View, entry_record
from bench.report.results import Result, evenly, grouped
from bench.report.traits import BATCH, BEAMS, VERSIONS

_MOST_LINES = 6
_SWEEPS: dict[str, tuple[str, Callable[[Entry], int]]] = {
    BATCH: ("batch size", lambda entry: max(result.run.batch_size for result in entry.results)),
    BEAMS: ("beams", lambda entry: entry.traits[BEAMS] or 1),
}


def scaling_charts(view: View, key: str) -> Iterator[Chart]:
    """`key` is BATCH or BEAMS. There is a line for each system that ran at several values of it."""
    quantity, value = _SWEEPS[key]
    systems = grouped(view.entries, lambda entry: traits.without(entry.traits, key)).values()
    if lines := [sorted(line, key=value) for line in systems if len(set(map(value, line))) > 1]:
        data, signature, notes = _lines(lines, [key], lambda entry: {quantity: value(entry)})
        title = f"RTFx against {quantity}: {view.title}"
        yield Chart(
            slug("rtfx", quantity, view.title), title, signature, data, partial(_draw_scaling, x=quantity), notes
        )


def history_charts(runs: Sequence[Result]) -> Iterator[Chart]:
    """A line for each setting that ran more than once. `runs` are oldest first."""
    reruns = [same for same in grouped(runs, lambda result: result.setting).values() if len(same) > 1]

    def conditions(line: list[Result]) -> tuple[str, str, str, bool]:
        return line[0].dataset, line[0].traits["hardware"], line[0].traits["scoring"], line[0].miniature

    def version(entry: Entry) -> dict[str, object]:
        result = entry.results[0]
        return {"created": result.created, "commit": result.run.commit, **{key: entry.traits[key] for key in VERSIONS}}

    for (dataset, *_), lines in grouped(reruns, conditions).items():
        data, signature, notes = _lines([[Entry([one]) for one in line] for line in lines], VERSIONS, version)
        notes.insert(0, "Ticks give the date and the commit, or the code's digest outside a git checkout.")
        yield Chart(slug("history", dataset), f"Over time: {dataset}", signature, data, _draw_history, notes)


def _lines(
    lines: list[list[Entry]], moving: Sequence[str], place: Callable[[Entry], dict[str, Any]]
) -> tuple[pd.DataFrame, str, list[str]]:
    """The points, what all lines share, and notes. If lines are too many, the methods take turns."""
    systems = [line[0].traits for line in lines]
    longest_first = sorted(range(len(lines)), key=lambda at: -len(lines[at]))
    turns = zip_longest(*grouped(longest_first, lambda at: traits.kind(systems[at])).values())
    drawn = [at for at in chain(*turns) if at is not None][:_MOST_LINES]
    data = pd.DataFrame(
        entry_record(name, entry) | place(entry) | {"line": at, "drawn": at in drawn}
        for at, (name, line) in enumerate(zip(traits.names(systems, moving), lines, strict=True))
        for entry in line
    )
    notes = View("", list(chain(*lines))).notes
    if len(drawn) < len(lines):
        notes.insert(0, f"{len(drawn)} of {len(lines)} lines are drawn; the CSV has them all.")
    return data, traits.common(systems, moving), notes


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
        ticks += [value] * (value > ticks[-1] * gap)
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
    data["step"] = data.groupby(["tick", *VERSIONS], sort=False).ngroup()
    for points, look in _styled(data):
        for axes, column in ((accuracy, "wer"), (speed, "rtfx")):
            axes.plot(points.step, points[column], **look)
            ends = points[f"{column}_low"], points[f"{column}_high"]
            axes.vlines(points.step, *ends, color=look["color"], linewidth=0.6)
    ticks = dict(evenly(sorted(set(zip(data.step, data.tick, strict=True))), 3 if is_narrow(figure) else 6))
    speed.set_xticks(list(ticks), list(ticks.values()))
    speed.margins(x=0.08)
    accuracy.set_ylabel("WER (%)")
    log_axis(speed, "y", "RTFx")
    for axes in (accuracy, speed):
        axes.grid()
    add_legend(figure, speed.lines, [str(line.get_label()) for line in speed.lines])
