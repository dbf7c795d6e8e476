"""The one chart that a spec's figure asks for."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from matplotlib.figure import Figure

from bench.analysis.boards import boards
from bench.analysis.history import add_step_tests, histories
from bench.analysis.paired import Tester
from bench.analysis.settings import HARDWARE
from bench.analysis.tunings import StoredTuning
from bench.errors import UserError
from bench.report.figures import gallery
from bench.report.figures.canvas import WIDTHS_IN, Chart, plain_ticks
from bench.report.figures.history import history_charts
from bench.report.figures.leaderboard import leaderboard_charts
from bench.report.figures.rules import rule_charts
from bench.report.figures.slices import slice_chart
from bench.report.figures.views import View, set_views
from bench.report.paper.roster import Lineup
from bench.report.paper.spec import FigureSpec
from bench.report.paper.tables import lineup_board, lineup_slices
from bench.text import printable, some_of

KINDS = (
    *gallery.OF_A_VIEW,
    *gallery.OF_SETS,
    *gallery.OF_RUNS,
    *gallery.OF_A_TUNING,
    gallery.LEADERBOARD,
    gallery.SLICES,
    gallery.HISTORY,
    gallery.RULES,
)
_WIDTHS_IN = {"column": min(WIDTHS_IN.values()), "page": max(WIDTHS_IN.values())}
_NEEDS = {
    "thresholds": "a system that sweeps both thresholds",
    "rtfx-batch-size": "a system that sweeps batch_size",
    "rtfx-beams": "a system that sweeps num_beams",
    "route-shares": "a speculative run",
    "differences": "a baseline, and another system on the same rows",
    "latency": "several runs or routes under scenario=single or server, with enough rows for a percentile",
    "latency-load": "a system that sweeps scenario.rate",
    "tune-thresholds": "a grid over both thresholds",
    gallery.RULES: "tunings of one trace with several gates or verifiers",
    gallery.LEADERBOARD: "a real model on one whole set of a suite, or on all of them",
    gallery.HISTORY: "a system that ran more than once, with other weights or code",
}


def runs_chart(item: FigureSpec, lineup: Lineup) -> Chart:
    """A chart of these runs, whose paired tests have been made. `UserError` unless they make exactly one."""
    if item.kind == gallery.SLICES:
        return slice_chart(lineup_slices(item, lineup), lineup.aliases)
    if item.kind in gallery.OF_RUNS:
        return _only(item, gallery.OF_RUNS[item.kind](lineup.results, lineup.aliases))
    if item.kind not in gallery.UNTIMED:
        _check_times(lineup)
    if item.kind in gallery.OF_SETS:
        board = lineup_board(lineup)
        views = set_views(board.datasets, board.entries, lineup.aliases)
        return _only(item, gallery.OF_SETS[item.kind](board.title, views))
    view = _pooled_view(lineup)
    if item.kind != gallery.LEADERBOARD:
        return _only(item, gallery.OF_A_VIEW[item.kind](view))
    board, *others = boards(lineup.results)
    if others or not (board.suite and board.whole) or (view.pooled and not view.entries[0].suite):
        return _only(item, [])
    return _only(item, leaderboard_charts(board.suite, view))


def history_chart(item: FigureSpec, lineup: Lineup, tester: Tester) -> Chart:
    """The systems through time, each step tested against the one before."""
    lines = histories(lineup.results)
    add_step_tests(lines, tester)
    lines.sort(key=lambda line: lineup.results.index(line.results[0]))
    return _only(item, history_charts(lines, lineup.aliases))


def tuning_chart(item: FigureSpec, tunings: Sequence[StoredTuning]) -> Chart:
    """A chart of the tuning that the item names, or of the only one. That of rules is of all that it names."""
    found = [tuning for tuning in tunings if fnmatchcase(tuning.name, item.tuning or "*")]
    if not tunings:
        raise UserError("the results folder has no tuning")
    if item.kind == gallery.RULES:
        charts = list(rule_charts(found))
        if len(charts) > 1:
            raise UserError(f"these tunings make {len(charts)} figures: give a pattern for fewer as its tuning")
        return _only(item, charts)
    if len(found) != 1:
        names = some_of([tuning.name for tuning in found or tunings])
        raise UserError(f"{len(found) or 'no'} tunings fit: give one of {names} as its tuning")
    return _only(item, gallery.OF_A_TUNING[item.kind](found[0]))


def width_in(item: FigureSpec) -> float:
    """The figure's width in inches."""
    return _WIDTHS_IN[item.width] if isinstance(item.width, str) else item.width


def adjust(item: FigureSpec, figure: Figure) -> None:
    """Give the figure the item's height, and its first panel the item's labels and limits."""
    if item.height:
        figure.set_figheight(item.height)
    axes = figure.axes[0]
    for axis, label, limits in ((axes.xaxis, item.xlabel, item.xlim), (axes.yaxis, item.ylabel, item.ylim)):
        if label is not None:
            axis.set_label_text(printable(label))
        if limits is None:
            continue
        is_log = axis.get_scale() == "log"
        if limits[0] >= limits[1] or (is_log and limits[0] <= 0):
            raise UserError(f"its {axis.axis_name}lim must rise" + (" from above 0, on a log scale" if is_log else ""))
        axes.set(**{f"{axis.axis_name}lim": limits})
        if is_log:
            plain_ticks(axis, *limits)


def _only(item: FigureSpec, charts: Iterable[Chart]) -> Chart:
    found = list(charts)
    if not found:
        raise UserError(f"there is nothing to draw, as it needs {_NEEDS.get(item.kind, 'other runs')}")
    if len(found) > 1:
        raise UserError(f"its runs make {len(found)} figures: list fewer under its datasets or its systems")
    return found[0]


def _check_times(lineup: Lineup) -> None:
    if untimed := [result for result in lineup.results if not result.timed]:
        raise UserError(f"the system “{lineup.aliases[untimed[0].setting].name}” has no offline RTFx")
    hardware = list(dict.fromkeys(result.setting[HARDWARE] for result in lineup.results))
    if len(hardware) > 1:
        raise UserError(f"its systems were timed on different hardware ({'; '.join(hardware)}): select one")


def _pooled_view(lineup: Lineup) -> View:
    """On the one data set, or on the mean over all of them."""
    board = lineup_board(lineup)
    for entry in board.entries:
        if lacking := [dataset for dataset in lineup.datasets if dataset not in entry.datasets]:
            name = lineup.aliases[entry.setting].name
            raise UserError(f"the system “{name}” lacks a run on {some_of(lacking)}, so it has no mean")
    title = f"mean of {board.title}" if len(lineup.datasets) > 1 else board.title
    return View(title, board.entries, lineup.aliases)
