"""Heat maps over the two thresholds, from a tuning grid or from swept runs, and a grid's trade-off curves."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bench.analysis.settings import Kind
from bench.analysis.tunings import THRESHOLDS, StoredTuning
from bench.report.cells import rate
from bench.report.figures.canvas import Chart, add_legend, is_narrow, slug
from bench.report.figures.labels import place_labels
from bench.report.figures.tradeoff import CURVES, FRONT, LOOKS, curve, finish_axes
from bench.report.figures.views import View
from bench.report.names import phrase
from bench.scoring.pareto import pareto_front

_OFF = "“off” is a shut gate, or a verifier that passes no draft. Lighter is better in both maps."
_ESTIMATED = "RTFx is estimated from a cost model, except where it is marked as measured. {}s are exact."


def tuning_charts(tuning: StoredTuning) -> Iterator[Chart]:
    """The curves over a tuning's grid, and its heat maps if both thresholds move."""
    cells = tuning.cells.assign(pareto=pareto_front(tuning.cells.wer, tuning.cells.rtfx_estimated))
    cells["metric"] = tuning.metric
    datasets = tuning.datasets
    title = ", ".join(datasets) if len(datasets) < 3 else f"{len(datasets)} data sets"
    signature = ", ".join(phrase(key, value) for key, value in tuning.signature.items())
    notes = [_ESTIMATED.format(tuning.metric), f"From the tuning {tuning.label}.", *tuning.notes]
    yield Chart(
        name=f"tune-curves-{slug(tuning.name)}",
        title=f"{tuning.metric} against estimated RTFx: {title}",
        signature=signature,
        data=cells,
        draw=_draw_curves,
        notes=notes,
    )
    if _is_a_plane(cells):
        yield Chart(
            name=f"tune-thresholds-{slug(tuning.name)}",
            title=f"{tuning.metric} and estimated RTFx by threshold: {title}",
            signature=signature,
            data=cells,
            draw=partial(_draw_maps, speed="rtfx_estimated", speed_label="RTFx (estimated)"),
            notes=[_OFF, *notes],
        )


def swept_charts(view: View) -> Iterator[Chart]:
    """For each model and source of drafts, the setup that was run at the most pairs of thresholds."""
    for sweeps in view.sweeps():
        plane = next((sweep for sweep in reversed(sweeps) if _is_a_plane(sweep.frame())), None)
        if plane:
            yield Chart(
                name=slug("thresholds", view.title),
                title=f"{plane.metric} and RTFx by threshold: {view.title}",
                signature=plane.signature,
                data=plane.frame(),
                draw=partial(_draw_maps, speed="rtfx", speed_label="RTFx (measured)"),
                notes=[_OFF, *plane.notes],
            )


def _is_a_plane(cells: pd.DataFrame) -> bool:
    """Scattered points, such as the paper's pair or a tuning's, would leave most of a map blank."""
    gates, verifiers = (cells[name].nunique() for name in THRESHOLDS)
    return min(gates, verifiers) > 1 and 2 * len(cells) > gates * verifiers


def _draw_maps(figure: Figure, cells: pd.DataFrame, speed: str, speed_label: str) -> None:
    narrow = is_narrow(figure)
    figure.set_figheight(4.6 if narrow else 2.7)
    maps = [("wer", f"{cells.metric.iloc[0]} (%)", "cividis_r", "{:.2f}".format), (speed, speed_label, "cividis", rate)]
    panels = figure.subplots(nrows=2) if narrow else figure.subplots(ncols=2)
    for axes, (column, label, colours, text) in zip(panels, maps, strict=True):
        plane = cells.pivot(index="confidence_threshold", columns="ctc_threshold", values=column)
        values = plane.to_numpy(float)
        low = np.nanmin(values)
        high = np.nanmax(values)
        margin = 0.01 if low == high else 0
        mesh = axes.pcolormesh(values, cmap=colours, vmin=low - margin, vmax=high + margin, edgecolors="face", lw=0.1)
        axes.set(title=label, xlabel="Entropy threshold (nats)", ylabel="Confidence threshold")
        _threshold_ticks(axes, "x", ["off" if gate < 0 else f"{gate:.3g}" for gate in plane.columns], 6)
        _threshold_ticks(axes, "y", ["off" if least > 1 else f"{least:.3g}" for least in plane.index], 10)
        longest = max(len(text(high)), len(text(low)))
        if plane.shape[0] > 10 or plane.shape[1] * (longest + 1) > 44:
            bar = figure.colorbar(mesh, ticks=MaxNLocator(5), format=FuncFormatter(lambda value, _: f"{value:g}"))
            bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
            continue
        for row, place in np.argwhere(np.isfinite(values)):
            value = values[row, place]
            ink = "black" if sum(mesh.to_rgba(value)[:2]) > 1 else "white"
            axes.text(place + 0.5, row + 0.5, text(value), color=ink, fontsize=7, ha="center", va="center")


def _threshold_ticks(axes: Axes, side: str, labels: list[str], most: int) -> None:
    """Counted from the end that can be off."""
    stride = math.ceil(len(labels) / most)
    places = list(range(len(labels)))[:: stride if side == "x" else -stride]
    getattr(axes, f"set_{side}ticks")([place + 0.5 for place in places], [labels[place] for place in places])


def _draw_curves(figure: Figure, cells: pd.DataFrame) -> Callable[[], None]:
    axes = figure.add_subplot()
    speed = "rtfx_estimated"
    shut = cells.ctc_threshold < 0
    rejects = cells.confidence_threshold > 1
    ends = {Kind.ar: cells[shut & rejects][:1], Kind.ctc: cells[cells.gate == 100].nlargest(1, speed)}
    kinds = {Kind.both_checks: ~shut & ~rejects, Kind.verifier_only: shut & ~rejects, Kind.gate_only: ~shut & rejects}
    front = cells[cells.pareto].sort_values(speed)
    axes.step(front[speed], front.wer, where="pre", label="Pareto front", **FRONT)
    for kind, chosen in kinds.items():
        if chosen.any():
            points = pd.concat([ends[Kind.ar], curve(cells[chosen], speed), ends[Kind.ctc]])
            axes.plot(points[speed], points.wer, label=CURVES[kind], ms=3, mfc="white", mew=0.7, **LOOKS[kind])
    measured = cells.dropna(subset="rtfx_measured")
    if len(measured):
        axes.hlines(measured.wer, measured[speed], measured.rtfx_measured, color="black", linewidth=0.5)
        axes.plot(measured.rtfx_measured, measured.wer, "k*", markersize=6, label="Measured", zorder=4)
    finish_axes(axes, cells.metric.iloc[0], "RTFx (estimated, unless marked as measured)")
    handles, texts = axes.get_legend_handles_labels()
    add_legend(figure, handles, texts)
    labels = [(name.value, (end[speed].iloc[0], end.wer.iloc[0])) for name, end in ends.items() if len(end)]
    return partial(place_labels, axes, labels, np.vstack([line.get_xydata() for line in axes.lines[1:] or axes.lines]))
