"""Which charts a results folder gets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bench.analysis.boards import Board
from bench.analysis.results import Result
from bench.analysis.settings import BATCH, BEAMS
from bench.analysis.tunings import StoredTuning
from bench.digest import digest
from bench.report.figures.breakdown import breakdown_charts
from bench.report.figures.canvas import Chart
from bench.report.figures.leaderboard import leaderboard_charts
from bench.report.figures.series import history_charts, scaling_charts
from bench.report.figures.thresholds import swept_charts, tuning_charts
from bench.report.figures.tradeoff import tradeoff_chart
from bench.report.figures.views import View, board_views


def charts(boards: Sequence[Board], tunings: Sequence[StoredTuning], runs: Sequence[Result]) -> list[Chart]:
    """Every chart, each with a name that no other has."""
    found = [chart for board in boards for chart in _board_charts(board)]
    found += [chart for tuning in tunings for chart in tuning_charts(tuning)]
    found += history_charts(runs)
    named: dict[str, Chart] = {}
    for chart in found:
        name = chart.name
        if name in named:
            name += "-" + digest((chart.title, chart.signature, len(named)), 6)
        named[name] = replace(chart, name=name)
    return list(named.values())


def _board_charts(board: Board) -> Iterator[Chart]:
    makers: list[Callable[[View], Iterable[Chart]]] = [
        swept_charts,
        partial(scaling_charts, key=BATCH),
        partial(scaling_charts, key=BEAMS),
    ]
    if board.suite and board.whole:
        makers.append(partial(leaderboard_charts, board.suite))
    for means, sets in board_views(board):
        yield from map(tradeoff_chart, means + sets)
        for make in makers:  # drawn for the mean if it can be, and else for each set
            over_all = [chart for view in means for chart in make(view)]
            yield from over_all or (chart for view in sets for chart in make(view))
        yield from breakdown_charts(board.title, sets)
