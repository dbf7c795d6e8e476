"""The report of a results folder: tables in the terminal, and files under report/."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from rich.console import Console

from bench.errors import UserError
from bench.report import formats, frames, tables, utterances
from bench.report.boards import Board, boards
from bench.report.figures import gallery
from bench.report.figures.canvas import save_charts
from bench.report.grids import read_grids
from bench.report.page import page
from bench.report.paired import add_paired_tests
from bench.report.results import Result, Results, read_results
from bench.report.traits import GATE
from bench.store.files import write_atomically

DETAILED_RUNS = 20  # the page lists the utterances of this many: the runs named, then the newest
_MEMO = ".memo.json"  # spares the next report the tests and charts that have not changed
_CONFUSION_WORDS = 200_000  # aligned for the whole page


def build_report(results_dir: Path, names: Sequence[str] | None = None) -> Path:
    """Prints the table of the runs named, or of all; writes report/ for all runs; returns that folder."""
    if not any((results_dir / part).is_dir() for part in ("runs", "tune")):
        raise UserError(f"{results_dir} is not a results folder: it has no runs/")
    folder, console = results_dir / "report", Console(highlight=False)
    with FileLock(results_dir / ".report.lock"):  # read under it too, so that the last writer has every run
        results = read_results(results_dir / "runs")
        grids, unreadable = read_grids(results_dir / "tune")
        flattered = {name for grid in grids for name in grid.flattered}
        for result in results.runs:
            if result.name in flattered and result.traits[GATE] is not None:
                result.run.notes.append(
                    "A tuning chose these thresholds on half of these rows; it has the held-out WER."
                )
        shown = results.current if names is None else [one for one in results.runs if one.name in names]
        everything = boards(results.current)
        memo = _read_memo(folder / _MEMO)
        with ThreadPoolExecutor(1) as pool:  # the charts do not need the tests
            tests = pool.submit(add_paired_tests, list(dict.fromkeys(results.current + shown)), memo["tests"])
            charts, undrawn = save_charts(gallery.charts(everything, grids, results.runs), folder, memo["charts"])
        write_atomically(folder / _MEMO, json.dumps(memo))
        results.problems += unreadable + tests.result() + undrawn
        _print_tables(console, results, shown, names)
        board_tables, run_tables = (list(map(tables.board_table, everything)), tables.run_tables(results.current))
        _write_tables(folder, results, everything, board_tables, run_tables)
        details = _details(results, shown)
        write_atomically(folder / "index.html", page(folder, results, board_tables, run_tables, charts, details))
    for problem in dict.fromkeys(results.problems):
        formats.print_line(console, f"Left out: {problem}", "red")
    formats.print_line(console, "\n")
    formats.print_line(console, f"Page:    {folder / 'index.html'}", wrap=False)
    formats.print_line(console, f"Tables:  {folder / 'results.csv'}, .md and .tex", wrap=False)
    if charts:
        ours = (chart for chart in charts for one in shown[-1:] if one.name in " ".join(chart.data.get("runs", [])))
        first, others = folder / next(ours, charts[0]).name, f" and {len(charts) - 1} more" * (len(charts) > 1)
        formats.print_line(console, f"Figures: {first}.png{others}, each with PDF and CSV", wrap=False)
    return folder


def _read_memo(path: Path) -> dict[str, dict]:
    try:
        stored = json.loads(path.read_bytes())
        return {part: dict(stored[part]) for part in ("tests", "charts")}
    except (OSError, ValueError, TypeError, KeyError):
        return {"tests": {}, "charts": {}}


def _print_tables(console: Console, results: Results, shown: list[Result], names: Sequence[str] | None) -> None:
    found = tables.run_tables(shown)
    for board in boards(shown):
        if len(board.datasets) > 1 and (board.suite or board.complete):
            found.append(tables.board_table(board, per_dataset=False))
        found += tables.beside_published(board)
    if results.failures:
        found.append(tables.failure_table(results.failures.values()))
    for table in found:
        formats.print_table(console, table)
    if shown:
        formats.print_line(console, "\n")
        formats.print_line(console, tables.RUN_KEY, "dim")
    if names is None and (earlier := len(results.runs) - len(shown)):
        formats.print_line(console, f"Earlier runs of these settings, plotted over time: {earlier}.", "dim")


def _write_tables(
    folder: Path, results: Results, everything: list[Board], wide: list[tables.Table], long: list[tables.Table]
) -> None:
    sections = ["# Results\n", tables.BOARD_KEY + "\n", *map(formats.markdown, wide)]
    sections += ["# By data set\n", tables.RUN_KEY + "\n", *map(formats.markdown, long)]
    if results.failures:
        sections.append(formats.markdown(tables.failure_table(results.failures.values()), level=1))
    sections += [f"Left out: {formats.markdown_text(line)}\n" for line in dict.fromkeys(results.problems)]
    preamble = "% Needs \\usepackage{booktabs,graphicx}\n"
    files = {
        "results.csv": formats.csv_text(frames.run_records(results.current)),
        "systems.csv": formats.csv_text(row for board in everything for row in frames.board_records(board)),
        "results.md": "\n".join(sections),
        "results.tex": preamble + "\n".join(formats.latex(table, tables.BOARD_KEY) for table in wide),
    }
    for name, text in files.items():
        write_atomically(folder / name, text)


def _details(results: Results, shown: list[Result]) -> dict[Result, utterances.Details]:
    chosen = list(dict.fromkeys(reversed(results.current + shown)))[:DETAILED_RUNS]
    found = {}
    for result in chosen:
        try:
            found[result] = utterances.details(result, _CONFUSION_WORDS // max(4, len(chosen)))
        except UserError as error:
            results.problems.append(str(error))
    return found
