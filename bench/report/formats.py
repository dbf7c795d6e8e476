"""Tables for a terminal, Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from bench.report.cells import Cell, Table
from bench.text import printable, spreadsheet_text

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {"“": "``", "”": "''", "-": "-{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
_LATEX |= {character: "{" + character + "}" for character in "[]*"}  # after \\ they would be its arguments
_LATEX_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_LATEX_ROWS_A_PAGE = 20
_LATEX_NAME_CHARACTERS = 30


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


def latex_text(text: str) -> str:
    """ASCII that any engine sets with its default fonts. A character that those lack shows as its code."""

    def spelled(character: str) -> str:
        if character in _LATEX or " " <= character <= "~":
            return _LATEX.get(character, character)
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
            return f"\\{_LATEX_ACCENTS[marks[0]]}{{{letter}}}"
        return f"{{[U+{ord(character):04X}]}}"

    return re.sub(r"-\{\}(?!-)", "-", "".join(map(spelled, unicodedata.normalize("NFC", text))))


def latex(table: Table, key: str) -> str:
    """Floats for booktabs and graphicx, each at most a page long and shrunk to the line if it is wider."""

    def cell_text(cell: Cell) -> str:
        text = latex_text(cell.text)
        if cell.value is not None:
            text = text.replace("{*}", r"\rlap{$^*$}").replace("x", r"$\times$")
        return rf"\textbf{{{text}}}" if cell.bold else text

    def lines(row: Sequence[Cell]) -> str:
        """Intervals go on a second line, and so does the end of a long name."""
        first = list(map(cell_text, row))
        second = [rf"{{\scriptsize {cell.aside.replace('-', '--')}}}" if cell.aside else "" for cell in row]
        if len(row[0].text) > _LATEX_NAME_CHARACTERS:
            first[0], *rest = map(latex_text, re.split(r"(?<=[,:]) ", row[0].text, maxsplit=1))
            second[0] = "".join(rest)
        if not any(second):
            return " & ".join(first) + r" \\"
        return " & ".join(first) + r" \\[-2pt]" + "\n" + " & ".join(second) + r" \\[1pt]"

    def heading(name: str) -> str:
        stacked = r"\\".join(map(latex_text, textwrap.wrap(name, 11, break_long_words=False)))
        return rf"\shortstack[r]{{{stacked}}}"

    sides = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    footnote = latex_text(" ".join([key, *table.notes]))
    floats = []
    for start in range(0, len(table.rows), _LATEX_ROWS_A_PAGE):
        title = f"{table.title} (continued)" if start else table.title
        floats += [
            r"\begin{table*}[tp]\centering",
            rf"\caption{{{latex_text(f'{title}: {table.caption}.')}}}",
            r"\smallskip\setlength{\tabcolsep}{4pt}",
            rf"\sbox0{{\begin{{tabular}}{{{sides}}}\toprule",
            " & ".join(map(heading, table.header)) + r" \\ \midrule",
            *map(lines, table.rows[start : start + _LATEX_ROWS_A_PAGE]),
            r"\bottomrule\end{tabular}}",
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {footnote}}}",
            r"\end{table*}",
        ]
    return "\n".join(floats) + "\n"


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
