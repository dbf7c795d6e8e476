"""Our runs among a suite's published models."""

import math
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from bench.analysis.boards import preset
from bench.analysis.grouping import evenly
from bench.analysis.settings import HARDWARE, SCORING
from bench.report.figures.canvas import COLOURS, LINE_IN, MARKERS, Chart, add_legend, is_narrow, slug
from bench.report.figures.labels import place_labels
from bench.report.figures.tradeoff import draw_intervals, finish_axes
from bench.report.figures.views import View
from bench.report.names import names, without_owner
from bench.scoring.pareto import pareto_front
from bench.scoring.suites import Published, Suite
from bench.text import printable

_KEY_CHARACTERS_PER_IN = 18  # names have capitals, and unlike other text break at hyphens
_MOST_LABELS = 5  # of our own points
_OURS: dict[str, Any] = {"color": COLOURS[1], "zorder": 3}
_PUBLISHED: dict[str, Any] = {"color": "#444444", "fillstyle": "none", "markeredgewidth": 0.7, "markersize": 4}


def leaderboard_charts(suite: Suite, view: View) -> Iterator[Chart]:
    """`view` holds the whole suite, or one of its sets."""
    first = view.entries[0].results[0]
    hardware = first.setting[HARDWARE]
    scoring = first.setting[SCORING]
    wers = [(row, row.mean if view.pooled else row.wers.get(preset(suite, first))) for row in suite.published]
    rows = [(row, wer) for row, wer in wers if wer is not None and row.rtfx]
    rows = [(row, wer) for row, wer in rows if row.scoring == scoring] or rows
    if not rows:
        return
    ours = view.frame().assign(source=f"Measured here: {hardware}, scoring {scoring}", published=False)
    theirs = pd.DataFrame(
        {
            "system": row.model,
            "model": row.model,
            "wer": wer,
            "rtfx": row.rtfx,
            "source": _source(row, hardware, scoring),
            "published": True,
        }
        for row, wer in rows
    )
    labels = [name.short for name in names(view.settings)] + [without_owner(row.model) for row, _ in rows]
    notes = list(dict.fromkeys(f"{one}." for row, _ in rows for one in (f"Source: {row.credit}", row.note) if one))
    yield Chart(
        name=slug("leaderboard", view.title),
        title=f"Among published models: {view.title}",
        signature=view.signature if view.pooled else f"{view.signature}; published RTFx is pooled over all sets",
        data=pd.concat([ours, theirs], ignore_index=True),
        draw=partial(_draw, labels=labels),
        notes=notes + view.notes,
    )


def _source(row: Published, hardware: str, scoring: str) -> str:
    machine = row.hardware if row.hardware == hardware else f"{row.hardware} (other hardware)"
    version = row.scoring if row.scoring == scoring else f"{row.scoring} (other scoring)"
    return f"Published {row.date}: {machine}, scoring {version}"


def _draw(figure: Figure, data: pd.DataFrame, labels: list[str]) -> Callable[[], None]:
    """The models crowd together, so points have numbers and a key has the names."""
    ours = data[~data.published]
    theirs = data[data.published].sort_values("rtfx")
    if len(ours) > _MOST_LABELS:
        front = ours[pareto_front(ours.wer, ours.rtfx)].sort_values("rtfx")
        ours = front.loc[evenly(list(front.index), _MOST_LABELS)]
    numbered = list(enumerate([*ours.index, *theirs.index], 1))
    axes = _axes_over_key(figure, [f"{number}. {labels[row]}" for number, row in numbered])
    for at, (source, points) in enumerate(data.groupby("source", sort=False)):
        look = _PUBLISHED if points.published.all() else _OURS
        axes.plot(points.rtfx, points.wer, MARKERS[at % len(MARKERS)], label=source, **look)
    draw_intervals(axes, ours)
    log_wer = 0 < 2 * data.wer.min() < data.wer.max()  # so that a weak model flattens nothing
    finish_axes(axes, ours.metric.iloc[0], log_wer=log_wer)
    handles, sources = axes.get_legend_handles_labels()
    add_legend(figure, handles, sources)
    numbers = [(str(number), (data.rtfx[row], data.wer[row])) for number, row in numbered]
    return partial(place_labels, axes, numbers, data[["rtfx", "wer"]].to_numpy())


def _axes_over_key(figure: Figure, entries: list[str]) -> Axes:
    count = 2 if is_narrow(figure) else 3
    width_in = figure.get_figwidth() / count
    length = math.ceil(len(entries) / count)
    texts = [textwrap.fill(printable(entry), int(_KEY_CHARACTERS_PER_IN * width_in)) for entry in entries]
    columns = ["\n".join(texts[start : start + length]) for start in range(0, len(texts), length)]
    heights_in = [2.6 if is_narrow(figure) else 3.1, LINE_IN * max(text.count("\n") + 1 for text in columns)]
    figure.set_figheight(sum(heights_in) + 0.5)
    axes, key = figure.subplots(2, height_ratios=heights_in)
    key.set_axis_off()
    across = blended_transform_factory(figure.transFigure, key.transAxes)
    for at, text in enumerate(columns):
        key.text(0.015 + at / count, 1, text, transform=across, va="top", fontsize=7, in_layout=False)
    return axes
