"""WER against RTFx: measured runs, with the Pareto front and a curve for each way to check a draft."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.report import traits
from bench.report.figures.canvas import COLOURS, Chart, add_legend, is_narrow, log_axis, slug
from bench.report.figures.labels import place_labels
from bench.report.figures.views import View
from bench.report.results import evenly, grouped
from bench.report.traits import BOTH_CHECKS, GATE, GATE_ONLY, METHOD, VERIFIER, VERIFIER_ONLY
from bench.scoring.pareto import pareto_front

LOOKS: dict[str, dict[str, Any]] = {
    "AR": {"marker": "s", "color": "#000000", "linestyle": "none"},
    "Lossless": {"marker": "P", "color": COLOURS[3], "linestyle": "none"},
    BOTH_CHECKS: {"marker": "o", "color": COLOURS[0], "linestyle": "-"},
    VERIFIER_ONLY: {"marker": "^", "color": COLOURS[2], "linestyle": "-."},
    GATE_ONLY: {"marker": "v", "color": COLOURS[1], "linestyle": "--"},
    "CTC": {"marker": "D", "color": COLOURS[4], "linestyle": "none"},
}
CURVES = {BOTH_CHECKS: "Speculative, both checks", VERIFIER_ONLY: VERIFIER_ONLY, GATE_ONLY: GATE_ONLY}
FRONT: dict[str, Any] = {"color": "#cccccc", "linewidth": 3, "zorder": 1, "solid_joinstyle": "miter"}
SPEED_LABEL = "RTFx (higher is faster)"
_SOLID: dict[str, Any] = {"linestyle": "none", "zorder": 3}
_PALE = _SOLID | {"alpha": 0.35, "zorder": 1.2}
_FILLS = ("full", "none", "left", "bottom", "right", "top")
_CROWD = 12  # above this many points, only the front and AR have labels and intervals


def tradeoff_chart(view: View) -> Chart:
    data = view.frame()
    data["pareto"] = pareto_front(data.wer, data.rtfx)
    data["on_curve"] = _curve_members(view)
    notes = ["Bars are 95% intervals of the WER and, with repeats, the range of the RTFx."]
    if (data.kind == BOTH_CHECKS).any():
        notes.append("Labels give the entropy and confidence thresholds.")
    if len(data) > _CROWD:
        notes.append("Only some points have bars and labels, and those of other settings than a curve's are pale.")
    title = f"WER against RTFx: {view.title}"
    return Chart(slug("wer-rtfx", view.title), title, view.signature(), data, _draw, notes + view.notes)


def curve(points: pd.DataFrame, speed: str) -> pd.DataFrame:
    """From strict to lax if one threshold moves; if both do, the best of their pairs."""
    if points.ctc_threshold.nunique() > 1 and points.confidence_threshold.nunique() > 1:
        return points[pareto_front(points.wer, points[speed])].sort_values(speed)
    return points.sort_values(["ctc_threshold", "confidence_threshold"], ascending=[True, False])


def finish_axes(axes: Axes, speed_label: str = SPEED_LABEL, log_wer: bool = False) -> None:
    axes.margins(0.12, 0.1)
    log_axis(axes, "x", speed_label)
    if log_wer:
        log_axis(axes, "y", "WER (%)")
    else:
        low, high = axes.get_ylim()
        axes.set(ylabel="WER (%)", ylim=(max(low, -0.03 * high), high))
    axes.grid()


def draw_intervals(axes: Axes, points: pd.DataFrame) -> None:
    axes.vlines(points.rtfx, points.wer_low, points.wer_high, color="#888888", linewidth=0.6, zorder=1.5)
    axes.hlines(points.wer, points.rtfx_low, points.rtfx_high, color="#888888", linewidth=0.6, zorder=1.5)


def _curve_members(view: View) -> list[bool]:
    """For each model, the runs that differ only in thresholds and are the most, with their AR and CTC."""
    systems = [entry.traits for entry in view.entries]
    swept = [one for one in systems if one[METHOD] == "speculative"]
    setups = grouped(swept, lambda one: traits.without(one, GATE, VERIFIER)).values()
    chosen = {same[0]["model"]: same[0] for same in sorted(setups, key=len) if len(same) > 1}

    def belongs(one: traits.Traits) -> bool:
        setup = chosen.get(one["model"], {})
        own = (key for key in one if traits.applies(one, key) and key not in (GATE, VERIFIER))
        return bool(setup) and all(one[key] == setup.get(key) for key in own)

    return list(map(belongs, systems))


def _curves(points: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    members = points[points.on_curve]
    for kind in CURVES:
        if len(swept := members[members.kind == kind]):
            ends = members[members.kind == "AR"], members[members.kind == "CTC"]
            yield kind, pd.concat([ends[0], curve(swept, "rtfx"), ends[1]])


def _draw(figure: Figure, data: pd.DataFrame) -> Callable[[], None]:
    axes = figure.add_subplot()
    legend: dict[str, Line2D] = {}
    key: dict[str, Line2D] = {}
    models = list(data.groupby("model", sort=False))
    for at, (model, points) in enumerate(models):
        own: dict[str, Any] = {"markersize": 3.5 if len(data) > 4 * _CROWD else 5, "markeredgewidth": 0.7}
        if len(models) > 1:
            own |= {"color": COLOURS[at % len(COLOURS)], "fillstyle": _FILLS[at % len(_FILLS)]}
            key[str(model)] = Line2D([], [], marker="o", linestyle="none", **own)
        joined = dict(_curves(points))
        for kind, same in points.groupby("kind", sort=False):
            look = dict(LOOKS.get(str(kind), LOOKS["Lossless"]), **own)
            pale = ~(same.on_curve | same.pareto) & (len(data) > _CROWD and bool(joined))
            for faded, some in same.groupby(pale):
                axes.plot(some.rtfx, some.wer, gid="points", **look | (_PALE if faded else _SOLID))
            if kind in joined:
                axes.plot(joined[kind].rtfx, joined[kind].wer, markevery=[], **look)
            else:
                look["linestyle"] = "none"
            if len(models) > 1:
                look |= {"color": "#555555", "fillstyle": "full"}
            legend[CURVES.get(str(kind), str(kind))] = Line2D([], [], **look)
    front = data[data.pareto].sort_values("rtfx")
    if len(front) > 1:
        legend["Pareto front"] = axes.step(front.rtfx, front.wer, where="pre", **FRONT)[0]
    marked = data
    if len(data) > _CROWD:
        anchors = data[data.kind == "AR"].sort_values(["on_curve", "rtfx"]).groupby("model").tail(1)
        chosen = evenly(list(front.index), _CROWD // (3 if is_narrow(figure) else 2))
        marked = data.loc[list(dict.fromkeys([*anchors.index, *chosen]))]
    draw_intervals(axes, marked)
    finish_axes(axes)
    add_legend(figure, [*key.values(), *legend.values()], [*key, *legend])
    labels = [(_point_label(row), (row.rtfx, row.wer)) for row in marked.itertuples()]
    return partial(place_labels, axes, labels, data[["rtfx", "wer"]].to_numpy())


def _point_label(row: Any) -> str:
    """The marker tells the kind of check, and a curve's AR end tells the model and settings."""
    system = row.system.removeprefix(f"{row.model}, ") if row.kind in CURVES else row.system
    parts = short_label(system).split(", ")
    if row.on_curve and row.kind != "AR":
        parts = [part for part in parts if part.startswith(row.kind)]
    return ", ".join(part.removeprefix(f"{row.kind} ") for part in parts)


def short_label(system: str) -> str:
    """Without the model's owner."""
    return re.sub(r"^[A-Za-z][\w.-]*/", "", system)
