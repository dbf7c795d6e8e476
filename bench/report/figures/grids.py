"""A tuning's grid: its trade-off curves and its heat maps."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.analysis.settings import Kind
from bench.analysis.tunings import THRESHOLDS, StoredTuning
from bench.report.figures.canvas import Chart, add_legend, ink, paper, slug
from bench.report.figures.labels import place_labels
from bench.report.figures.thresholds import OFF, choice_name, draw_maps, is_a_plane
from bench.report.figures.traces import CURVES, LOOKS, curve
from bench.report.figures.tradeoff import FRONT, LEVEL, finish_axes
from bench.report.names import phrase
from bench.scoring.pareto import pareto_front

_SPEED = "rtfx_estimated"
_SPEED_LABEL = "RTFx (estimated)"


def curve_charts(tuning: StoredTuning) -> Iterator[Chart]:
    """WER against estimated RTFx, with a curve for each way to check a draft."""
    note = f"The dotted line is AR's {tuning.metric}. Where both thresholds move, the curve joins their best pairs."
    yield _chart(tuning, "tune-curves", "against estimated RTFx", _draw_curves, note)


def map_charts(tuning: StoredTuning) -> Iterator[Chart]:
    """Heat maps, if both thresholds move."""
    if is_a_plane(tuning.cells):
        draw = partial(draw_maps, speeds={_SPEED: _SPEED_LABEL})
        yield _chart(tuning, "tune-thresholds", "and estimated RTFx by threshold", draw, OFF)


def _chart(tuning: StoredTuning, kind: str, subject: str, draw: Callable, note: str) -> Chart:
    cells = tuning.cells.assign(
        pareto=pareto_front(tuning.cells.wer, tuning.cells[_SPEED]),
        chosen=[pair == tuning.chosen for pair in tuning.cells[THRESHOLDS].itertuples(index=False, name=None)],
        metric=tuning.metric,
    )
    estimated = f"RTFx is estimated from a cost model. {tuning.metric}s are exact, and over all rows"
    if tuning.tuned_on_same_rows:
        estimated += ", including those that the thresholds were chosen on"
    return Chart(
        name=f"{kind}-{slug(tuning.name)}",
        title=f"{tuning.metric} {subject}: {tuning.data_name}",
        signature=", ".join(phrase(key, value) for key, value in tuning.signature.items()),
        data=cells,
        draw=draw,
        notes=[note, f"{estimated}.", *tuning.notes],
    )


def _draw_curves(figure: Figure, cells: pd.DataFrame) -> Callable[[], None]:
    axes = figure.add_subplot()
    shut = cells.ctc_threshold < 0
    rejects = cells.confidence_threshold > 1
    kinds = {Kind.both_checks: ~shut & ~rejects, Kind.gate_only: ~shut & rejects, Kind.verifier_only: shut & ~rejects}
    for kind, members in kinds.items():
        if members.any():
            points = curve(cells[members], _SPEED)
            axes.plot(points[_SPEED], points.wer, label=CURVES[kind], markersize=2.8, mfc=paper(), **LOOKS[kind])
    ends = {Kind.ar: cells[shut & rejects][:1], Kind.ctc: cells[cells.gate == 100].nlargest(1, _SPEED)}
    labels = []
    for kind, end in ends.items():
        axes.plot(end[_SPEED], end.wer, zorder=3, **LOOKS[kind])
        labels += [(kind.value, (speed, wer)) for speed, wer in zip(end[_SPEED], end.wer, strict=True)]
    front = cells[cells.pareto].sort_values(_SPEED)
    axes.step(front[_SPEED], front.wer, where="pre", label="Pareto front", **FRONT)
    measured = cells.dropna(subset="rtfx_measured")
    if len(measured):
        axes.hlines(measured.wer, measured[_SPEED], measured.rtfx_measured, color=ink(), linewidth=0.5)
        axes.plot(measured.rtfx_measured, measured.wer, "*", color=ink(), markersize=6, label="Measured RTFx", zorder=4)
    chosen = cells[cells.chosen]
    if len(chosen):
        ring = {"color": ink(), "fillstyle": "none", "markersize": 8.5, "markeredgewidth": 0.9, "zorder": 4}
        axes.plot(chosen[_SPEED], chosen.wer, "o", label=choice_name(chosen), **ring)
    points = np.vstack([line.get_xydata() for line in axes.lines])
    for wer in ends[Kind.ar].wer:
        axes.axhline(wer, **LEVEL)
    finish_axes(axes, cells.metric.iloc[0], _SPEED_LABEL)
    handles, texts = axes.get_legend_handles_labels()
    add_legend(figure, handles, texts)
    return partial(place_labels, axes, labels, points)
