"""The sections of the page between its findings and its downloads, and which tables and plots each has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.analysis.boards import Board
from bench.analysis.grouping import grouped
from bench.analysis.tuning_outcomes import read_outcome
from bench.errors import UserError
from bench.report import tables
from bench.report.analysis_tables import history_tables, slice_tables
from bench.report.cells import Table
from bench.report.contents import Contents
from bench.report.figures.canvas import Chart
from bench.report.page.analysis_plots import difference_plots, history_plots, slice_plots
from bench.report.page.chart_plots import chart_plots
from bench.report.page.plot_types import Plot
from bench.report.page.sweep_plots import route_plots, stage_plots, threshold_plots
from bench.report.page.tunings import TuningCard, tuning_card
from bench.report.published import verdict_tables


@dataclass(frozen=True)
class Part:
    """Plots side by side, and the tables under them."""

    plots: list[Plot] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    folded: bool = False  # its tables only give the detail of its plots, and wait under their titles


@dataclass(frozen=True)
class Section:
    """A heading, and the cards under it."""

    id: str  # in the page's address
    title: str
    lead: str
    parts: list[Part] = field(default_factory=list)
    tunings: list[TuningCard] = field(default_factory=list)

    @property
    def has_plots(self) -> bool:
        """Whether it needs the plotting library."""
        return bool(self.tunings) or any(part.plots for part in self.parts)


def sections(contents: Contents, charts: Sequence[Chart], tune_dir: Path) -> list[Section]:
    """Those that have something to show, in order."""
    current = contents.results.current
    runs = {result.name: result for result in current}
    board_tables = [table for board in contents.boards for table in _board_tables(board)]
    pointing = "Point at a marker for its figures, and click it to open its run."
    found = [
        Section(
            id="systems",
            title="Systems",
            lead=f"{pointing} {tables.board_key(current)}" if board_tables else pointing,
            parts=[Part(chart_plots(charts, "wer-rtfx", "leaderboard"), board_tables)],
        ),
        Section(
            id="datasets",
            title="Data sets",
            lead=f"Click a heading to sort, or a system to open its run. {tables.run_key(current)}",
            parts=list(_dataset_parts(contents)),
        ),
        Section(
            id="latency",
            title="Latency",
            lead="The time from a clip's arrival to its text. Each data set's tables have the figures.",
            parts=[Part(chart_plots(charts, "latency-load")), Part(chart_plots(charts, "latency"))],
        ),
        Section(
            id="tuning",
            title="Tuning",
            lead="A tuning chooses thresholds on some rows, and tests its choice on others, which it held out.",
            tunings=list(_tuning_cards(contents, tune_dir)),
        ),
        Section(
            id="slices",
            title="Slices",
            lead="The same runs on parts of the data. A small part gives an uncertain figure, so mind the intervals.",
            parts=[Part(list(slice_plots(contents.slices)), slice_tables(contents.slices), folded=True)],
        ),
        Section(
            id="speed",
            title="Speed and sweeps",
            lead="What the swept settings changed, and where the time went.",
            parts=[
                Part([*threshold_plots(charts, runs), *chart_plots(charts, "rtfx-batch-size", "rtfx-beams")]),
                Part([*stage_plots(charts, runs), *route_plots(charts)]),
            ],
        ),
        Section(
            id="history",
            title="History",
            lead="One setting on one data set, as its weights, code and libraries changed.",
            parts=[Part(list(history_plots(contents.histories)), history_tables(contents.histories))],
        ),
    ]
    return [section for section in found if section.has_plots or any(part.tables for part in section.parts)]


def _dataset_parts(contents: Contents) -> Iterator[Part]:
    by_dataset = grouped(contents.results.current, lambda result: result.dataset)
    pairs = grouped(contents.pairs, lambda test: test.result.dataset)
    for dataset in sorted(by_dataset):
        yield Part(tables=tables.run_tables(by_dataset[dataset]))
        yield Part(plots=list(difference_plots(pairs.get(dataset, []))))


def _board_tables(board: Board) -> Iterator[Table]:
    """A setting that lacks some of the sets has no mean and no pooled speed, and is left to each set's own table."""
    if board.suite:
        yield tables.board_table(board)
    elif len(board.datasets) > 1 and board.complete:
        table = tables.board_table(replace(board, entries=board.complete))
        if partial := len(board.entries) - len(board.complete):
            table.notes.append(f"Systems that ran on only some of these sets are under “Data sets”: {partial}.")
        yield table
    yield from verdict_tables(board)


def _tuning_cards(contents: Contents, tune_dir: Path) -> Iterator[TuningCard]:
    for tuning in contents.tunings:
        try:
            outcome = read_outcome(tune_dir / tuning.name)
        except UserError as error:
            yield tuning_card(replace(tuning, notes=[*tuning.notes, f"{error}."]), None, contents.results.runs)
        else:
            yield tuning_card(tuning, outcome, contents.results.runs)
