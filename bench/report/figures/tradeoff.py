"""WER against RTFx: measured runs, with the Pareto front and a curve for each way to check a draft."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.analysis.grouping import evenly
from bench.analysis.settings import DRAFTER, GATE, METHOD, MODEL, VERIFIER, Kind, Setting
from bench.report.figures.canvas import COLOURS, Chart, add_legend, is_narrow, log_axis, slug
from bench.report.figures.labels import place_labels
from bench.report.figures.views import View
from bench.report.names import Name, draft_sources, names, phrase
from bench.scoring.pareto import pareto_front

Look = dict[str, Any]

LOOKS: dict[str, Look] = {
    Kind.ar: {"marker": "s", "color": "#000000", "linestyle": "none"},
    Kind.lossless: {"marker": "P", "color": COLOURS[3], "linestyle": "none"},
    Kind.both_checks: {"marker": "o", "color": COLOURS[0], "linestyle": "-"},
    Kind.verifier_only: {"marker": "^", "color": COLOURS[2], "linestyle": "-."},
    Kind.gate_only: {"marker": "v", "color": COLOURS[1], "linestyle": "--"},
    Kind.ctc: {"marker": "D", "color": COLOURS[4], "linestyle": "none"},
}
CURVES: dict[str, str] = {
    Kind.both_checks: "Speculative, both checks",
    Kind.verifier_only: Kind.verifier_only.value,
    Kind.gate_only: Kind.gate_only.value,
}
FRONT: Look = {"color": "#cccccc", "linewidth": 3, "zorder": 1, "solid_joinstyle": "miter"}
SPEED_LABEL = "RTFx (higher is faster)"
_SOLID: Look = {"linestyle": "none", "zorder": 3}
_PALE = _SOLID | {"alpha": 0.35, "zorder": 1.2}
_FILLS = ("full", "none", "left", "bottom", "right", "top")
_OTHER_MARKERS = ("X", "h", "<", ">", "p", "*")  # for the methods of outside families
_CROWD = 12  # above this many points, only the front and AR have labels and intervals


def tradeoff_chart(view: View) -> Chart:
    """Every entry of the view as a point."""
    curves = _curve_members(view)
    data = view.frame()
    data["pareto"] = pareto_front(data.wer, data.rtfx)
    data["on_curve"] = data.index.isin([row for members in curves for row in members])
    notes = [f"Bars are 95% intervals of the {view.metric} and, with repeats, the range of the RTFx."]
    if (data.kind == Kind.both_checks).any():
        notes.append("Labels give the entropy and confidence thresholds.")
    if len(data) > _CROWD:
        notes.append("Only some points have bars and labels, and those of other settings than a curve's are pale.")
    labels = list(map(_point_label, names(view.settings), data.on_curve))
    return Chart(
        name=slug(view.metric, "rtfx", view.title),
        title=f"{view.metric} against RTFx: {view.title}",
        signature=view.signature,
        data=data,
        draw=partial(_draw, curves=curves, labels=labels, series=_series(view.settings)),
        notes=notes + view.notes,
        runs=[result.name for entry in view.entries for result in entry.results],
    )


def curve(points: pd.DataFrame, speed: str) -> pd.DataFrame:
    """From strict to lax if one threshold moves; if both do, the best of their pairs."""
    if points.ctc_threshold.nunique() > 1 and points.confidence_threshold.nunique() > 1:
        return points[pareto_front(points.wer, points[speed])].sort_values(speed)
    return points.sort_values(["ctc_threshold", "confidence_threshold"], ascending=[True, False])


def finish_axes(axes: Axes, metric: str, speed_label: str = SPEED_LABEL, log_wer: bool = False) -> None:
    """Scales, labels and a grid for WER against speed. Call it once the data is drawn."""
    axes.margins(0.12, 0.1)
    log_axis(axes, "x", speed_label)
    if log_wer:
        log_axis(axes, "y", f"{metric} (%)")
    else:
        low, high = axes.get_ylim()
        axes.set(ylabel=f"{metric} (%)", ylim=(max(low, -0.03 * high), high))
    axes.grid()


def draw_intervals(axes: Axes, points: pd.DataFrame) -> None:
    """Bars for each point's interval of WER and range of RTFx."""
    axes.vlines(points.rtfx, points.wer_low, points.wer_high, color="#888888", linewidth=0.6, zorder=1.5)
    axes.hlines(points.wer, points.rtfx_low, points.rtfx_high, color="#888888", linewidth=0.6, zorder=1.5)


def _curve_members(view: View) -> list[list[int]]:
    """For each model and source of drafts: the positions of its largest sweep, with that sweep's AR and CTC."""

    def belongs(setting: Setting, swept: Setting) -> bool:
        if setting.kind != Kind.ar and setting[DRAFTER] != swept[DRAFTER]:
            return False
        return not any(setting.reads(key) for key in setting.differences(swept) if key not in (METHOD, GATE, VERIFIER))

    largest = [sweeps[-1].settings for sweeps in view.sweeps() if len(sweeps[-1].entries) > 1]
    return [[at for at, setting in enumerate(view.settings) if belongs(setting, swept[0])] for swept in largest]


def _series(settings: list[Setting]) -> list[str]:
    """What each point's colour stands for: its model, and its drafter unless the signature names that."""
    several_sources = len(draft_sources(settings)) > 1
    series = []
    for setting in settings:
        if setting[DRAFTER] and several_sources:
            series.append(f"{setting[MODEL]}, {phrase(DRAFTER, setting[DRAFTER])}")
        else:
            series.append(setting[MODEL])
    return series


def _point_label(name: Name, on_curve: bool) -> str:
    """Marker and colour tell the kind of check, the model and the drafter; a curve's AR end tells its settings."""
    if name.kind in CURVES:
        return name.thresholds if on_curve else ", ".join([name.thresholds, *name.details])
    return name.kind if on_curve and name.kind != Kind.ar else name.short


def _curves(data: pd.DataFrame, curves: list[list[int]], points: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The kind and the points of each curve that passes through `points`."""
    for rows in curves:
        members = data.loc[rows]
        for kind in CURVES:
            swept = members[(members.kind == kind) & members.index.isin(points.index)]
            if len(swept):
                ar = members[members.kind == Kind.ar]
                ctc = members[members.kind == Kind.ctc]
                yield kind, pd.concat([ar, curve(swept, "rtfx"), ctc])


def _kind_looks(kinds: pd.Series) -> dict[str, Look]:
    others = [kind for kind in kinds.unique() if kind not in LOOKS]
    return LOOKS | {
        kind: {"marker": marker, "color": COLOURS[5], "linestyle": "none"}
        for kind, marker in zip(others, cycle(_OTHER_MARKERS))
    }


def _draw(
    figure: Figure, data: pd.DataFrame, curves: list[list[int]], labels: list[str], series: list[str]
) -> Callable[[], None]:
    axes = figure.add_subplot()
    looks = _kind_looks(data.kind)
    series_key: dict[str, Line2D] = {}
    kind_key: dict[str, Line2D] = {}
    coloured_by_series = len(set(series)) > 1
    for at, (name, points) in enumerate(data.groupby(pd.Series(series), sort=False)):
        own: Look = {"markersize": 3.5 if len(data) > 4 * _CROWD else 5, "markeredgewidth": 0.7}
        if coloured_by_series:
            own |= {"color": COLOURS[at % len(COLOURS)], "fillstyle": _FILLS[at % len(_FILLS)]}
            series_key[str(name)] = Line2D([], [], marker="o", linestyle="none", **own)
        joined = dict(_curves(data, curves, points))
        fading = len(data) > _CROWD and bool(joined)
        for kind in points.kind.unique():
            same = points[points.kind == kind]
            look = looks[kind] | own
            for pale, some in same.groupby(~(same.on_curve | same.pareto) & fading):
                axes.plot(some.rtfx, some.wer, gid="points", **look | (_PALE if pale else _SOLID))
            if kind in joined:
                axes.plot(joined[kind].rtfx, joined[kind].wer, markevery=[], **look)
            else:
                look["linestyle"] = "none"
            if coloured_by_series:
                look |= {"color": "#555555", "fillstyle": "full"}
            kind_key[CURVES.get(kind, kind)] = Line2D([], [], **look)
    front = data[data.pareto].sort_values("rtfx")
    if len(front) > 1:
        kind_key["Pareto front"] = axes.step(front.rtfx, front.wer, where="pre", **FRONT)[0]
    marked = _marked(data, front, most=_CROWD // (3 if is_narrow(figure) else 2))
    draw_intervals(axes, marked)
    finish_axes(axes, data.metric.iloc[0])
    add_legend(figure, [*series_key.values(), *kind_key.values()], [*series_key, *kind_key])
    placed = [(labels[at], (data.rtfx[at], data.wer[at])) for at in marked.index]
    return partial(place_labels, axes, placed, data[["rtfx", "wer"]].to_numpy())


def _marked(data: pd.DataFrame, front: pd.DataFrame, most: int) -> pd.DataFrame:
    """The points that get a label and bars. In a crowd: each model's AR, and at most so many of the front."""
    if len(data) <= _CROWD:
        return data
    anchors = data[data.kind == Kind.ar].sort_values(["on_curve", "rtfx"]).groupby("model").tail(1)
    return data.loc[list(dict.fromkeys([*anchors.index, *evenly(list(front.index), most)]))]
