"""The report's tables: runs on one data set, settings by data sets, published figures and failures."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bench.analysis.boards import Board, Entry, Interval
from bench.analysis.corrections import holm
from bench.analysis.grouping import grouped
from bench.analysis.results import Result, metric_of
from bench.analysis.settings import HARDWARE, METHOD, SCENARIO, SCORING, Setting
from bench.records import ROUTES, Route
from bench.report.cells import (
    Cell,
    Table,
    attributed,
    difference_cells,
    figure_cell,
    rate,
    rate_range,
    span,
    starred,
    without_empty_columns,
)
from bench.report.latency_tables import latency_tables
from bench.report.names import common, full_names, run_names
from bench.report.published import provenance
from bench.scoring.statistics import ALPHA
from bench.scoring.suites import Published
from bench.store.failures import Failure
from bench.text import some_of

CASCADE = (Route.gate, Route.verify, Route.fallback)


def run_key(results: Sequence[Result]) -> str:
    """How to read the columns that these runs' `run_tables` have."""
    key = f"{metric_of(results)} in percent."
    if any(result.test for result in results):
        key += (
            " vs: the difference in points on the same rows, with the paired test's p, corrected for the number of "
            "tests on that data set (starred below 0.05)."
        )
    if any(result.share(route) for result in results for route in CASCADE):
        key += " Routes: percent of clips that ended at the gate / verifier / fallback."
    return key


def board_key(results: Iterable[Result]) -> str:
    """How to read a `board_table` of these runs."""
    return (
        f"{metric_of(results)} in percent, with its 95% interval; an asterisk marks a difference from the baseline "
        "by the paired test, corrected for the number of tests. RTFx is all audio over all time, with the range of "
        "any repeats. Bold: the best on the same data and, for RTFx, the same hardware."
    )


def run_tables(results: Sequence[Result]) -> list[Table]:
    """For each data set, a row for each run; then a table of whatever else those runs measured."""
    groups = grouped(results, lambda result: (result.dataset, result.setting.scoring, _scenario(result)))
    return [table for key in sorted(groups) for table in _dataset_tables(groups[key])]


def board_table(board: Board, per_dataset: bool = True, names: Mapping[Setting, str] | None = None) -> Table:
    """Settings by data sets, with the published row of each model that has one. `names` replace the usual ones."""
    entries = board.entries
    complete = board.complete
    settings = [entry.setting for entry in entries]
    labels = [names[setting] for setting in settings] if names else full_names(settings)
    columns = [("System", [Cell(label) for label in labels])]
    for dataset in board.datasets if per_dataset else ():
        found = [next((one for one in entry.results if one.dataset == dataset), None) for entry in entries]
        wers = [_wer_cell(result) if result else Cell() for result in found]
        columns.append((_heading(dataset, filter(None, found)), _best(wers, min, league=lambda _: None)))
    if board.suite or len(board.datasets) > 1:
        differing = _differing_means(complete)
        means = [_mean_cell(entry, entry in differing) if entry in complete else Cell() for entry in entries]
        columns.append((_heading("Mean", board.results), _best(means, min, league=lambda at: entries[at].datasets)))
    speeds = [_rtfx_cell(entry.rtfx, entry.rtfx_range) if entry in complete else Cell() for entry in entries]
    columns.append(("RTFx", _best(speeds, max, league=lambda at: _speed_league(entries[at], entries))))
    columns.append(("Speed-up", [_speed_up_cell(entry.speed_up if entry in complete else None) for entry in entries]))

    rows = [[cells[at] for _, cells in columns] for at in range(len(entries))]
    notes = attributed([(label, _notes(entry.results)) for label, entry in zip(labels, entries, strict=True)])
    notes += attributed([(label, _gaps(board, entry)) for label, entry in zip(labels, entries, strict=True)])
    notes += baseline_notes(board.results, names)
    for published in board.published:
        rows.append(_published_row(board, published, per_dataset))
        notes.append(provenance(published, settings[0][SCORING]))
    header = [heading for heading, _ in columns]
    return without_empty_columns(Table(board.title, header, rows, caption=common(settings), notes=notes))


def failure_table(failures: Iterable[Failure]) -> Table:
    """A row for each job that failed."""
    rows = [[Cell(failure.label), Cell(failure.error), Cell(failure.created[:10])] for failure in failures]
    return Table("Failed runs", ["Run", "Error", "Date"], rows, text_columns=3)


def versus(results: Iterable[Result]) -> str:
    """The heading over these runs' differences."""
    return "vs baseline" if _against_others(results) else "vs AR"


def baseline_notes(results: Sequence[Result], own_names: Mapping[Setting, str] | None = None) -> list[str]:
    """What these runs are tested against, unless each is tested against its own AR run."""
    baselines = _against_others(results)
    names = run_names([*results, *baselines.values()])
    names |= {result: own_names[result.setting] for result in names if own_names and result.setting in own_names}
    labels = {names[baseline] for baseline in baselines.values()}
    if len(labels) != 1:
        tested = [(names[one], [f"Tested against “{names[baseline]}”"]) for one, baseline in baselines.items()]
        return attributed(tested)
    (label,) = labels
    if any(result.test and names[result.test.baseline] != label for result in results):
        return [f"The baseline is “{label}”, but a run that has an AR run of its own is tested against that."]
    return [f"The baseline is “{label}”."]


def _against_others(results: Iterable[Result]) -> dict[Result, Result]:
    return {one: one.test.baseline for one in results if one.test and one.test.baseline is not one.baseline}


def own_routes(result: Result) -> list[str]:
    """The routes of an outside family that the run's clips took."""
    return [route for route, clips in result.run.routes.items() if clips and route not in ROUTES]


def _heading(title: str, results: Iterable[Result]) -> str:
    """A column of rates, which names them unless they are WERs."""
    metric = metric_of(results)
    return title if metric == "WER" else f"{title} ({metric})"


def _scenario(result: Result) -> str:
    return "" if result.run.offline else result.setting[SCENARIO]


def _dataset_tables(results: list[Result]) -> list[Table]:
    results = sorted(results, key=lambda result: result.order)
    first = results[0]
    title = ", ".join(filter(None, (first.dataset, _scenario(first))))
    settings = [result.setting for result in results]
    labels = [Cell(name, run=result.name) for name, result in zip(full_names(settings), results, strict=True)]
    main = Table(
        title=title,
        header=["System", first.run.metric, "95% CI", versus(results), "p", "RTFx", "Speed-up", "Routes"],
        rows=[[label, *_run_cells(result)] for label, result in zip(labels, results, strict=True)],
        caption=f"{first.run.rows:,} rows, {first.run.words:,} {first.run.unit}s; {common(settings)}",
    )
    main = replace(without_empty_columns(main), notes=baseline_notes(results))
    notes = attributed([(label.text, _notes([result])) for label, result in zip(labels, results, strict=True)])
    extras = [_extra_cells(result) for result in results]
    columns = list(dict.fromkeys(column for cells in extras for column in cells))
    latency = list(latency_tables(title, results, labels))
    if not columns:
        return [replace(main, notes=main.notes + notes), *latency]
    rows = [
        [label, *(cells.get(column, Cell()) for column in columns)]
        for label, cells in zip(labels, extras, strict=True)
        if cells
    ]
    return [main, Table(f"{title}: other measures", ["System", *columns], rows, notes=notes), *latency]


def _published_row(board: Board, published: Published, per_dataset: bool) -> list[Cell]:
    wers = list(board.published_wers(published).values()) if per_dataset else []
    speed = _rtfx_cell(published.rtfx) if published.rtfx else Cell()
    return [Cell(f"Published: {published.model}"), *map(figure_cell, [*wers, published.mean]), speed, Cell()]


def _gaps(board: Board, entry: Entry) -> Iterator[str]:
    if lacking := board.lacking(entry):
        yield f"No mean, for lack of {some_of(lacking)}"
    elif entry not in board.complete:
        yield "No mean, as a data set is there with two selections of rows"


def _notes(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        yield from result.run.notes
        if result.no_baseline:
            yield f"No speed-up: {result.no_baseline}"
        if result.baseline and not result.baseline.current:
            yield "Measured against an earlier AR run, which has the same code and libraries"
        if result.baseline and result.baseline.run.contended:
            yield "The AR run was kept waiting for the CPU, so the speed-up may be too high"
    if failed := sum(result.run.failed_rows for result in results):
        yield f"Failed rows, scored as deletions: {failed:,}"
    if truncated := sum(result.run.truncated_rows for result in results):
        yield f"Transcripts cut off at the token limit: {truncated:,}"


def _run_cells(result: Result) -> list[Cell]:
    run = result.run
    test = result.test
    return [
        figure_cell(run.wer),
        Cell(span(run.wer_interval), run.wer_interval[0]),
        *(difference_cells(test.difference, test.p_adjusted) if test else (Cell(), Cell())),
        _rtfx_cell(run.rtfx) if result.timed else Cell(),
        _speed_up_cell(result.speed_up),
        _routes_cell(result),
    ]


def _routes_cell(result: Result) -> Cell:
    shares = [result.share(route) for route in CASCADE]
    if not any(shares):
        return Cell()
    return Cell("/".join(f"{share:.0f}" for share in shares), value=-result.share(Route.fallback))


def _extra_cells(result: Result) -> dict[str, Cell]:
    run = result.run
    figures = {"WDER": run.wder, "cpWER": run.cpwer, "AAS (ms)": run.aas_ms}
    cells = {name: figure_cell(figure) for name, figure in figures.items() if figure is not None}
    if run.keyword_counts:
        cells["Keyword recall"] = figure_cell(run.keyword_recall)
        cells["Keyword precision"] = figure_cell(run.keyword_precision)
    if spread := result.rtfx_range:
        repeats = len(run.repeat_time_s)
        cells["RTFx median"] = _rtfx_cell(run.rtfx)
        cells["RTFx range"] = Cell(rate_range(spread), spread[0])
        cells["Repeats"] = Cell(str(repeats), repeats)
    told_by_method = list(run.routes) == [result.setting[METHOD]]
    for route in () if told_by_method else own_routes(result):
        cells[f"Route {route} (%)"] = Cell(f"{result.share(route):.0f}", result.share(route))
    return cells


def _wer_cell(result: Result) -> Cell:
    run = result.run
    significant = result.test is not None and result.test.significant
    return Cell(starred(f"{run.wer:.2f}", significant), run.wer, aside=span(run.wer_interval), run=result.name)


def _differing_means(entries: Sequence[Entry]) -> list[Entry]:
    """Those whose mean differs significantly from their baseline's, corrected for how many are tested."""
    tested = [(entry, test) for entry in entries if (test := entry.test) and test.interval != (0, 0)]
    adjusted = holm([test.p_value for _, test in tested])
    return [entry for (entry, _), p_adjusted in zip(tested, adjusted, strict=True) if p_adjusted < ALPHA]


def _mean_cell(entry: Entry, significant: bool) -> Cell:
    wer = entry.wer
    if wer is None:
        return Cell()
    return Cell(starred(f"{wer:.2f}", significant), wer, aside=span(entry.interval))


def _rtfx_cell(rtfx: float, spread: Interval | None = None) -> Cell:
    return Cell() if math.isnan(rtfx) else Cell(rate(rtfx), rtfx, aside=rate_range(spread))


def _speed_up_cell(speed_up: float | None) -> Cell:
    return Cell() if speed_up is None else Cell(f"{speed_up:.2f}x", speed_up)


def _speed_league(entry: Entry, entries: Sequence[Entry]) -> Hashable:
    """A run that was kept waiting has no rival, nor has one on unknown hardware: beating them shows nothing."""
    if entry.contended or entry.results[0].outside:
        return entries.index(entry)
    return entry.datasets, entry.setting[HARDWARE]


def _best(cells: list[Cell], choose: Callable[..., float], league: Callable[[int], Hashable]) -> list[Cell]:
    """Bolds the winners of each league of rows that may be compared, if it has more than one."""
    values = {at: cell.value for at, cell in enumerate(cells) if cell.value is not None}
    winners: set[int] = set()
    for rivals in grouped(values, league).values():
        if len(rivals) > 1:
            best = choose(values[at] for at in rivals)
            winners |= {at for at in rivals if values[at] == best}
    return [replace(cell, bold=at in winners) for at, cell in enumerate(cells)]
