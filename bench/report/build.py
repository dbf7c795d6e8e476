"""The report of a results folder: tables in the terminal, and files under report/."""

import errno
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from rich.console import Console

from bench.analysis.boards import Board
from bench.analysis.outside import outside_paths
from bench.analysis.paired import Memo
from bench.analysis.results import Result
from bench.analysis.selection import ReportOptions
from bench.digest import digest
from bench.errors import UserError
from bench.report import formats, frames, latex, tables
from bench.report.analysis_tables import particular_tables
from bench.report.cells import Table
from bench.report.contents import NO_OPTIONS, Contents, read_contents
from bench.report.figures import gallery
from bench.report.figures.canvas import Chart, slug
from bench.report.figures.files import chart_files, save_charts
from bench.report.findings import findings_markdown
from bench.report.folder import PAGE, claim_folder, earlier_tests
from bench.report.latency_tables import has_percentiles
from bench.report.latex_tables import systems_table
from bench.report.page.document import page
from bench.report.page.utterances import utterance_blocks
from bench.report.published import verdict_tables
from bench.report.terminal import print_contents
from bench.store.files import write_atomically
from bench.text import natural_order

_TABLE_FILES = ("results.csv", "systems.csv", "pairs.csv", "slices.csv", "results.md", "results.tex")
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def build_report(
    results_dir: Path, names: Sequence[str] | None = None, options: ReportOptions = NO_OPTIONS
) -> Path | None:
    """Write the report of the runs that `options` choose, and print it, or only its part on the runs in `names`.

    Returns the report's folder, or None if `results_dir` is read-only and the tables were only printed.
    With a spec, it makes only what that lists. With `names`, it draws no figure of one run or a handful of clips.
    """
    has_runs = any((results_dir / part).is_dir() for part in ("runs", "tune"))
    if not has_runs and not outside_paths(results_dir, options.manifests):
        raise UserError(f"{results_dir} is not a results folder: it has no runs/")
    if options.spec:
        from bench.report.paper.make import make_paper  # a run need not wait for the spec's models

        return make_paper(results_dir, options.spec, options)
    console = Console(highlight=False)
    contents = None
    try:
        with FileLock(results_dir / ".report.lock"):  # read under it too, so that the last writer has every run
            tests = earlier_tests(results_dir)
            contents = read_contents(results_dir, options, tests)
            folder, charts = _write(results_dir, contents, tests, names)
    except (OSError, UserError) as error:
        if contents or isinstance(error, OSError):
            print_contents(console, contents or read_contents(results_dir, options), names)
        if not (isinstance(error, OSError) and error.errno in _READ_ONLY):
            raise
        formats.print_line(console, f"No page or figures, as {error.filename or results_dir} cannot be written.")
        return None
    print_contents(console, contents, names)
    _print_files(console, folder, charts, contents.shown(names), brief=names is not None)
    return folder


def _write(results_dir: Path, contents: Contents, tests: Memo, names: Sequence[str] | None) -> tuple[Path, list[Chart]]:
    results = contents.results
    charts = gallery.charts(contents)
    files = {PAGE, *_TABLE_FILES, *(file for chart in charts for file in chart_files(chart.name))}
    folder, memo = claim_folder(results_dir, files)
    with ThreadPoolExecutor(1) as pool:  # reading manifests releases the GIL, which drawing holds
        listing = pool.submit(utterance_blocks, results.runs, folder)
        saved, undrawn = save_charts(charts, folder, memo.charts, brief=names is not None)
    blocks, unread = listing.result()
    results.problems += undrawn + unread
    memo.tests = tests
    memo.write(folder)
    board_tables = [table for board in contents.boards for table in (tables.board_table(board), *verdict_tables(board))]
    run_tables = tables.run_tables(results.current)
    _write_tables(folder, contents, board_tables, run_tables)
    write_atomically(folder / PAGE, page(folder, contents, charts, _TABLE_FILES, blocks))
    return folder, saved


def _write_tables(folder: Path, contents: Contents, board_tables: list[Table], run_tables: list[Table]) -> None:
    results = contents.results
    sections = ["# Results\n", *findings_markdown(contents.statements)]
    sections += [tables.board_key(results.current) + "\n", *map(formats.markdown, board_tables)]
    sections += ["# By data set\n", tables.run_key(results.current) + "\n", *map(formats.markdown, run_tables)]
    sections += map(formats.markdown, particular_tables(contents))
    if results.failures:
        sections.append(formats.markdown(tables.failure_table(results.failures.values()), level=1))
    sections += [f"Left out: {formats.markdown_text(line)}\n" for line in dict.fromkeys(results.problems)]
    texts = (
        formats.csv_text(frames.run_records(sorted(results.current, key=lambda one: natural_order(one.model)))),
        formats.csv_text(record for board in contents.boards for record in frames.board_records(board)),
        formats.csv_text(frames.pair_records(contents.pairs), frames.PAIR_COLUMNS),
        formats.csv_text(frames.slice_records(contents.slices), frames.SLICE_COLUMNS),
        "\n".join(sections),
        _latex(contents.boards, run_tables),
    )
    for name, text in zip(_TABLE_FILES, texts, strict=True):
        write_atomically(folder / name, text)


def _latex(boards: Sequence[Board], run_tables: Sequence[Table]) -> str:
    """A board's label is made of its title, and of a digest too if another has the same title."""
    floats = {}
    for board in boards:
        label = slug(board.title)
        if label in floats:
            label = f"{label}-{digest((str(board.entries[0].setting), board.datasets), 6)}"
        floats[label] = latex.table_floats(systems_table(board), f"tab:{label}")
    for table in filter(has_percentiles, run_tables):
        label = slug(table.title)
        if label in floats:
            label = f"{label}-{digest((table.title, len(floats)), 6)}"
        floats[label] = latex.table_floats(table, f"tab:{label}")
    return "\n".join(["% Needs \\usepackage{booktabs,graphicx}", *floats.values()])


def _print_files(console: Console, folder: Path, charts: list[Chart], shown: list[Result], brief: bool) -> None:
    formats.print_line(console, f"Page:    {folder / PAGE}", wrap=False)
    formats.print_line(
        console, f"Tables:  {folder / 'results.csv'}, .md and .tex; pairs.csv and slices.csv", wrap=False
    )
    if not charts:
        if brief and shown:
            formats.print_line(
                console,
                f"Figures: none for so small a run; draftbench report {shlex.quote(str(folder.parent))} draws them",
                wrap=False,
            )
        return
    newest = shown[-1].name if shown else None
    first = next((chart for chart in charts if newest in chart.runs), charts[0])
    figures = f"{folder / first.name}.png"
    if len(charts) > 1:
        figures += f" and {len(charts) - 1} more"
    formats.print_line(console, f"Figures: {figures}, each with PDF, CSV and caption", wrap=False)
