"""A board as a paper has it: one line a system, with the share of drafts that each check accepted."""

from collections.abc import Sequence
from dataclasses import replace

from bench.analysis.boards import Board, Entry
from bench.analysis.results import metric_of
from bench.records import Route
from bench.report.aliases import Aliases, labels_of
from bench.report.captions import baseline_sentences
from bench.report.cells import Cell, Table, without_empty_columns
from bench.report.tables import CASCADE, board_table

_ACCEPTED = {"Gate (%)": Route.gate, "Verifier (%)": Route.verify}
_MOST_SETS_WITH_INTERVALS = 2


def systems_table(board: Board, aliases: Aliases | None = None, intervals: bool | None = None) -> Table:
    """Its notes start with its key. By default the data sets have `intervals` only if they are few."""
    labels = labels_of([entry.setting for entry in board.entries], aliases or {})
    table = board_table(board, names=labels)
    shares = [_accepted_cells(entry) for entry in board.entries]
    shares += [[Cell()] * len(_ACCEPTED)] * len(board.published)
    rows = [[*row, *more] for row, more in zip(table.rows, shares, strict=True)]
    table = without_empty_columns(replace(table, header=[*table.header, *_ACCEPTED], rows=rows))
    if intervals is False:
        table = without_intervals(table)
    elif intervals is None and len(board.datasets) > _MOST_SETS_WITH_INTERVALS:
        table = without_intervals(table, columns=range(1 + len(board.datasets)))
    notes = [*_key(board, table), *baseline_sentences(board.results, labels), *table.notes]
    return replace(table, title=f"Results on {table.title}", notes=notes)


def without_intervals(table: Table, columns: Sequence[int] | None = None) -> Table:
    """The table with bare figures in these columns, or in all."""
    bare = range(len(table.header)) if columns is None else columns
    rows = [[replace(cell, aside="") if at in bare else cell for at, cell in enumerate(row)] for row in table.rows]
    return replace(table, rows=rows)


def _accepted_cells(entry: Entry) -> list[Cell]:
    """Of all clips of all its data sets."""
    routes = [result.run.routes for result in entry.results]
    if not any(one.get(route) for one in routes for route in CASCADE):
        return [Cell()] * len(_ACCEPTED)
    clips = sum(sum(one.values()) for one in routes)
    shares = [100 * sum(one.get(route, 0) for one in routes) / clips for route in _ACCEPTED.values()]
    return [Cell(f"{share:.1f}", round(share, 2)) for share in shares]


def _key(board: Board, table: Table) -> list[str]:
    cells = [cell for row in table.rows for cell in row]
    key = [f"{metric_of(board.results)} in percent."]
    if any(cell.aside for cell in cells):
        key.append("In brackets: the 95% interval, or for RTFx the range over repeats.")
    if any(result.test for result in board.results):
        key.append("An asterisk marks a difference from the baseline (paired test with Holm's correction, p < 0.05).")
    if any(entry.speed_up for entry in board.complete):
        key.append("Speed-up is over the same model's AR decoding.")
    if not _ACCEPTED.keys().isdisjoint(table.header):
        key.append("Gate and Verifier: the share of all utterances whose draft was accepted there.")
    if any(cell.bold for cell in cells):
        key.append("Bold: the best on the same data and, for RTFx, the same hardware.")
    return key
