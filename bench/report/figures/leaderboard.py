"""Our runs among a suite's published models."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from bench.report.boards import preset
from bench.report.figures.canvas import COLOURS, LINE_IN, MARKERS, Chart, add_legend, is_narrow, slug, wrapped
from bench.report.figures.labels import place_labels
from bench.report.figures.tradeoff import draw_intervals, finish_axes, short_label
from bench.report.figures.views import View
from bench.report.results import evenly
from bench.scoring.pareto import pareto_front
from bench.scoring.suites import Published, Suite

_MOST_LABELS = 5  # of our own points
_OURS: dict[str, Any] = {"color": COLOURS[1], "zorder": 3}
_PUBLISHED: dict[str, Any] = {"color": "#444444", "fillstyle": "none", "markeredgewidth": 0.7, "markersize": 4}


def leaderboard_charts(suite: Suite, view: View) -> Iterator[Chart]:
    """`view` holds the whole suite, or one of its sets."""
    first = view.entries[0].results[0]
    hardware, scoring = first.traits["hardware"], first.traits["scoring"]

    def source(row: Published) -> str:
        machine = row.hardware + " (other hardware)" * (row.hardware != hardware)
        return f"Published {row.date}: {machine}, scoring {row.scoring}" + " (other scoring)" * (row.scoring != scoring)

    wers = [(row, row.mean if view.pooled else row.wers.get(preset(suite, first))) for row in suite.published]
    rows = [(row, wer) for row, wer in wers if wer is not None and row.rtfx]
    if not rows:
        return
    ours = view.frame().assign(source=f"Measured here: {hardware}, scoring {scoring}", published=False)
    theirs = pd.DataFrame(
        {
            "system": row.model,
            "model": row.model,
            "wer": wer,
            "rtfx": row.rtfx,
            "source": source(row),
            "published": True,
        }
        for row, wer in rows
    )
    notes = list(dict.fromkeys(f"{one}." for row, _ in rows for one in (f"Source: {row.credit}", row.note) if one))
    signature = view.signature() + "; published RTFx is pooled over all sets" * (not view.pooled)
    data = pd.concat([ours, theirs], ignore_index=True)
    title = f"Among published models: {view.title}"
    yield Chart(slug("leaderboard", view.title), title, signature, data, _draw, notes + view.notes)


def _draw(figure: Figure, data: pd.DataFrame) -> Callable[[], None]:
    """The models crowd together, so points have numbers and a key has the names."""
    ours, theirs = data[~data.published], data[data.published].sort_values("rtfx")
    if len(ours) > _MOST_LABELS:
        front = ours[pareto_front(ours.wer, ours.rtfx)].sort_values("rtfx")
        ours = front.loc[evenly(list(front.index), _MOST_LABELS)]
    numbered = list(enumerate(pd.concat([ours, theirs]).itertuples(), 1))
    axes = _axes_over_key(figure, [f"{number}. {short_label(row.system)}" for number, row in numbered])
    for at, (source, points) in enumerate(data.groupby("source", sort=False)):
        marker = MARKERS[at % len(MARKERS)]
        axes.plot(points.rtfx, points.wer, marker, label=source, **_PUBLISHED if at else _OURS)
    draw_intervals(axes, ours)
    finish_axes(axes, log_wer=0 < 2 * data.wer.min() < data.wer.max())  # so that a weak model flattens nothing
    add_legend(figure, *axes.get_legend_handles_labels())
    labels = [(str(number), (row.rtfx, row.wer)) for number, row in numbered]
    return partial(place_labels, axes, labels, data[["rtfx", "wer"]].to_numpy())


def _axes_over_key(figure: Figure, entries: list[str]) -> Axes:
    count = 2 if is_narrow(figure) else 4
    width_in, length = figure.get_figwidth() / count, -(-len(entries) // count)
    texts = [wrapped(entry, 1.06 * width_in) for entry in entries]
    columns = ["\n".join(texts[start : start + length]) for start in range(0, len(texts), length)]
    heights_in = [2.6 if is_narrow(figure) else 3.1, LINE_IN * max(text.count("\n") + 1 for text in columns)]
    figure.set_figheight(sum(heights_in) + 0.5)
    axes, key = figure.subplots(2, height_ratios=heights_in)
    key.set_axis_off()
    across = blended_transform_factory(figure.transFigure, key.transAxes)
    for at, text in enumerate(columns):
        key.text(0.015 + at / count, 1, text, transform=across, va="top", fontsize=7, in_layout=False)
    return axes
