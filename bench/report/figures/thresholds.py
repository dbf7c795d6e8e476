"""Heat maps over the two thresholds, from a tuning's grid or from swept runs."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bench.analysis.tunings import THRESHOLDS
from bench.report.cells import rate
from bench.report.figures.canvas import Chart, add_legend, is_narrow, line_in, plain_number, slug, text_width_in
from bench.report.figures.views import View

OFF = "Lighter is better. The axes are not to scale, and “off” is a shut gate, or a verifier that passes no draft."
_CHOICE = "#D7191C"  # no colour of the maps is near it
_PLANE_IN = (2.3, 1.75)  # about what is left of a panel for its cells


def swept_charts(view: View) -> Iterator[Chart]:
    """For each model and source of drafts, the setup that was run at the most pairs of thresholds."""
    for sweeps in view.sweeps():
        plane = next((sweep for sweep in reversed(sweeps) if is_a_plane(sweep.frame())), None)
        if plane is None:
            continue
        cells = plane.frame()
        timed = is_a_plane(cells[~cells.contended])
        notes = [OFF]
        if cells.contended.any():
            left_out = "The RTFx of runs that were timed on a busy machine is left blank."
            notes.append(left_out if timed else "There is no map of RTFx, as the runs were timed on a busy machine.")
        yield Chart(
            name=slug("thresholds", view.title),
            title=f"{plane.metric} {'and RTFx ' if timed else ''}by threshold: {view.title}",
            signature=plane.signature,
            data=cells.assign(rtfx=cells.rtfx.mask(cells.contended)),
            draw=partial(draw_maps, speeds={"rtfx": "RTFx (measured)"} if timed else {}),
            notes=notes + plane.notes,
        )


def is_a_plane(cells: pd.DataFrame) -> bool:
    """Scattered points, such as the paper's pair or a tuning's, would leave most of a map blank."""
    gates, verifiers = (cells[name].nunique() for name in THRESHOLDS)
    return min(gates, verifiers) > 1 and 2 * len(cells) > gates * verifiers


def draw_maps(figure: Figure, cells: pd.DataFrame, speeds: dict[str, str]) -> None:
    """A map of the WER, and one of each column in `speeds` under its title. Any cell that is `chosen` is framed."""
    maps: list[tuple[str, str, str, Callable[[float], str]]] = [
        ("wer", f"{cells.metric.iloc[0]} (%)", "cividis_r", "{:.2f}".format),
        *((column, title, "cividis", rate) for column, title in speeds.items()),
    ]
    stacked = is_narrow(figure)
    figure.set_figheight(0.4 + 1.9 * len(maps) if stacked else 2.6)
    shape = (len(maps), 1) if stacked else (1, len(maps))
    chosen = cells[cells.chosen] if "chosen" in cells else cells[:0]
    panels = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False).flat
    for axes, (column, title, colours, text) in zip(panels, maps, strict=True):
        plane = cells.pivot(index="confidence_threshold", columns="ctc_threshold", values=column)
        _draw_plane(axes, plane.to_numpy(float), colours, text)
        axes.set(title=title, xlabel="Gate threshold", ylabel="Verifier threshold")
        _threshold_ticks(axes, plane)
        axes.label_outer()
        for gate, least in chosen[THRESHOLDS].to_numpy():
            corner = (plane.columns.get_loc(gate), plane.index.get_loc(least))
            for colour, width in (("white", 2.4), (_CHOICE, 1.2)):
                frame = Rectangle(corner, 1, 1, fill=False, edgecolor=colour, linewidth=width, clip_on=False, zorder=4)
                axes.add_artist(frame)
    if len(chosen):
        sign = Line2D([], [], marker="s", linestyle="none", color=_CHOICE, fillstyle="none", markeredgewidth=1.2)
        add_legend(figure, [sign], [choice_name(chosen)])


def choice_name(chosen: pd.DataFrame) -> str:
    """Such as `Chosen: gate 0.83, verifier off`, for the grid's one chosen cell."""
    gate, least = chosen[THRESHOLDS].iloc[0]
    return f"Chosen: gate {_gate_text(gate, 6)}, verifier {_verifier_text(least, 6)}"


def _draw_plane(axes: Axes, values: np.ndarray, colours: str, text: Callable[[float], str]) -> None:
    """Values are written in their cells if they fit, and else there is a colour bar."""
    low = np.nanmin(values)
    high = np.nanmax(values)
    margin = 0.01 if low == high else 0
    mesh = axes.pcolormesh(values, cmap=colours, vmin=low - margin, vmax=high + margin, edgecolors="face", lw=0.1)
    axes.grid(False)
    rows, columns = values.shape
    if columns * text_width_in(text(high) + "0") > _PLANE_IN[0] or rows * line_in() > _PLANE_IN[1]:
        numbers = FuncFormatter(lambda value, _: plain_number(value))
        bar = axes.figure.colorbar(mesh, ticks=MaxNLocator(5, steps=(1, 2, 5, 10)), format=numbers, pad=0.03)
        bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
        return
    for row, column in np.argwhere(np.isfinite(values)):
        value = values[row, column]
        ink = "black" if sum(mesh.to_rgba(value)[:2]) > 1 else "white"
        axes.text(column + 0.5, row + 0.5, text(value), color=ink, fontsize="small", ha="center", va="center")


def _threshold_ticks(axes: Axes, plane: pd.DataFrame) -> None:
    """As many as fit, counted from the end that can be off."""
    gates = _distinct_texts(list(plane.columns), _gate_text)
    stride = math.ceil(len(gates) * max(text_width_in(text + "0") for text in gates) / _PLANE_IN[0])
    axes.set_xticks(np.arange(len(gates))[::stride] + 0.5, gates[::stride])
    verifiers = _distinct_texts(list(plane.index), _verifier_text)
    stride = math.ceil(len(verifiers) * 1.3 * line_in() / _PLANE_IN[1])
    axes.set_yticks(np.arange(len(verifiers))[::-stride] + 0.5, verifiers[::-stride])


def _distinct_texts(thresholds: list[float], text: Callable[[float, int], str]) -> list[str]:
    """To three significant digits, or to as many more as tell them apart."""
    tried = [[text(threshold, digits) for threshold in thresholds] for digits in range(3, 9)]
    return max(tried, key=lambda texts: len(set(texts)))


def _gate_text(threshold: float, digits: int) -> str:
    return "off" if threshold < 0 else plain_number(threshold, digits)


def _verifier_text(threshold: float, digits: int) -> str:
    return "off" if threshold > 1 else plain_number(threshold, digits)
