"""Our figures beside published ones: the verdicts of a reproduction, and where a published row is from."""

from collections.abc import Iterator

from bench.analysis.boards import Board
from bench.analysis.reproduction import TOLERANCE, Line, Outcome, Reproduction, Tally
from bench.report.cells import Cell, Table, figure_cell
from bench.report.names import full_names
from bench.scoring.suites import Published

_HEADER = ["Data set", "Ours", "Published", "Gap", "Rows", "Words", "Verdict"]
_KEY = (
    f"Error rates in percent; they agree within {TOLERANCE} points. "
    "Rows and words: our counts against the leaderboard's, where those are known."
)


def verdict_tables(board: Board) -> Iterator[Table]:
    """A table for each of the board's settings whose model has a published row."""
    labels = full_names([entry.setting for entry in board.entries])
    for label, entry in zip(labels, board.entries, strict=True):
        if reproduction := entry.scored and Reproduction.of(entry.scored):
            yield verdict_table(reproduction, label)


def verdict_table(reproduction: Reproduction, label: str) -> Table:
    """A row for each set: ours, theirs, the gap, the counts and the verdict. `label` names the setting."""
    published = reproduction.published
    lines = list(reproduction.lines())
    caption = f"{reproduction.found.suite.title}; {label}; scoring {reproduction.scoring}"
    if all(line.outcome == Outcome.other_rows for line in lines):
        rows = [[Cell(line.title), *_count_cells(line), Cell(line.outcome)] for line in lines if line.rows]
        header = ["Data set", "Rows", "Words", "Verdict"]
        return Table(f"{published.model} is not compared with the leaderboard", header, rows, caption)
    notes = [_KEY, provenance(published, reproduction.scoring)]
    if published.scoring != reproduction.scoring:
        notes.append(f"For a verdict, score under {published.scoring}; nothing is decoded again.")
    return Table(
        title=f"{published.model} beside its published figures",
        header=_HEADER,
        rows=[_cells(line) for line in lines],
        caption=caption,
        notes=notes,
    )


def verdict_lines(reproduction: Reproduction, label: str) -> Iterator[str]:
    """`verdict_table` as plain text."""
    table = verdict_table(reproduction, label)
    rows = [table.header, *([cell.text for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield f"{table.title} ({table.caption}):"
    for title, *figures in rows:
        yield "  ".join([title.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
    yield from table.notes


def provenance(published: Published, scoring: str) -> str:
    """A row's date, scoring version, hardware and source. `scoring` is the version of the figures beside it."""
    version = published.scoring
    if version != scoring:
        version += ", not the version used here"
    facts = f"{published.date}; scoring {version}; hardware {published.hardware}"
    remarks = ". ".join(filter(None, (published.credit, published.note)))
    return f"Published for {published.model}, over the whole suite: {facts}. Source: {remarks}."


def tally_text(tally: Tally) -> str:
    """`equal`, `unknown`, or both counts."""
    if tally.differs:
        return f"{tally.ours:,}, not {tally.theirs:,}"
    return "unknown" if tally.theirs is None else "equal"


def _cells(line: Line) -> list[Cell]:
    gap = Cell() if line.gap is None else Cell(f"{line.gap:+.2f}", line.gap)
    figures = [figure_cell(line.ours), figure_cell(line.theirs), gap]
    return [Cell(line.title), *figures, *_count_cells(line), Cell(line.outcome)]


def _count_cells(line: Line) -> list[Cell]:
    return [Cell(tally_text(tally)) if tally else Cell() for tally in (line.rows, line.words)]
