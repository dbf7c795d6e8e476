"""Our runs among a suite's published models."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from bench.analysis.boards import preset
from bench.analysis.grouping import evenly
from bench.analysis.settings import HARDWARE, MODEL, SCORING
from bench.report.figures.canvas import (
    COLOURS,
    GREY,
    MARKERS,
    Chart,
    Look,
    add_legend,
    is_narrow,
    line_in,
    nth_look,
    slug,
    unjoined,
    wrapped,
)
from bench.report.figures.labels import place_labels
from bench.report.figures.tradeoff import draw_bars, finish_axes
from bench.report.figures.views import View
from bench.report.names import names, without_owner
from bench.scoring.pareto import pareto_front
from bench.scoring.suites import Published, Suite

_KEY_COLUMNS = 3
_MOST_NAMED = 4  # of our own points


def leaderboard_charts(suite: Suite, view: View) -> Iterator[Chart]:
    """`view` holds the whole suite, or one of its sets."""
    first = view.results[0]
    hardware = first.setting[HARDWARE]
    scoring = first.setting[SCORING]
    wers = [(row, row.mean if view.pooled else row.wers.get(preset(suite, first))) for row in suite.published]
    rows = [(row, wer) for row, wer in wers if wer is not None and row.rtfx]
    rows = [(row, wer) for row, wer in rows if row.scoring == scoring] or rows
    if not rows:
        return
    rows.sort(key=lambda pair: pair[0].rtfx or 0)
    ours = view.frame().assign(system=_own_names(view), source=hardware, published=False)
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
    key = [f"{number}. {without_owner(row.model)}" for number, (row, _) in enumerate(rows, 1)]
    notes = [f"Bars are 95% intervals of the {view.metric}.", f"Published models: {'; '.join(key)}."]
    if not view.pooled:
        notes.append("Published RTFx is pooled over all sets.")
    notes += dict.fromkeys(f"{one}." for row, _ in rows for one in (f"Source: {row.credit}", row.note) if one)
    looks = [dict(view.aliases[setting].look) for setting in view.settings if view.aliases]
    looks = looks or [nth_look(at) for at in range(1, 1 + _MOST_NAMED)]
    yield Chart(
        name=slug("leaderboard", view.title),
        title=f"Among published models: {view.title}",
        signature=view.signature,
        data=pd.concat([ours, theirs], ignore_index=True),
        draw=partial(_draw, key=key, looks=looks),
        notes=notes + view.notes,
    )


def _own_names(view: View) -> list[str]:
    """Each with its model, even if all have the same."""
    if view.aliases:
        return view.names()
    pairs = zip(names(view.settings), view.settings, strict=True)
    return [replace(name, short_model=name.short_model or without_owner(one[MODEL])).short for name, one in pairs]


def _source(row: Published, hardware: str, scoring: str) -> str:
    machine = row.hardware if row.hardware == hardware else f"{row.hardware} (other hardware)"
    version = "" if row.scoring == scoring else f", scoring {row.scoring} (other scoring)"
    return f"Published {row.date}: {machine}{version}"


def _draw(figure: Figure, data: pd.DataFrame, key: list[str], looks: list[Look]) -> Callable[[], None]:
    """The published models crowd together, so they have numbers. One column wide, only the caption has the key."""
    ours = data[~data.published]
    theirs = data[data.published]
    named = ours
    if len(ours) > len(looks):
        front = ours[pareto_front(ours.wer, ours.rtfx)].sort_values("rtfx")
        named = front.loc[evenly(list(front.index), len(looks))]
    figure.set_figheight(2.8 if is_narrow(figure) else 3.1)
    axes = figure.add_subplot() if is_narrow(figure) else _axes_over_key(figure, key)
    for point, look in zip(named.itertuples(), looks, strict=False):
        name = f"{point.system} ({point.source})"
        axes.plot(point.rtfx, point.wer, **unjoined(look, zorder=3, label=name))
    if len(others := ours.drop(named.index)):
        axes.plot(others.rtfx, others.wer, ".", color=COLOURS[0], markersize=3, label="Other settings")
    for (source, points), marker in zip(theirs.groupby("source", sort=False), cycle(MARKERS)):
        axes.plot(points.rtfx, points.wer, marker, color=GREY, markersize=3, label=source)
    handles = list(axes.lines)
    draw_bars(axes, named, named.wer_low, named.wer_high)
    log_wer = 0 < 2 * data.wer.min() < data.wer.max()  # so that a weak model flattens nothing
    finish_axes(axes, ours.metric.iloc[0], log_wer=log_wer)
    add_legend(figure, handles, [str(handle.get_label()) for handle in handles])
    numbers = [(str(number), point) for number, point in enumerate(zip(theirs.rtfx, theirs.wer, strict=True), 1)]
    return partial(place_labels, axes, numbers, data[["rtfx", "wer"]].to_numpy())


def _axes_over_key(figure: Figure, entries: list[str]) -> Axes:
    length = math.ceil(len(entries) / _KEY_COLUMNS)
    texts = [wrapped(entry, figure.get_figwidth() / _KEY_COLUMNS - 0.2) for entry in entries]
    columns = ["\n".join(texts[start : start + length]).split("\n") for start in range(0, len(texts), length)]
    depth = max(map(len, columns))
    heights_in = [figure.get_figheight() - 0.4, line_in() * depth]
    figure.set_figheight(sum(heights_in) + 0.6)
    axes, key = figure.subplots(2, height_ratios=heights_in)
    key.set_axis_off()
    across = blended_transform_factory(figure.transFigure, key.transAxes)
    for at, column in enumerate(columns):
        for row, text in enumerate(column, 1):
            place = (0.02 + at / _KEY_COLUMNS, 1 - (row - 0.2) / depth)
            key.text(*place, text, transform=across, fontsize="small", in_layout=False)
    return axes
