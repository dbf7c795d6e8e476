"""Paired differences in WER from the baseline, with a row for each run."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.figures.canvas import COLOURS, Chart, Look, ink, paper, slug, unjoined
from bench.report.figures.rows import axes_of_rows, drawn_runs
from bench.report.figures.views import View

READING = (
    "Bars are 95% intervals of the paired difference, and may run past the frame; below 0 is better. A filled marker "
    "is statistically significant after Holm's correction."
)
_PLAIN: Look = {"color": COLOURS[0], "marker": "o"}


def difference_charts(title: str, views: Sequence[View]) -> Iterator[Chart]:
    """`views` hold a data set each."""
    everything = View(title, [entry for view in views for entry in view.entries], views[0].aliases)
    drawn = drawn_runs(everything)
    records = []
    labels = []
    looks = []
    for name, label, result in zip(everything.names(), everything.names(short=True), everything.results, strict=True):
        if test := result.test:
            low, high = test.difference.interval
            records.append(
                {
                    "dataset": result.dataset,
                    "system": name,
                    "metric": result.run.metric,
                    "difference": test.difference.difference,
                    "difference_low": low,
                    "difference_high": high,
                    "p_value": test.difference.p_value,
                    "p_adjusted": test.p_adjusted,
                    "significant": test.significant,
                    "run": result.name,
                    "baseline": test.baseline.name,
                    "drawn": result in drawn,
                }
            )
            labels.append(label)
            looks.append(dict(everything.aliases[result.setting].look) if everything.aliases else _PLAIN)
    data = pd.DataFrame(records)
    if data.empty or not data.drawn.any():
        return
    notes = [READING, *everything.baseline_notes]
    if not data.drawn.all():
        notes.append("The rows show the most swept setups.")
    yield Chart(
        name=slug("differences", title),
        title=f"Differences in {everything.metric}: {title}",
        signature=everything.signature,
        data=data,
        draw=partial(_draw, labels=labels, looks=looks, metric=everything.metric),
        notes=notes + everything.notes,
    )


def draw_differences(axes: Axes, points: pd.DataFrame, places: Sequence[float], look: Look) -> None:
    """Each point's `difference` and its bar, at these heights. The marker is filled if it is `significant`."""
    points = points.assign(place=places).dropna(subset="difference")
    axes.hlines(points.place, points.difference_low, points.difference_high, color=look["color"], linewidth=0.9)
    for significant, some in points.groupby("significant"):
        fill = look["color"] if significant else paper()
        axes.plot(some.difference, some.place, gid="points", **unjoined(look, markerfacecolor=fill))


def finish_differences(axes: Axes, points: pd.DataFrame, label: str) -> None:
    """The line of no difference, and the axis. A few long bars are cut short, so that they flatten nothing."""
    reaches = points[["difference_low", "difference_high"]].abs().max(axis=1)
    limit = max(2.5 * points.difference.abs().max(), 1.5 * reaches[reaches > 0].quantile(0.25))
    axes.axvline(0, color=ink(), linewidth=0.6, zorder=1)
    if limit > 0:
        low, high = axes.get_xlim()
        axes.set_xlim(max(low, -limit), min(high, limit))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=(1, 2, 5, 10)))
    axes.set_xlabel(label)


def _draw(figure: Figure, data: pd.DataFrame, labels: list[str], looks: list[Look], metric: str) -> None:
    data = data[data.drawn]
    axes, places = axes_of_rows(figure, list(data.dataset), [labels[row] for row in data.index])
    data = data.assign(place=places)
    for _, points in data.groupby("system", sort=False):
        draw_differences(axes, points, list(points.place), looks[points.index[0]])
    finish_differences(axes, data, f"Difference in {metric} (points)")
