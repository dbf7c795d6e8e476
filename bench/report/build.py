"""The report of a results folder: tables in the terminal, and files under report/."""

import errno
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from rich.console import Console

from bench.analysis import utterances
from bench.analysis.boards import Board, boards
from bench.analysis.paired import add_paired_tests
from bench.analysis.results import Result, Results, read_results
from bench.analysis.tunings import StoredTuning, note_tuned_runs, read_tunings
from bench.errors import UserError
from bench.report import formats, frames, tables
from bench.report.cells import Table
from bench.report.figures import gallery
from bench.report.figures.canvas import Chart
from bench.report.figures.files import chart_files, save_charts
from bench.report.folder import PAGE, claim_folder
from bench.report.page import page
from bench.report.published import verdict_tables
from bench.store.files import write_atomically
from bench.text import natural_order

DETAILED_RUNS = 20  # the page lists the utterances of this many: the runs named, then the newest
_CONFUSION_WORDS = 200_000  # aligned for the whole page
_TABLE_FILES = ("results.csv", "systems.csv", "results.md", "results.tex")
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass
class _Report:
    results: Results
    tunings: list[StoredTuning]
    shown: list[Result]  # in the terminal
    charts: list[Chart] = field(default_factory=list)

    @property
    def listed(self) -> list[Result]:
        return list(dict.fromkeys(self.results.current + self.shown))


def build_report(results_dir: Path, names: Sequence[str] | None = None) -> Path | None:
    """Print the tables of the runs named, or of all, and write the report of all runs.

    Returns the report's folder, or None if `results_dir` is read-only and the tables were only printed.
    """
    if not any((results_dir / part).is_dir() for part in ("runs", "tune")):
        raise UserError(f"{results_dir} is not a results folder: it has no runs/")
    console = Console(highlight=False)
    try:
        with FileLock(results_dir / ".report.lock"):  # read under it too, so that the last writer has every run
            report = _read(results_dir, names)
            folder = _write(results_dir, report)
    except (OSError, UserError) as error:
        report = _read(results_dir, names)
        report.results.problems += add_paired_tests(report.shown)
        _print_tables(console, report, all_runs=names is None)
        if not (isinstance(error, OSError) and error.errno in _READ_ONLY):
            raise
        formats.print_line(console, f"No page or figures, as {error.filename or results_dir} cannot be written.")
        return None
    _print_tables(console, report, all_runs=names is None)
    _print_files(console, folder, report)
    return folder


def _read(results_dir: Path, names: Sequence[str] | None) -> _Report:
    results = read_results(results_dir / "runs")
    tunings, problems = read_tunings(results_dir / "tune")
    results.problems += problems
    note_tuned_runs(results.runs, tunings)
    shown = results.current if names is None else [result for result in results.runs if result.name in names]
    return _Report(results, tunings, shown)


def _write(results_dir: Path, report: _Report) -> Path:
    results = report.results
    all_boards = boards(results.current)
    charts = list(gallery.charts(all_boards, report.tunings, results.runs))
    files = {PAGE, *_TABLE_FILES, *(file for chart in charts for file in chart_files(chart.name))}
    folder, memo = claim_folder(results_dir, files)
    with ThreadPoolExecutor(1) as pool:  # the charts do not need the tests
        tests = pool.submit(add_paired_tests, report.listed, memo.tests)
        report.charts, undrawn = save_charts(charts, folder, memo.charts)
    results.problems += tests.result() + undrawn
    memo.write(folder)
    board_tables = [table for board in all_boards for table in (tables.board_table(board), *verdict_tables(board))]
    run_tables = tables.run_tables(results.current)
    _write_tables(folder, results, all_boards, board_tables, run_tables)
    details = _details(report)
    write_atomically(folder / PAGE, page(folder, results, board_tables, run_tables, report.charts, details))
    return folder


def _write_tables(
    folder: Path, results: Results, all_boards: list[Board], board_tables: list[Table], run_tables: list[Table]
) -> None:
    sections = ["# Results\n", tables.board_key(results.current) + "\n", *map(formats.markdown, board_tables)]
    sections += ["# By data set\n", tables.run_key(results.current) + "\n", *map(formats.markdown, run_tables)]
    if results.failures:
        sections.append(formats.markdown(tables.failure_table(results.failures.values()), level=1))
    sections += [f"Left out: {formats.markdown_text(line)}\n" for line in dict.fromkeys(results.problems)]
    floats = [formats.latex(tables.board_table(board), tables.board_key(board.results)) for board in all_boards]
    texts = (
        formats.csv_text(frames.run_records(sorted(results.current, key=lambda one: natural_order(one.model)))),
        formats.csv_text(record for board in all_boards for record in frames.board_records(board)),
        "\n".join(sections),
        "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(floats),
    )
    for name, text in zip(_TABLE_FILES, texts, strict=True):
        write_atomically(folder / name, text)


def _details(report: _Report) -> dict[Result, utterances.Details]:
    chosen = list(dict.fromkeys(reversed(report.results.current + report.shown)))[:DETAILED_RUNS]
    budget_words = _CONFUSION_WORDS // max(4, len(chosen))
    found = {}
    for result in chosen:
        try:
            found[result] = utterances.details(result, budget_words)
        except UserError as error:
            report.results.problems.append(str(error))
    return found


def _print_tables(console: Console, report: _Report, all_runs: bool) -> None:
    results = report.results
    found = tables.run_tables(report.shown)
    shown_boards = boards(report.shown)
    for board in shown_boards:
        if len(board.datasets) > 1 and (board.suite or board.complete):
            found.append(tables.board_table(board, per_dataset=False))
    if results.failures:
        found.append(tables.failure_table(results.failures.values()))
    for table in found:
        formats.print_table(console, table)
    if report.shown:
        formats.print_line(console, "\n")
        formats.print_line(console, tables.run_key(report.shown), "dim")
    for table in (table for board in shown_boards for table in verdict_tables(board)):
        formats.print_table(console, table)
    earlier = len(results.runs) - len(report.shown)
    if all_runs and earlier:
        formats.print_line(console, f"Earlier runs of these settings, plotted over time: {earlier}.", "dim")
    for problem in dict.fromkeys(results.problems):
        formats.print_line(console, f"Left out: {problem}", "red")
    formats.print_line(console, "\n")


def _print_files(console: Console, folder: Path, report: _Report) -> None:
    formats.print_line(console, f"Page:    {folder / PAGE}", wrap=False)
    formats.print_line(console, f"Tables:  {folder / 'results.csv'}, .md and .tex", wrap=False)
    if not report.charts:
        return
    newest = report.shown[-1].name if report.shown else None
    first = next((chart for chart in report.charts if newest in chart.runs), report.charts[0])
    figures = f"{folder / first.name}.png"
    if len(report.charts) > 1:
        figures += f" and {len(report.charts) - 1} more"
    formats.print_line(console, f"Figures: {figures}, each with PDF and CSV", wrap=False)
