"""WER on each slice of a data set, beside the paired difference from the baseline on that slice."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench.analysis.boards import Entry
from bench.analysis.slices import Slice
from bench.report.aliases import Aliases
from bench.report.figures.canvas import LINE_SPACING, Chart, Look, add_legend, line_in, slug, unjoined, wrapped
from bench.report.figures.differences import READING, draw_differences, finish_differences
from bench.report.figures.rows import chosen_runs
from bench.report.figures.series import series_looks
from bench.report.figures.views import View

_MOST_SYSTEMS = 5
_MOST_MARKERS = 60  # so that a figure fits a page
_MARKER_LINES = 0.6  # the height that a marker takes, in lines of text


def slice_chart(slices: Sequence[Slice], aliases: Aliases | None = None) -> Chart:
    """`slices` are by one column of one data set. Their runs keep the order in which they come."""
    results = dict.fromkeys(one.result for one in slices)
    view = View(slices[0].result.dataset, [Entry([result]) for result in results], aliases or {})
    column = slices[0].column
    systems = view.results if view.aliases else chosen_runs(view.results, _MOST_SYSTEMS)
    names = dict(zip(view.results, view.names(), strict=True))
    data = pd.DataFrame(_record(one, names[one.result]) for one in slices)
    words = data.groupby("value", sort=False).words.max()
    values = words.nlargest(max(1, _MOST_MARKERS // max(2, len(systems)))).index
    data["drawn"] = data.value.isin(values) & data.run.isin([result.name for result in systems])
    labels = dict(zip(view.results, view.names(short=True), strict=True))
    in_order = [result for result in view.results if result in systems]
    own = series_looks([result.setting for result in in_order], [labels[result] for result in in_order], view.aliases)
    looks = {result.name: look for result, look in zip(in_order, own, strict=True)}
    notes = ["The number of rows is in brackets."]
    if data.difference[data.drawn].notna().any():
        notes += [READING, *view.baseline_notes]
    else:
        notes.append("Bars are 95% intervals.")
    if len(values) < len(words):
        notes.append(f"The {len(values)} largest of {len(words)} slices are drawn.")
    if len(systems) < len(view.entries):
        notes.append(f"{len(systems)} of {len(view.entries)} systems are drawn.")
    return Chart(
        name=slug("slices", column, view.title),
        title=f"{view.metric} by {column}: {view.title}",
        signature=view.signature,
        data=data,
        draw=partial(_draw, looks=looks),
        notes=notes + view.notes,
    )


def _record(one: Slice, system: str) -> dict[str, object]:
    low, high = one.difference.interval if one.difference else (math.nan, math.nan)
    return {
        "system": system,
        "column": one.column,
        "value": one.value,
        "rows": one.rows,
        "words": one.words,
        "metric": one.result.run.metric,
        "wer": one.wer,
        "wer_low": one.interval[0],
        "wer_high": one.interval[1],
        "difference": one.difference.difference if one.difference else math.nan,
        "difference_low": low,
        "difference_high": high,
        "significant": one.significant,
        "run": one.result.name,
    }


def _draw(figure: Figure, data: pd.DataFrame, looks: dict[str, Look]) -> None:
    data = data[data.drawn].replace([math.inf, -math.inf], math.nan)
    paired = data.difference.notna().any()
    panels = figure.subplots(ncols=2 if paired else 1, sharey=True, squeeze=False)[0]
    rows = data.groupby("value", sort=False).rows.max()
    labels = [wrapped(f"{value} ({count:,})", 0.3 * figure.get_figwidth()) for value, count in rows.items()]
    offsets = (np.arange(len(looks)) - (len(looks) - 1) / 2) / (len(looks) + 1)
    for (run, look), offset in zip(looks.items(), offsets, strict=True):
        points = data[data.run == run]
        places = rows.index.get_indexer(points.value) + offset
        panels[0].plot(points.wer, places, gid="points", **unjoined(look))
        if paired:
            draw_differences(panels[1], points, list(places), look)
        else:
            panels[0].hlines(places, points.wer_low, points.wer_high, color=look["color"], linewidth=0.9)
    panels[0].set(xlabel=f"{data.metric.iloc[0]} (%)", ylim=(len(rows) - 0.5, -0.5))
    panels[0].set_ylabel(wrapped(data.column.iloc[0], 1.5, "medium"))
    panels[0].set_yticks(range(len(rows)), labels, linespacing=LINE_SPACING)
    panels[0].xaxis.set_major_locator(MaxNLocator("auto", steps=(1, 2, 5, 10)))
    panels[0].margins(x=0.08)
    if paired:
        finish_differences(panels[1], data, "Difference (points)")
    for axes in panels:
        axes.tick_params(axis="y", length=0)
        axes.grid(False, axis="y")
        axes.grid(True, axis="x")
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="grey", alpha=0.08, linewidth=0, zorder=0)
    row_lines = max(_MARKER_LINES * (len(looks) + 1), *(label.count("\n") + 1.4 for label in labels))
    figure.set_figheight(line_in() * (max(8, row_lines * len(rows)) + 4.5))
    handles = [Line2D([], [], **unjoined(look)) for look in looks.values()]
    add_legend(figure, handles, [look["label"] for look in looks.values()])
