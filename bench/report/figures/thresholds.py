"""Heat maps over the two thresholds, from a tuning grid or from swept runs, and a grid's trade-off curves."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bench.report import traits
from bench.report.figures.canvas import Chart, add_legend, is_narrow, slug
from bench.report.figures.labels import place_labels
from bench.report.figures.tradeoff import CURVES, FRONT, LOOKS, curve, finish_axes
from bench.report.figures.views import View
from bench.report.grids import THRESHOLDS, Grid
from bench.report.results import grouped
from bench.report.tables import rate
from bench.report.traits import GATE, METHOD, VERIFIER
from bench.scoring.pareto import pareto_front

_OFF = "“off” is a shut gate, or a verifier that passes no draft. Lighter is better in both maps."
_ESTIMATED = "RTFx is estimated from a cost model, except where it is marked as measured. WERs are exact."


def grid_charts(grid: Grid) -> Iterator[Chart]:
    cells = grid.cells.assign(pareto=pareto_front(grid.cells.wer, grid.cells.rtfx_estimated))
    name, notes = slug(grid.name), [_ESTIMATED, *grid.notes]
    title = f"WER against estimated RTFx: {grid.title}"
    yield Chart(f"tune-curves-{name}", title, grid.signature, cells, _draw_curves, notes)
    if _is_a_plane(cells):
        title = f"WER and estimated RTFx by threshold: {grid.title}"
        draw = partial(_draw_maps, speed="rtfx_estimated", speed_label="RTFx (estimated)")
        yield Chart(f"tune-thresholds-{name}", title, grid.signature, cells, draw, [_OFF, *notes])


def swept_charts(view: View) -> Iterator[Chart]:
    """For each model, the setup that was run at the most pairs of thresholds."""
    swept = [entry for entry in view.entries if entry.traits[METHOD] == "speculative"]
    setups = grouped(swept, lambda entry: traits.without(entry.traits, GATE, VERIFIER)).values()
    planes = [plane for same in sorted(setups, key=len) if _is_a_plane((plane := View(view.title, same)).frame())]
    for plane in {plane.entries[0].traits["model"]: plane for plane in planes}.values():
        draw = partial(_draw_maps, speed="rtfx", speed_label="RTFx (measured)")
        title = f"WER and RTFx by threshold: {view.title}"
        yield Chart(slug("thresholds", view.title), title, plane.signature(), plane.frame(), draw, [_OFF, *plane.notes])


def _is_a_plane(cells: pd.DataFrame) -> bool:
    """Scattered points, such as the paper's pair or a tuning's, would leave most of a map blank."""
    gates, verifiers = (cells[name].nunique() for name in THRESHOLDS)
    return min(gates, verifiers) > 1 and 2 * len(cells) > gates * verifiers


def _draw_maps(figure: Figure, cells: pd.DataFrame, speed: str, speed_label: str) -> None:
    narrow = is_narrow(figure)
    figure.set_figheight(4.6 if narrow else 2.7)
    maps = [("wer", "WER (%)", "cividis_r", "{:.2f}".format), (speed, speed_label, "cividis", rate)]
    for axes, (column, label, colours, text) in zip(figure.subplots(1 + narrow, 2 - narrow), maps, strict=True):
        plane = cells.pivot(index="confidence_threshold", columns="ctc_threshold", values=column)
        values = plane.to_numpy(float)
        low, high = np.nanmin(values), np.nanmax(values)
        margin = 0.01 * (low == high)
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
    places = list(range(len(labels)))[:: -(-len(labels) // most) * (1 if side == "x" else -1)]
    getattr(axes, f"set_{side}ticks")([place + 0.5 for place in places], [labels[place] for place in places])


def _draw_curves(figure: Figure, cells: pd.DataFrame) -> Callable[[], None]:
    axes = figure.add_subplot()
    speed = "rtfx_estimated"
    shut, rejects = cells.ctc_threshold < 0, cells.confidence_threshold > 1
    ends = {"AR": cells[shut & rejects][:1], "CTC": cells[cells.gate == 100].nlargest(1, speed)}
    kinds = dict(zip(CURVES, (~shut & ~rejects, shut & ~rejects, ~shut & rejects), strict=True))
    front = cells[cells.pareto].sort_values(speed)
    axes.step(front[speed], front.wer, where="pre", label="Pareto front", **FRONT)
    for kind, chosen in kinds.items():
        if chosen.any():
            points = pd.concat([ends["AR"], curve(cells[chosen], speed), ends["CTC"]])
            axes.plot(points[speed], points.wer, label=CURVES[kind], ms=3, mfc="white", mew=0.7, **LOOKS[kind])
    measured = cells.dropna(subset="rtfx_measured")
    if len(measured):
        axes.hlines(measured.wer, measured[speed], measured.rtfx_measured, color="black", linewidth=0.5)
        axes.plot(measured.rtfx_measured, measured.wer, "k*", markersize=6, label="Measured", zorder=4)
    finish_axes(axes, "RTFx (estimated, unless marked as measured)")
    add_legend(figure, *axes.get_legend_handles_labels())
    labels = [(name, (end[speed].iloc[0], end.wer.iloc[0])) for name, end in ends.items() if len(end)]
    return partial(place_labels, axes, labels, np.vstack([line.get_xydata() for line in axes.lines[1:] or axes.lines]))
