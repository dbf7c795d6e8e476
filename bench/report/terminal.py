"""A report in the terminal: the findings, then the tables."""

from collections.abc import Sequence

from rich.console import Console

from bench.analysis.boards import boards
from bench.analysis.grouping import grouped
from bench.report import tables
from bench.report.analysis_tables import particular_tables
from bench.report.contents import Contents
from bench.report.findings import Statement, findings
from bench.report.formats import print_line, print_table
from bench.report.latency_findings import latency_findings
from bench.report.published import verdict_tables


def print_contents(console: Console, contents: Contents, names: Sequence[str] | None = None) -> None:
    """Print all of a report or, after a sweep, what it says of the runs with these names."""
    results = contents.results
    shown = contents.shown(names)
    shown_boards = contents.boards if names is None else boards(shown)
    if names is None:
        _print_findings(console, contents.statements)
    else:
        _print_findings(console, [*findings(shown_boards, contents.tester), *latency_findings(shown)])
    found = tables.run_tables(shown)
    for board in shown_boards:
        if len(board.datasets) > 1 and (board.suite or board.complete):
            found.append(tables.board_table(board, per_dataset=False))
    if results.failures:
        found.append(tables.failure_table(results.failures.values()))
    for table in found:
        print_table(console, table)
    if shown:
        print_line(console, "\n")
        print_line(console, tables.run_key(shown), "dim")
    further = [table for board in shown_boards for table in verdict_tables(board)]
    if names is None:
        further += particular_tables(contents)
    for table in further:
        print_table(console, table)
    for problem in dict.fromkeys(results.problems):
        print_line(console, f"Left out: {problem}", "red")
    print_line(console, "\n")


def _print_findings(console: Console, statements: Sequence[Statement]) -> None:
    for scope, together in grouped(statements, lambda statement: statement.scope).items():
        print_line(console, "\n")
        print_line(console, f"Findings: {scope}", "bold")
        for statement in together:
            print_line(console, f"- {statement.heading}: {statement.text}", "" if statement.certain else "yellow")
