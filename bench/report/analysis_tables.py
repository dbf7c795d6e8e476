"""Tables that look behind a WER: its slices, its history, and the utterances on which two runs differ."""

from collections.abc import Iterator, Sequence

from bench.analysis.grouping import grouped
from bench.analysis.history import LAST_STEPS, MOVING, History
from bench.analysis.results import PairedTest, Result
from bench.analysis.settings import CODE, DRAFTER_CODE, DRAFTER_REVISION, LIBRARIES, MODEL, REVISION, RUNS_ON
from bench.analysis.slices import Slice
from bench.analysis.utterances import departures
from bench.report.cells import Cell, Table, change_cells, difference_cells, rate, span, without_empty_columns
from bench.report.contents import Contents
from bench.report.names import common, full_names, run_names
from bench.report.tables import baseline_notes, versus

MOST_VALUES = 20  # of one column in a table; slices.csv has all
LISTED_DEPARTURES = 5
MOST_TABLES = 6  # of utterances that differ, and of histories
_CHANGES = {
    REVISION: "weights",
    DRAFTER_REVISION: "drafter",
    CODE: "code",
    DRAFTER_CODE: "code",
    LIBRARIES: "libraries",
    RUNS_ON: "engine",
}


def particular_tables(contents: Contents) -> Iterator[Table]:
    """Slices with `--by`, the utterances that differ with `--baseline`, and any histories."""
    if contents.options.by:
        yield from slice_tables(contents.slices)
    if contents.options.baseline:
        most_changed = sorted(contents.pairs, key=lambda test: -(test.better_rows + test.worse_rows))
        yield from departure_tables(most_changed[:MOST_TABLES])
    longest = sorted(contents.histories, key=lambda history: -len(history.results))
    tables = history_tables(longest[:MOST_TABLES])
    if len(longest) > MOST_TABLES:
        tables[-1].notes.append(f"These are {MOST_TABLES} of {len(longest):,} histories; --only chooses others.")
    yield from tables


def slice_tables(slices: Sequence[Slice]) -> list[Table]:
    """For each data set and column, a row for each value and run."""
    return list(map(_slice_table, grouped(slices, lambda one: (one.result.scored_rows, one.column)).values()))


def history_tables(histories: Sequence[History]) -> list[Table]:
    """For each history, its last runs in order of date."""
    tables: list[Table] = []
    for together in grouped(histories, lambda history: history.results[0].dataset).values():
        labels = full_names([history.results[-1].setting.with_value(MODEL, "") for history in together], MOVING)
        tables += map(_history_table, together, labels)
    return tables


def departure_tables(tests: Sequence[PairedTest]) -> Iterator[Table]:
    """For each pair whose texts differ, the utterances whose errors differ most."""
    for test in tests:
        if not test.differing_rows:
            continue
        result = test.result
        names = run_names([result, test.baseline], short=True)
        changes = departures(result, test.baseline)[:LISTED_DEPARTURES]
        rows = [change_cells(change, result.scorer, result.name) for change in changes]
        yield Table(
            title=f"{result.dataset}: where “{names[result]}” differs from “{names[test.baseline]}”",
            header=["Id", "[baseline -> system]", "Errors"],
            rows=rows,
            caption=(
                f"Of {result.run.rows:,} rows, {test.better_rows:,} have fewer errors and {test.worse_rows:,} more; "
                f"{test.differing_rows:,} differ in their text as written. The largest changes:"
            ),
            text_columns=2,
        )


def _slice_table(slices: list[Slice]) -> Table:
    first = slices[0]
    results = list(dict.fromkeys(one.result for one in slices))
    names = run_names(results, short=True)
    by_value = grouped(slices, lambda one: one.value)
    worst = sorted(by_value, key=lambda value: -max(one.wer for one in by_value[value]))[:MOST_VALUES]
    rows = [
        [
            Cell(one.value),
            Cell(names[one.result], run=one.result.name),
            Cell(f"{one.rows:,}", one.rows),
            Cell(f"{one.wer:.2f}", one.wer) if one.words else Cell(),
            Cell(span(one.interval), one.interval[0]) if one.words else Cell(),
            *difference_cells(one.difference, one.p_adjusted),
        ]
        for one in slices
        if one.value in worst
    ]
    metric = first.result.run.metric
    notes = baseline_notes(results)
    if len(by_value) > MOST_VALUES:
        notes.append(f"These are the {MOST_VALUES} of {len(by_value):,} with the highest {metric}; slices.csv has all.")
    table = Table(
        title=f"{first.result.dataset}, by {first.column}",
        header=[first.column, "System", "Rows", metric, "95% CI", versus(results), "p"],
        rows=rows,
        caption=common([result.setting for result in results]),
        notes=notes,
        text_columns=2,
    )
    return without_empty_columns(table)


def _history_table(history: History, label: str) -> Table:
    results = history.results
    before = dict(zip(results[1:], results, strict=False))
    shown = results[-LAST_STEPS - 1 :]
    several_folders = len({result.model for result in results}) > 1
    rows = []
    for result in shown:
        test = history.tests.get(result)
        weights = result.model if several_folders else result.setting[REVISION][:8]
        rows.append(
            [
                Cell(f"{result.created:%Y-%m-%d %H:%M}", run=result.name),
                Cell(weights),
                Cell(result.run.commit[:7]) if result.run.commit else Cell(),
                Cell(_changes(result, before[result])) if result in before else Cell(),
                Cell(f"{result.run.wer:.2f}", result.run.wer),
                *(difference_cells(test.difference, test.p_adjusted)[:1] if test else [Cell()]),
                Cell(rate(result.run.rtfx), result.run.rtfx) if result.timed else Cell(),
            ]
        )
    notes = [f"These are the last {len(shown)} of {len(results):,} runs."] if len(shown) < len(results) else []
    if waited := [f"{result.created:%Y-%m-%d %H:%M}" for result in shown if result.run.contended]:
        notes.append(f"Kept waiting for the CPU, so that the RTFx is too low: {', '.join(waited)}.")
    table = Table(
        title=f"History of {history.model}, {label}: {results[0].dataset}",
        header=["Date (UTC)", "Weights", "Commit", "New", results[0].run.metric, "Change", "RTFx"],
        rows=rows,
        caption=common([result.setting for result in results], ignored=MOVING),
        notes=notes,
        text_columns=4,
    )
    return without_empty_columns(table)


def _changes(result: Result, earlier: Result) -> str:
    differences = result.setting.differences(earlier.setting)
    return ", ".join(dict.fromkeys(word for key, word in _CHANGES.items() if key in differences)) or "-"
