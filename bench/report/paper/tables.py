"""The table that a spec asks for."""

import re
from dataclasses import dataclass, replace

from bench.analysis.boards import Board, Entry, boards
from bench.analysis.grouping import grouped
from bench.analysis.results import metric_of
from bench.analysis.slices import Slice, find_slices
from bench.errors import UserError
from bench.report.aliases import labels_of
from bench.report.captions import baseline_sentences, run_notes
from bench.report.cells import Cell, Table, span, starred
from bench.report.latex_tables import systems_table, without_intervals
from bench.report.names import common
from bench.report.paper.roster import Lineup
from bench.report.paper.spec import ItemSpec, TableSpec, check_among

SYSTEMS = "systems"
SLICES = "slices"
KINDS = (SYSTEMS, SLICES)
_MOST_SLICES = 20


@dataclass(frozen=True)
class _OrderedBoard(Board):
    order: tuple[str, ...] = ()

    @property
    def datasets(self) -> list[str]:
        return list(self.order)


def lineup_board(lineup: Lineup) -> Board:
    """Its mean is a suite's own if every system has the whole suite, and else the plain mean of the data sets."""
    if online := [result for result in lineup.results if not result.run.offline]:
        name = lineup.aliases[online[0].setting].name
        raise UserError(f"the system “{name}” measures latency, which only the latency figures show")
    first, *others = boards(lineup.results)
    is_suite = not others and first.suite and first.whole and not any(map(first.lacking, first.entries))
    if is_suite:
        by_setting = {entry.setting: entry for entry in first.entries}
        entries = [by_setting[setting] for setting in dict.fromkeys(result.setting for result in lineup.results)]
        return _OrderedBoard(entries, first.suite, whole=True, order=tuple(lineup.datasets))
    if len({result.setting.scoring for result in lineup.results}) > 1:
        raise UserError("its data sets were scored by different rules or in different units, and can share no mean")
    entries = [Entry(runs) for runs in grouped(lineup.results, lambda result: result.setting).values()]
    return _OrderedBoard(entries, order=tuple(lineup.datasets))


def lineup_slices(item: ItemSpec, lineup: Lineup) -> list[Slice]:
    """By the item's column, on its one data set, with the systems in the lineup's order."""
    if item.by is None:
        raise UserError("it needs a column to slice by, such as “by: duration”")
    if len(lineup.datasets) > 1:
        raise UserError(f"slices are of one data set: name it, as in “datasets: {lineup.datasets[0]}”")
    slices, problems = find_slices(lineup.results, [item.by], lineup.all_runs)
    if problems or not slices:
        raise UserError(problems[0] if problems else f"no row has a {item.by}")
    values = {value: at for at, value in enumerate(dict.fromkeys(one.value for one in slices))}
    return sorted(slices, key=lambda one: (values[one.value], lineup.results.index(one.result)))


def runs_table(item: TableSpec, lineup: Lineup) -> Table:
    """The item's table of these runs, whose paired tests have been made."""
    if item.kind == SLICES:
        table = _slice_table(lineup_slices(item, lineup), lineup)
        table = table if item.intervals else without_intervals(table)
    else:
        table = systems_table(lineup_board(lineup), lineup.aliases, item.intervals)
    if not item.columns:
        return table
    place = {re.sub(r" \((%|CER|OIWER|WER.*)\)$", "", heading): at for at, heading in enumerate(table.header) if at}
    kept = [0, *(place[check_among(column, place, "column")] for column in item.columns)]
    return replace(
        table, header=[table.header[at] for at in kept], rows=[[row[at] for at in kept] for row in table.rows]
    )


def _slice_table(slices: list[Slice], lineup: Lineup) -> Table:
    """A row for each system, and a column for each slice."""
    first = slices[0]
    rows = {one.value: one.rows for one in slices}
    if len(rows) > _MOST_SLICES:
        raise UserError(f"{first.column} has {len(rows):,} values, and a table has room for {_MOST_SLICES}")
    settings = [result.setting for result in lineup.results]
    labels = labels_of(settings, lineup.aliases)
    by_run = grouped(slices, lambda one: one.result)
    key = (
        f"{metric_of(lineup.results)} in percent; an asterisk marks a difference from the baseline by the paired "
        "test, corrected for the number of tests."
    )
    own_notes = run_notes((labels[result.setting], Entry([result])) for result in lineup.results)
    return Table(
        title=f"{first.result.dataset}, by {first.column}",
        header=["System", *rows],
        rows=[
            *([Cell(labels[result.setting]), *map(_slice_cell, own)] for result, own in by_run.items()),
            [Cell("Utterances"), *(Cell(f"{count:,}", count) for count in rows.values())],
        ],
        caption=common(settings),
        notes=[key, *baseline_sentences(lineup.results, labels), *own_notes],
    )


def _slice_cell(one: Slice) -> Cell:
    return Cell(starred(f"{one.wer:.2f}", one.significant), one.wer, span(one.interval)) if one.words else Cell()
