"""Which charts a results folder gets. The keys of the tables here are the kinds that a paper's spec can ask for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bench.analysis.boards import Board
from bench.analysis.grouping import grouped
from bench.analysis.partitions import DURATION, SPEAKER
from bench.analysis.results import Result
from bench.analysis.settings import BATCH, BEAMS
from bench.analysis.tunings import StoredTuning
from bench.digest import digest
from bench.report.aliases import Aliases
from bench.report.contents import Contents
from bench.report.figures.breakdown import route_charts, stage_charts
from bench.report.figures.canvas import Chart
from bench.report.figures.differences import difference_charts
from bench.report.figures.grids import curve_charts, map_charts
from bench.report.figures.history import history_charts
from bench.report.figures.latency import load_charts, percentile_charts
from bench.report.figures.leaderboard import leaderboard_charts
from bench.report.figures.rules import rule_charts
from bench.report.figures.series import scaling_charts
from bench.report.figures.slices import slice_chart
from bench.report.figures.thresholds import swept_charts
from bench.report.figures.tradeoff import tradeoff_charts
from bench.report.figures.views import View, board_views, set_views

TRADEOFF = "wer-rtfx"
LEADERBOARD = "leaderboard"
HISTORY = "history"
SLICES = "slices"
RULES = "tune-rules"
# Of one data set, or of the mean over several.
OF_A_VIEW: dict[str, Callable[[View], Iterable[Chart]]] = {
    TRADEOFF: tradeoff_charts,
    "thresholds": swept_charts,
    "rtfx-batch-size": partial(scaling_charts, key=BATCH),
    "rtfx-beams": partial(scaling_charts, key=BEAMS),
}
# Of several data sets side by side, under a title.
OF_SETS: dict[str, Callable[[str, Sequence[View]], Iterable[Chart]]] = {
    "differences": difference_charts,
    "time-by-stage": stage_charts,
    "route-shares": route_charts,
}
UNTIMED = ("differences", "route-shares")  # those of them that hold no speed, and so may mix hardware
# Of the runs that measure latency, which are on no board.
OF_RUNS: dict[str, Callable[[Sequence[Result], Aliases], Iterable[Chart]]] = {
    "latency": percentile_charts,
    "latency-load": load_charts,
}
OF_A_TUNING: dict[str, Callable[[StoredTuning], Iterable[Chart]]] = {
    "tune-curves": curve_charts,
    "tune-thresholds": map_charts,
}
_MOST_SLICE_CHARTS = 4
_FEW_ROWS = 20


def charts(contents: Contents) -> list[Chart]:
    """Every chart, each with a name that no other has."""
    found = [
        replace(chart, slight=_is_slight(board.results)) for board in contents.boards for chart in _board_charts(board)
    ]
    found += _slice_charts(contents)
    for tuning in contents.tunings:
        found += [chart for kind, make in OF_A_TUNING.items() for chart in _of_kind(kind, make(tuning))]
    found += _of_kind(RULES, rule_charts(contents.tunings))
    current = contents.results.current
    found += [chart for kind, make_all in OF_RUNS.items() for chart in _of_kind(kind, make_all(current, {}))]
    found += _of_kind(HISTORY, history_charts(contents.histories))
    named: dict[str, Chart] = {}
    for chart in found:
        name = chart.name
        if name in named:
            name += "-" + digest((chart.title, chart.signature, len(named)), 6)
        named[name] = replace(chart, name=name)
    return list(named.values())


def _board_charts(board: Board) -> Iterator[Chart]:
    makers = dict(OF_A_VIEW)
    if board.suite and board.whole:
        makers[LEADERBOARD] = partial(leaderboard_charts, board.suite)
    for means, sets in board_views(board):
        for kind, make in makers.items():
            found = [chart for view in means for chart in make(view)]
            if kind == TRADEOFF or not found:  # the others are drawn for each set only if they cannot be for the mean
                found += [chart for view in sets for chart in make(view)]
            yield from _of_kind(kind, found)
        for kind, make_one in OF_SETS.items():
            if kind not in UNTIMED:
                yield from _of_kind(kind, make_one(board.title, sets))
    for kind in UNTIMED:
        yield from _of_kind(kind, OF_SETS[kind](board.title, set_views(board.datasets, board.entries)))


def _slice_charts(contents: Contents) -> list[Chart]:
    """Unless columns were asked for, only a few, and those of the data's own columns first."""
    groups = list(grouped(contents.slices, lambda one: (one.result.scored_rows, one.column)).values())
    if not contents.options.by:
        groups = sorted(groups, key=lambda slices: slices[0].column in (SPEAKER, DURATION))[:_MOST_SLICE_CHARTS]
    return [
        replace(slice_chart(slices), kind=SLICES, slight=_is_slight([one.result for one in slices]))
        for slices in groups
    ]


def _is_slight(results: Sequence[Result]) -> bool:
    return len(set(results)) == 1 or all(result.run.rows < _FEW_ROWS for result in results)


def _of_kind(kind: str, found: Iterable[Chart]) -> list[Chart]:
    return [replace(chart, kind=kind) for chart in found]
