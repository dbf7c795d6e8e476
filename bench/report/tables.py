"""The report's tables as cells and notes, whatever the format."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bench.report import traits
from bench.report.boards import Board, Entry, Interval, preset
from bench.report.results import Result, grouped
from bench.scoring.suites import Published
from bench.store.failures import Failure
from bench.text import some_of

CASCADE = ("gate", "verify", "fallback")
RUN_KEY = (
    "WER in percent. vs AR: the difference in points, with the paired test's p (starred below 0.05). "
    "Routes: percent of clips that ended at the gate / verifier / fallback."
)
BOARD_KEY = (
    "WER in percent, with its 95% interval; an asterisk marks a difference from AR by the paired test. "
    "RTFx is all audio over all time, with the range of any repeats. "
    "Bold: the best on the same data and, for RTFx, the same hardware."
)


@dataclass(frozen=True)
class Cell:
    text: str = "-"
    value: float | None = None  # to sort by
    aside: str = ""  # an interval, in smaller type
    bold: bool = False
    run: str | None = None  # the name of the run to link to


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    caption: str = ""  # what all rows have in common
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # the others hold numbers


def rate(rtfx: float) -> str:
    return f"{rtfx:.0f}" if rtfx >= 1000 else f"{rtfx:.1f}" if rtfx >= 10 else f"{rtfx:.2f}"


def p_value(p: float) -> str:
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def run_tables(results: Sequence[Result]) -> list[Table]:
    """For each data set, a row for each run; then a table of whatever else those runs measured."""
    tables = []
    groups = grouped(results, lambda result: (result.dataset, result.traits["scoring"]))
    for (dataset, _), runs in sorted(groups.items()):
        runs.sort(key=lambda result: traits.order(result.traits))
        systems = [result.traits for result in runs]
        names = traits.names(systems)
        labels = [Cell(name, run=result.name) for name, result in zip(names, runs, strict=True)]
        first = runs[0].run
        caption = f"{first.rows:,} rows, {first.words:,} words; {traits.common(systems)}"
        notes = _notes([(name, [result]) for name, result in zip(names, runs, strict=True)])
        header = ["System", "WER", "95% CI", "vs AR", "p", "RTFx", "Speed-up", "Routes"]
        rows = [[label, *_run_cells(result)] for label, result in zip(labels, runs, strict=True)]
        extras = [_extra_cells(result) for result in runs]
        if columns := list(dict.fromkeys(column for cells in extras for column in cells)):
            tables.append(Table(dataset, header, rows, caption))
            dataset, header, caption = f"{dataset}: other measures", ["System", *columns], ""
            rows = [
                [label, *(cells.get(column, Cell()) for column in columns)]
                for label, cells in zip(labels, extras, strict=True)
                if cells
            ]
        tables.append(Table(dataset, header, rows, caption, notes))
    return tables


def board_table(board: Board, per_dataset: bool = True) -> Table:
    """Systems by data sets, with the published row of each model that has one."""
    entries, datasets, complete = board.entries, board.datasets, board.complete
    systems = [entry.traits for entry in entries]
    names = traits.names(systems)
    columns = {"System": [Cell(name) for name in names]}
    for dataset in datasets if per_dataset else ():
        found = [next((one for one in entry.results if one.dataset == dataset), None) for entry in entries]
        columns[f"{dataset} "] = _best([_wer_cell(one) if one else Cell() for one in found], min, lambda _: 0)
    if board.suite or len(datasets) > 1:
        means = [_mean_cell(entry) if entry in complete else Cell() for entry in entries]
        columns["Mean"] = _best(means, min, lambda at: entries[at].datasets)
    speeds = [_rtfx_cell(entry.rtfx, entry.rtfx_range) if entry in complete else Cell() for entry in entries]
    columns["RTFx"] = _best(speeds, max, lambda at: (entries[at].datasets, systems[at]["hardware"]))
    columns["Speed-up"] = [_speed_up_cell(entry.speed_up if entry in complete else None) for entry in entries]
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    notes = _notes([(name, entry.results) for name, entry in zip(names, entries, strict=True)])
    notes += _gaps(board, names)
    for published in published_rows(board):
        wers = published_wers(board, published).values() if per_dataset else ()
        cells = [_figure(wer) for wer in (*wers, published.mean)]
        speed = Cell(rate(published.rtfx), published.rtfx) if published.rtfx else Cell()
        rows.append([Cell(f"Published: {published.model}"), *cells, speed, Cell()])
        notes.append(_provenance(published, systems[0]["scoring"]))
    return Table(board.title, [name.strip() for name in columns], rows, traits.common(systems), notes)


def beside_published(board: Board) -> Iterator[Table]:
    """Our WER on each set beside the published one, in a table narrow enough for a terminal."""
    for published in published_rows(board):
        entries = [one for one in board.entries if one.traits["model"].lower() == published.model.lower()]
        names = traits.names([entry.traits for entry in entries])
        rows = [
            [Cell(dataset), Cell(name), _wer_cell(result), _figure(theirs)]
            for dataset, theirs in published_wers(board, published).items()
            for name, entry in zip(names, entries, strict=True)
            for result in entry.results
            if result.dataset == dataset
        ]
        header = ["Data set", "System", "WER", "Published"]
        notes = [_provenance(published, entries[0].traits["scoring"])]
        yield Table(f"{published.model} beside its published WERs", header, rows, "", notes, 2)


def failure_table(failures: Iterable[Failure]) -> Table:
    rows = [[Cell(failure.label), Cell(failure.error), Cell(failure.created[:10])] for failure in failures]
    return Table("Failed runs", ["Run", "Error", "Date"], rows, text_columns=3)


def published_rows(board: Board) -> list[Published]:
    models = dict.fromkeys(entry.traits["model"] for entry in board.entries)
    return [row for model in models if board.suite and (row := board.suite.published_for(model))]


def published_wers(board: Board, published: Published) -> dict[str, float | None]:
    presets = {result.dataset: preset(board.suite, result) for result in board.results if board.suite}
    return {dataset: published.wers.get(presets[dataset]) for dataset in board.datasets}


def _provenance(published: Published, scoring: str) -> str:
    unlike = ", not the version used here" * (published.scoring != scoring)
    facts = f"{published.date}; scoring {published.scoring}{unlike}; hardware {published.hardware}"
    remarks = ". ".join(filter(None, (published.credit, published.note)))
    return f"Published for {published.model}, over the whole suite: {facts}. Source: {remarks}."


def _gaps(board: Board, names: Sequence[str]) -> list[str]:
    def gaps(entry: Entry) -> Iterator[str]:
        if board.suite:
            present = {preset(board.suite, result) for result in entry.results}
            lacking = [member.title for member in board.suite.members if member.preset not in present]
        else:
            lacking = [dataset for dataset in board.datasets if dataset not in entry.datasets]
        if lacking and (board.suite or entry not in complete):
            yield f"No mean, for lack of {some_of(lacking)}"
        elif entry not in complete:
            yield "No mean, as a data set is there with two selections of rows"

    complete = board.complete
    return attributed([(name, gaps(entry)) for name, entry in zip(names, board.entries, strict=True)])


def _notes(systems: Sequence[tuple[str, Sequence[Result]]]) -> list[str]:
    def notes(results: Sequence[Result]) -> Iterator[str]:
        for result in results:
            yield from result.run.notes
            if result.no_baseline:
                yield f"No speed-up or paired test: {result.no_baseline}"
            elif result.baseline and not result.baseline.current:
                yield "Measured against an earlier AR run, which has the same code and libraries"
        if failed := sum(result.run.failed_rows for result in results):
            yield f"Failed rows, scored as deletions: {failed:,}"
        if truncated := sum(result.run.truncated_rows for result in results):
            yield f"Transcripts cut off at the token limit: {truncated:,}"

    return attributed([(name, notes(results)) for name, results in systems])


def attributed(notes: Sequence[tuple[str, Iterable[str]]]) -> list[str]:
    """Each note once, with the systems that it is about unless it is about all."""
    pairs = dict.fromkeys((note.rstrip("."), name) for name, own in notes for note in own)
    return [
        f"{note}." if len(about) == len(notes) else f"{note} ({some_of([f'“{name}”' for _, name in about])})."
        for note, about in grouped(pairs, lambda pair: pair[0]).items()
    ]


def _run_cells(result: Result) -> list[Cell]:
    run, test = result.run, result.difference
    shares = [result.share(route) for route in CASCADE]
    return [
        _figure(run.wer),
        Cell(span(run.wer_interval), run.wer_interval[0]),
        Cell(f"{test.difference:+.2f}" + "*" * test.significant, test.difference) if test else Cell(),
        Cell(p_value(test.p_value), test.p_value) if test else Cell(),
        _rtfx_cell(run.rtfx, None),
        _speed_up_cell(result.speed_up),
        Cell("/".join(f"{share:.0f}" for share in shares), -shares[-1]) if any(shares) else Cell(),
    ]


def _extra_cells(result: Result) -> dict[str, Cell]:
    run = result.run
    figures = {"WDER": run.wder, "cpWER": run.cpwer, "AAS (ms)": run.aas_ms}
    cells = {name: _figure(figure) for name, figure in figures.items() if figure is not None}
    if spread := result.rtfx_range:
        cells["RTFx median"] = _rtfx_cell(run.rtfx, None)
        cells["RTFx range"] = Cell("-".join(map(rate, spread)), spread[0])
        cells["Repeats"] = Cell(str(len(run.repeat_time_s)), len(run.repeat_time_s))
    return cells


def span(interval: Sequence[float], between: str = "-") -> str:
    return f"{interval[0]:.2f}{between}{interval[1]:.2f}"


def _figure(value: float | None) -> Cell:
    return Cell() if value is None else Cell(f"{value:.2f}", value)


def _wer_cell(result: Result) -> Cell:
    run, star = result.run, "*" * bool(result.difference and result.difference.significant)
    return Cell(f"{run.wer:.2f}{star}", run.wer, span(run.wer_interval), run=result.name)


def _mean_cell(entry: Entry) -> Cell:
    if (wer := entry.wer) is None:
        return Cell()
    low, high = difference[1] if (difference := entry.difference) else (0, 0)
    return Cell(f"{wer:.2f}" + "*" * (low > 0 or high < 0), wer, span(entry.interval))


def _rtfx_cell(rtfx: float, spread: Interval | None) -> Cell:
    return Cell(rate(rtfx), rtfx, "-".join(map(rate, spread or ())))


def _speed_up_cell(speed_up: float | None) -> Cell:
    return Cell() if speed_up is None else Cell(f"{speed_up:.2f}x", speed_up)


def _best(cells: list[Cell], choose: Callable[..., float], league: Callable[[int], Hashable]) -> list[Cell]:
    """Bolds the winners of each league of rows that may be compared, if it has more than one."""
    values = {at: cell.value for at, cell in enumerate(cells) if cell.value is not None}
    winners: set[int] = set()
    for rivals in grouped(values, league).values():
        best = choose(values[at] for at in rivals)
        winners |= {at for at in rivals if values[at] == best and len(rivals) > 1}
    return [replace(cell, bold=at in winners) for at, cell in enumerate(cells)]
