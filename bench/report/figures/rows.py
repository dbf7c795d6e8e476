"""Figures with a row for each system, under a heading for each data set."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.analysis.grouping import evenly, grouped
from bench.analysis.results import Result
from bench.report.figures.canvas import LINE_SPACING, is_narrow, line_in, wrapped
from bench.report.figures.views import View

_MOST_ROWS = 24
_GAP = 0.4  # between rows, in lines of text


def drawn_runs(view: View) -> set[Result]:
    """As many of the view's runs as there is room for; all that a paper lists."""
    if view.aliases:
        return set(view.results)
    datasets = {result.dataset for result in view.results}
    return chosen_runs(view.results, most=max(4, _MOST_ROWS // len(datasets)))


def chosen_runs(results: list[Result], most: int) -> set[Result]:
    """The same few settings on every data set: those of the most swept setups, each beside its AR."""
    setups = grouped(results, lambda result: (result.baseline or result).setting).values()
    chosen: list[list[Result]] = []
    for setup in sorted(setups, key=len, reverse=True):
        by_setting = grouped(setup, lambda result: result.setting)
        in_order = [by_setting[setting] for setting in sorted(by_setting, key=lambda setting: setting.order)]
        if not chosen or len(chosen) + len(in_order) <= most:
            chosen += evenly(in_order, most)
    return {result for runs in chosen for result in runs}


def axes_of_rows(figure: Figure, headings: Sequence[str], labels: Sequence[str]) -> tuple[Axes, list[float]]:
    """Axes with a tick for each label, and each label's place on them. A unit of y is a line of text.

    Rows are set under their headings, if these are not all the same. The figure becomes as high as they need.
    """
    axes = figure.add_subplot()
    margin_in = figure.get_figwidth() * (0.42 if is_narrow(figure) else 0.4)
    groups = grouped(range(len(labels)), headings.__getitem__)
    ticks: list[tuple[int | None, str]] = []
    for heading, rows in groups.items():
        if len(groups) > 1:
            ticks.append((None, wrapped(heading, 0.9 * margin_in)))  # bold is wider
        ticks += [(row, wrapped(labels[row], margin_in)) for row in rows]
    centres = []
    depth = 0.0
    for _, text in ticks:
        lines = text.count("\n") + 1 + _GAP
        centres.append(depth + lines / 2)
        depth += lines
    axes.set_yticks(centres, [text for _, text in ticks], linespacing=LINE_SPACING)
    for label, (row, _) in zip(axes.get_yticklabels(), ticks, strict=True):
        label.set_fontweight("bold" if row is None else "normal")
    axes.set_ylim(depth + _GAP / 2, -_GAP / 2)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, axis="x")
    figure.set_figheight(line_in() * (depth + 4.5))
    places = {row: centre for centre, (row, _) in zip(centres, ticks, strict=True)}
    return axes, [places[row] for row in range(len(labels))]
