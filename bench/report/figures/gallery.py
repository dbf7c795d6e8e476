"""Which charts a results folder gets. The keys of the tables here are the kinds that a paper's spec can ask for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bench.analysis.boards import Board
from bench.analysis.results import Result
from bench.analysis.settings import BATCH, BEAMS
from bench.analysis.tunings import StoredTuning
from bench.digest import digest
from bench.report.aliases import Aliases
from bench.report.figures.breakdown import route_charts, stage_charts
from bench.report.figures.canvas import Chart
from bench.report.figures.grids import curve_charts, map_charts
from bench.report.figures.latency import load_charts, percentile_charts
from bench.report.figures.leaderboard import leaderboard_charts
from bench.report.figures.series import history_charts, scaling_charts
from bench.report.figures.thresholds import swept_charts
from bench.report.figures.tradeoff import tradeoff_charts
from bench.report.figures.views import View, board_views

TRADEOFF = "wer-rtfx"
LEADERBOARD = "leaderboard"
HISTORY = "history"
# Of one data set, or of the mean over several.
OF_A_VIEW: dict[str, Callable[[View], Iterable[Chart]]] = {
    TRADEOFF: tradeoff_charts,
    "thresholds": swept_charts,
    "rtfx-batch-size": partial(scaling_charts, key=BATCH),
    "rtfx-beams": partial(scaling_charts, key=BEAMS),
}
# Of several data sets side by side, under a title.
OF_SETS: dict[str, Callable[[str, Sequence[View]], Iterable[Chart]]] = {
    "time-by-stage": stage_charts,
    "route-shares": route_charts,
}
# Of the runs that measure latency, which are on no board.
OF_RUNS: dict[str, Callable[[Sequence[Result], Aliases], Iterable[Chart]]] = {
    "latency": percentile_charts,
    "latency-load": load_charts,
}
OF_A_TUNING: dict[str, Callable[[StoredTuning], Iterable[Chart]]] = {
    "tune-curves": curve_charts,
    "tune-thresholds": map_charts,
}


def charts(boards: Sequence[Board], tunings: Sequence[StoredTuning], runs: Sequence[Result]) -> list[Chart]:
    """Every chart, each with a name that no other has."""
    found = [chart for board in boards for chart in _board_charts(board)]
    for tuning in tunings:
        found += [chart for kind, make in OF_A_TUNING.items() for chart in _of_kind(kind, make(tuning))]
    current = [result for result in runs if result.current]
    found += [chart for kind, make_all in OF_RUNS.items() for chart in _of_kind(kind, make_all(current, {}))]
    found += _of_kind(HISTORY, history_charts([result for result in runs if result.run.offline]))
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
            yield from _of_kind(kind, make_one(board.title, sets))


def _of_kind(kind: str, found: Iterable[Chart]) -> list[Chart]:
    return [replace(chart, kind=kind) for chart in found]
