"""Heat maps over the gate's threshold and the verifier's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bench.report.page.looks import CHOICE
from bench.report.page.plot_types import Axis, Plot, Point, Series, Style

Thresholds = tuple[float, float]


def threshold_map(
    title: str, caption: str, cells: Mapping[Thresholds, Point], lower_is_better: bool, chosen: Thresholds | None = None
) -> Plot:
    """The points get their places here, and bring their own `z`."""
    gates = {gate: at for at, gate in enumerate(sorted({gate for gate, _ in cells}))}
    verifiers = {least: at for at, least in enumerate(sorted({least for _, least in cells}))}
    placed = {pair: replace(point, x=gates[pair[0]], y=verifiers[pair[1]]) for pair, point in cells.items()}
    series = [Series("", list(placed.values()), Style.map, lower_is_better=lower_is_better)]
    if chosen and chosen in placed:
        series.append(Series("The choice", [placed[chosen]], Style.mark, *CHOICE))
    x = Axis("Gate threshold", ticks=[(at, gate_text(gate)) for gate, at in gates.items()])
    y = Axis("Verifier threshold", ticks=[(at, verifier_text(least)) for least, at in verifiers.items()])
    return Plot(title, caption, series, x, y)


def gate_text(threshold: float) -> str:
    """`off` for a gate that no draft passes."""
    return "off" if threshold < 0 else _plain(threshold)


def verifier_text(threshold: float) -> str:
    """`off` for a verifier that no draft passes."""
    return "off" if threshold > 1 else _plain(threshold)


def _plain(number: float) -> str:
    return np.format_float_positional(number, trim="-")
