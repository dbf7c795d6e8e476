"""WER against RTFx: measured runs, with the Pareto front and a curve for each way to check a draft."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.analysis.boards import Entry
from bench.analysis.grouping import evenly
from bench.analysis.settings import Kind
from bench.report.figures.canvas import (
    GREY,
    MISTIMED,
    Chart,
    Look,
    add_legend,
    hollow_key,
    is_narrow,
    log_axis,
    paper,
    slug,
    unjoined,
)
from bench.report.figures.labels import place_labels
from bench.report.figures.traces import Trace, traces_and_labels
from bench.report.figures.views import View
from bench.scoring.pareto import pareto_front

FRONT: Look = {"color": GREY, "alpha": 0.3, "linewidth": 3, "zorder": 1, "solid_joinstyle": "miter"}
LEVEL: Look = {"color": "#555555", "linewidth": 0.8, "linestyle": ":", "zorder": 1}  # a baseline's WER
SPEED_LABEL = "RTFx"
_OTHERS: Look = {"marker": ".", "markersize": 3.5, "color": "#aaaaaa", "linestyle": "none", "zorder": 1.2}
_MOST_LABELS = {True: 10, False: 18}  # by whether the figure is narrow; more points than these are a crowd


def tradeoff_charts(view: View) -> Iterator[Chart]:
    """Every entry of the view as a point."""
    data = view.frame().join(pd.DataFrame(map(_paired, view.entries), dtype=float))
    sound = data[~data.contended] if not data.contended.all() else data
    data["pareto"] = data.index.isin(sound.index[pareto_front(sound.wer, sound.rtfx)])
    traces, labels = traces_and_labels(view, data)
    data["on_curve"] = data.index.isin([row for trace in traces for row in trace.line])
    yield Chart(
        name=slug(view.metric, "rtfx", view.title),
        title=f"{view.metric} against RTFx: {view.title}",
        signature=view.signature,
        data=data,
        draw=partial(_draw, traces=traces, labels=labels, all_in_full=bool(view.aliases)),
        notes=[*_reading_notes(view, data), *view.notes],
        runs=[result.name for result in view.results],
    )


def finish_axes(axes: Axes, metric: str, speed_label: str = SPEED_LABEL, log_wer: bool = False) -> None:
    """Scales, labels and a grid for WER against speed. Call it once the data is drawn."""
    axes.set_xscale("log")
    axes.margins(0.12, 0.12)
    log_axis(axes, "x", speed_label)
    if log_wer:
        log_axis(axes, "y", f"{metric} (%)")
    else:
        low, high = axes.get_ylim()
        axes.set(ylabel=f"{metric} (%)", ylim=(max(low, -0.03 * high), high))
    axes.grid(True)


def draw_bars(axes: Axes, points: pd.DataFrame, low: pd.Series, high: pd.Series) -> None:
    """For each point, a bar from `low` to `high` in WER, and one over the range of its RTFx."""
    look: Look = {"color": "#aaaaaa", "linewidth": 0.6, "zorder": 1.5}
    known = points.index[low[points.index].notna()]
    axes.vlines(points.rtfx[known], low[known], high[known], **look)
    axes.hlines(points.wer, points.rtfx_low, points.rtfx_high, **look)


def _paired(entry: Entry) -> dict[str, float | None]:
    test = entry.test
    low, high = test.interval if test else (None, None)
    return {"difference": test.difference if test else None, "difference_low": low, "difference_high": high}


def _anchors(data: pd.DataFrame) -> pd.Series:
    """For each model its fastest AR run, or its fastest run if it has none."""
    ranked = data.assign(ar=data.kind == Kind.ar).sort_values(["ar", "on_curve", "rtfx"])
    return data.index.to_series().isin(ranked.groupby("model").tail(1).index)


def _level(data: pd.DataFrame) -> float | None:
    """The WER of the points' baseline, unless they have none or several that differ."""
    levels = (data.wer - data.difference).dropna()
    return float(levels.median()) if len(levels) and levels.max() - levels.min() < 0.025 else None  # past rounding


def _reading_notes(view: View, data: pd.DataFrame) -> Iterator[str]:
    yield "Lower and further right is better."
    if data.difference.isna().all():
        yield f"Vertical bars are 95% intervals of the {view.metric}, and may run past the frame."
    else:
        yield "Vertical bars are 95% intervals of the paired difference from the baseline, and may run past the frame."
        yield from view.baseline_notes
    if _level(data) is not None:
        yield f"The dotted line is the baseline's {view.metric}."
    if (data.rtfx_low < data.rtfx_high).any():
        yield "Horizontal bars are the range of the RTFx over repeats."
    if (data.kind == Kind.both_checks).any() and not view.aliases:
        yield "A label such as 0.7/0.2 gives the thresholds of the gate and the verifier."
    if len(data) > _MOST_LABELS[True]:
        yield "Where points crowd, only some have bars and labels."


def _draw(
    figure: Figure, data: pd.DataFrame, traces: list[Trace], labels: list[str], all_in_full: bool
) -> Callable[[], None]:
    axes = figure.add_subplot()
    marked = _marked(data, _MOST_LABELS[is_narrow(figure)])
    if all_in_full:  # a paper's systems, none of which may go unnamed
        marked = data[data.index.isin(marked.index) | data.index.isin([one.rows[0] for one in traces if not one.name])]
    named = data.on_curve | data.index.isin(marked.index) | all_in_full
    key: dict[str, Line2D] = {}
    for trace in traces:
        points = data.loc[trace.rows][named[trace.rows]]
        for contended, some in points.groupby("contended"):
            hollow = {"markerfacecolor": paper()} if contended else {}
            axes.plot(some.rtfx, some.wer, gid="points", **unjoined(trace.look, zorder=3, **hollow))
        if trace.line:
            axes.plot(data.rtfx[trace.line], data.wer[trace.line], markevery=[], **trace.look)
        if trace.name and len(points):
            key[trace.name] = Line2D([], [], **(trace.look if trace.line else unjoined(trace.look)))
    if not named.all():
        key["Other settings"] = axes.plot(data.rtfx[~named], data.wer[~named], gid="points", **_OTHERS)[0]
    if data.contended[named].any():
        key[MISTIMED] = hollow_key()
    front = data[data.pareto].sort_values("rtfx")
    if len(front) > 1:
        key["Pareto front"] = axes.step(front.rtfx, front.wer, where="pre", **FRONT)[0]
    if data.difference.isna().all():
        draw_bars(axes, marked, data.wer_low, data.wer_high)
    else:
        level = data.wer - data.difference
        draw_bars(axes, marked, level + data.difference_low, level + data.difference_high)
    if (shared_level := _level(data)) is not None:
        axes.axhline(shared_level, **LEVEL)
    finish_axes(axes, data.metric.iloc[0])
    _frame_points(axes, data.wer)
    add_legend(figure, list(key.values()), list(key))
    placed = [(labels[at], (data.rtfx[at], data.wer[at])) for at in marked.index if labels[at]]
    return partial(place_labels, axes, placed, data[["rtfx", "wer"]].to_numpy())


def _frame_points(axes: Axes, wers: pd.Series) -> None:
    """Cut long bars short, so that they cannot flatten the differences between points."""
    if len(wers) > 1 and wers.max() > 0:
        room = max(wers.max() - wers.min(), 0.1 * wers.max())
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, wers.min() - 0.8 * room), min(high, wers.max() + 0.8 * room))


def _marked(data: pd.DataFrame, most: int) -> pd.DataFrame:
    """The points that get a label and bars: all, or in a crowd one of each model and some along the front."""
    if len(data) <= most:
        return data
    anchors = data.index[_anchors(data) | (data.on_curve & (data.kind == Kind.ctc))]
    front = data[data.pareto].drop(anchors, errors="ignore").sort_values("rtfx").index
    return data.loc[[*anchors, *evenly(list(front), max(3, 2 * most // 3 - len(anchors)))]]
