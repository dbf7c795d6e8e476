"""A table as cells and notes, whatever the format, and the ways to write figures in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from bench.analysis.grouping import grouped
from bench.analysis.utterances import Change, diff_text
from bench.scoring.statistics import ALPHA, Difference
from bench.scoring.wer import Scorer
from bench.text import some_of


@dataclass(frozen=True)
class Cell:
    """One cell; by default an empty one."""

    text: str = "-"
    value: float | None = None  # to sort by
    aside: str = ""  # an interval, in smaller type
    bold: bool = False
    run: str | None = None  # the name of the run to link to


@dataclass(frozen=True)
class Table:
    """What `bench.report.formats` and the page can set."""

    title: str
    header: list[str]
    rows: list[list[Cell]]
    caption: str = ""  # what all rows have in common
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # the others hold numbers


def rate(rtfx: float) -> str:
    """An RTFx, to three or four digits."""
    if rtfx >= 1000:
        return f"{rtfx:.0f}"
    return f"{rtfx:.1f}" if rtfx >= 10 else f"{rtfx:.2f}"


def rate_range(rtfxs: Sequence[float] | None) -> str:
    """The slowest and the fastest RTFx; empty for None."""
    return "-".join(map(rate, rtfxs or ()))


def p_value(p: float) -> str:
    """Three places, without the leading zero."""
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def p_clause(p: float) -> str:
    """`p = .031` or `p < .001`, for a sentence."""
    return "p < .001" if p < 0.001 else f"p = {p_value(p)}"


def span(interval: Sequence[float], between: str = "-") -> str:
    """An interval, to two places."""
    return f"{interval[0]:.2f}{between}{interval[1]:.2f}"


def figure_cell(value: float | None) -> Cell:
    """A figure to two places; empty for None."""
    return Cell() if value is None else Cell(f"{value:.2f}", value)


def starred(text: str, significant: bool) -> str:
    """With an asterisk if it is significant."""
    return f"{text}*" if significant else text


def difference_cells(difference: Difference | None, p_adjusted: float) -> list[Cell]:
    """A difference in points, and its corrected p; both empty for None."""
    if difference is None:
        return [Cell(), Cell()]
    points = difference.difference
    return [Cell(starred(f"{points:+.2f}", p_adjusted < ALPHA), points), Cell(p_value(p_adjusted), p_adjusted)]


def change_cells(change: Change, scorer: Scorer, run: str | None = None) -> list[Cell]:
    """An utterance's id, what changed in its text, and its errors before and after."""
    return [
        Cell(change.id, run=run),
        Cell(diff_text(scorer, change.baseline, change.candidate)),
        Cell(f"{change.baseline_errors} -> {change.candidate_errors}"),
    ]


def without_empty_columns(table: Table) -> Table:
    """The table without the columns in which every cell is empty."""
    kept = [at for at in range(len(table.header)) if any(row[at] != Cell() for row in table.rows)]
    return replace(
        table,
        header=[table.header[at] for at in kept],
        rows=[[row[at] for at in kept] for row in table.rows],
        text_columns=sum(at < table.text_columns for at in kept),
    )


def attributed(notes: Sequence[tuple[str, Iterable[str]]]) -> list[str]:
    """Given each row's name and notes: each note once, with the rows that it is about unless it is about all."""
    pairs = dict.fromkeys((note.rstrip("."), name) for name, own in notes for note in own)
    lines = []
    for note, about in grouped(pairs, lambda pair: pair[0]).items():
        if len(about) == len(notes):
            lines.append(f"{note}.")
        else:
            lines.append(f"{note} ({some_of([f'“{name}”' for _, name in about])}).")
    return lines
