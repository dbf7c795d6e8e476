"""WER and RTFx over time, as a model's weights and the code change."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from bench.analysis.boards import Entry
from bench.analysis.grouping import grouped
from bench.analysis.history import MOVING, History
from bench.analysis.results import Result
from bench.analysis.settings import CODE, HARDWARE, MODEL, REVISION
from bench.report.aliases import Aliases
from bench.report.figures.canvas import LINE_SPACING, Chart, Look, add_legend, slug, text_width_in, wrapped
from bench.report.figures.series import draw_speeds, lines_of
from bench.report.names import without_owner

_HASH = 7  # characters
_TICK_IN = 0.9
_DODGE = 0.05  # of a step, between lines, so that their bars do not hide each other


def history_charts(histories: Sequence[History], aliases: Aliases | None = None) -> Iterator[Chart]:
    """One for each data set, with a line for each history."""

    def conditions(history: History) -> tuple[object, ...]:
        first = history.results[0]
        return first.dataset, first.setting[HARDWARE], first.setting.scoring, first.miniature

    timed = [history for history in histories if history.results[0].timed]
    for together in grouped(timed, conditions).values():
        dataset = together[0].results[0].dataset
        lines = lines_of(
            [[Entry([result]) for result in history.results] for history in together],
            moving=[key for key in MOVING if key != MODEL],
            place=partial(_step, {result: history for history in together for result in history.results}),
            aliases=aliases or {},
            models=[history.model for history in together],
        )
        reading = (
            "Runs are in order of date, and ticks name the checkpoint, revision or commit. A bar is the 95% interval "
            "of the paired difference from the run before."
        )
        yield Chart(
            name=slug("history", dataset),
            title=f"Over time: {dataset}",
            signature=lines.signature,
            data=lines.data,
            draw=partial(_draw, looks=lines.looks),
            notes=[reading, *lines.notes],
        )


def _step(history_of: dict[Result, History], entry: Entry) -> dict[str, object]:
    result = entry.results[0]
    history = history_of[result]
    test = history.tests.get(result)
    low, high = test.difference.interval if test else (math.nan, math.nan)
    return {
        "created": result.created,
        "version": _version(history, result),
        "commit": result.run.commit,
        **{key: result.setting[key] for key in MOVING},
        "difference": test.difference.difference if test else math.nan,
        "difference_low": low,
        "difference_high": high,
    }


def _version(history: History, result: Result) -> str:
    """The first of these that changes along the history: the model's folder, its revision, or else the code."""
    if len({one.model for one in history.results}) > 1:
        shared = set.intersection(*(set(one.model.split("/")) for one in history.results))
        return "/".join(part for part in result.model.split("/") if part not in shared) or without_owner(result.model)
    if len({one.setting[REVISION] for one in history.results}) > 1:
        return str(result.setting[REVISION])[:_HASH]
    return result.run.commit[:_HASH] if result.run.commit else str(result.setting[CODE])[-_HASH:]


def _draw(figure: Figure, data: pd.DataFrame, looks: dict[int, Look]) -> None:
    figure.set_figheight(3.2)
    accuracy, speed = figure.subplots(2, sharex=True)
    data = data[data.drawn].sort_values("created", kind="stable")
    versions = data.version.map(lambda version: wrapped(version, _TICK_IN))
    data = data.assign(tick=data.created.dt.strftime("%Y-%m-%d") + "\n" + versions)
    repeat = data.groupby(["line", "tick"]).cumcount()  # each family has its own code, so that makes no step
    data["step"] = data.groupby([data.tick, repeat], sort=False).ngroup()
    data["place"] = data.step + _DODGE * (data.line.rank(method="dense") - (len(looks) + 1) / 2)
    for at, look in looks.items():
        points = data[data.line == at]
        accuracy.plot(points.place, points.wer, **look)
        tested = points.dropna(subset="difference")
        before = tested.wer - tested.difference
        ends = (before + tested.difference_low, before + tested.difference_high)
        accuracy.vlines(tested.place, *ends, color=look["color"], linewidth=0.6)
    key = draw_speeds(speed, data, "place", looks)
    steps = sorted(set(zip(data.step, data.tick, strict=True)))
    room = int((figure.get_figwidth() - 0.6) / (max(text_width_in(tick) for _, tick in steps) + 0.1))
    ticks = dict(steps[:: math.ceil(len(steps) / max(1, room))])
    speed.set_xticks(list(ticks), list(ticks.values()), linespacing=LINE_SPACING)
    speed.set_xlim(-0.5, len(steps) - 0.5)
    accuracy.set_ylabel(f"{data.metric.iloc[0]} (%)")
    accuracy.grid(True)
    figure.align_ylabels()
    add_legend(figure, list(key.values()), list(key))
