"""Tables for a terminal, Markdown and CSV. In each, users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from bench.report.cells import Cell, Table
from bench.text import printable, spreadsheet_text

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def print_table(console: Console, table: Table) -> None:
    """Print a table with its title, caption and notes. Names fold; figures never do."""
    print_line(console, "\n")
    print_line(console, table.title, "bold")
    print_line(console, table.caption, "dim")
    layout = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    texts = [[printable(_with_aside(cell)) for cell in row] for row in table.rows]
    for at, name in enumerate(table.header):
        if at < table.text_columns:
            layout.add_column(Text(printable(name)), overflow="fold")
        else:
            width = max(len(name), *(len(row[at]) for row in texts))
            layout.add_column(Text(printable(name)), justify="right", no_wrap=True, min_width=width)
    for row, cells in zip(texts, table.rows, strict=True):
        layout.add_row(*(Text(text, "bold" if cell.bold else "") for text, cell in zip(row, cells, strict=True)))
    console.print(layout, crop=False)
    for note in table.notes:
        print_line(console, f"Note: {note}", "yellow")


def print_line(console: Console, line: str, style: str = "", wrap: bool = True) -> None:
    """Print users' text as it is. An empty line prints nothing, and a newline alone prints a blank line."""
    if line:
        text = Text(printable(line.strip("\n")), style)
        console.print(text, overflow="fold" if wrap else None, soft_wrap=not wrap)


def markdown_text(text: str) -> str:
    """With whatever Markdown would act on escaped."""
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))


def markdown(table: Table, level: int = 2) -> str:
    """A table under a heading of this level, or under none for 0."""

    def cell_text(cell: Cell) -> str:
        text = markdown_text(cell.text)
        return _with_aside(cell, f"**{text}**" if cell.bold else text)

    rule = [":--" if at < table.text_columns else "--:" for at in range(len(table.header))]
    lines = [list(map(markdown_text, table.header)), rule, *(list(map(cell_text, row)) for row in table.rows)]
    parts = [
        f"{'#' * level} {markdown_text(table.title)}" if level else "",
        markdown_text(table.caption),
        "\n".join(f"| {' | '.join(line)} |" for line in lines),
        "\n".join(f"- {markdown_text(note)}" for note in table.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def csv_text(records: Iterable[Mapping[Any, object]], header: Sequence[str] = ()) -> str:
    """A row for each record, under `header` and the keys of all. No cell is a spreadsheet's formula."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if isinstance(value, float) and math.isnan(value) else value
        return spreadsheet_text(value)

    listed = list(records)
    text = io.StringIO()
    columns = list(dict.fromkeys(column for record in (header, *listed) for column in record))
    rows = [columns, *([record.get(column) for column in columns] for record in listed)]
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()


def _with_aside(cell: Cell, text: str | None = None) -> str:
    text = text or cell.text
    return f"{text} ({cell.aside})" if cell.aside else text
