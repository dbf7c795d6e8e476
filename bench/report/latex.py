"""LaTeX floats for the packages booktabs and graphicx. Users' text stays text in them."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from bench.report.captions import caption
from bench.report.cells import Cell, Table

_SPELLED = {character: "\\" + character for character in "&%$#_{}"} | {"“": "``", "”": "''", "-": "-{}"}
_SPELLED |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}"}
_SPELLED |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "‘": "`", "’": "'"}
_SPELLED |= {"–": "{--}", "—": "{---}", "†": r"\dag{}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}"}
_SPELLED |= {"×": r"$\times$", "±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\rightarrow$", "−": "$-$"}
_SPELLED |= {character: "{" + character + "}" for character in "[]*"}  # after \\ they would be its arguments
_SPELLED |= {
    letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_ROWS_A_PAGE = 30
_HEADING_CHARACTERS = 12


def latex_text(text: str) -> str:
    """ASCII that any engine sets with its default fonts. A character that those lack shows as its code."""

    def spelled(character: str) -> str:
        if character in _SPELLED or " " <= character <= "~":
            return _SPELLED.get(character, character)
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
        return f"{{[U+{ord(character):04X}]}}"

    return re.sub(r"-\{\}(?!-)", "-", "".join(map(spelled, unicodedata.normalize("NFC", text))))


def table_floats(table: Table, label: str, wide: bool = True) -> str:
    """One line for each row, in floats of at most a page, each shrunk to the line if it is wider.

    The first float has the label, and the next ones have it with `-2`, `-3` and so on. A `wide` one spans two columns.
    """
    environment = "table*" if wide else "table"
    sides = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    doubled = [any(row[at].aside for row in table.rows) for at in range(len(sides))]  # intervals line up by themselves
    layout = "".join(r"r@{\hspace{0.6em}}l" if double else side for side, double in zip(sides, doubled, strict=True))
    headings = list(map(_heading, table.header, sides, doubled))
    footnote = latex_text(caption([*table.notes, table.caption and f"Setting: {table.caption}"]))
    lines = []
    for page, start in enumerate(range(0, len(table.rows), _ROWS_A_PAGE), 1):
        title = f"{table.title} (continued)" if start else table.title
        lines += [
            rf"\begin{{{environment}}}[tp]\centering",
            rf"\caption{{{latex_text(caption([title]))}}}",
            rf"\label{{{label}-{page}}}" if start else rf"\label{{{label}}}",
            r"\smallskip\small\setlength{\tabcolsep}{4pt}",
            rf"\sbox0{{\begin{{tabular}}{{{layout}}}",
            r"\toprule",
            _line(headings),
            r"\midrule",
            *(_line(list(map(_cell, row, doubled))) for row in table.rows[start : start + _ROWS_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {footnote}}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def figure_float(file: str, text: str, label: str, wide: bool) -> str:
    """The picture in this file at its own size, or shrunk to the line, over the caption `text`."""
    environment = "figure*" if wide else "figure"
    lines = [
        rf"\begin{{{environment}}}[tp]\centering",
        rf"\sbox0{{\includegraphics{{{file}.pdf}}}}",
        r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
        rf"\caption{{{latex_text(text)}}}",
        rf"\label{{{label}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _heading(name: str, side: str, doubled: bool) -> str:
    lines = list(map(latex_text, textwrap.wrap(name, _HEADING_CHARACTERS * (1 + doubled), break_long_words=False)))
    text = r"\\".join(lines)
    if len(lines) > 1:
        text = rf"\shortstack[{side}]{{{text}}}"
    return rf"\multicolumn{{2}}{{c}}{{{text}}}" if doubled else text


def _cell(cell: Cell, doubled: bool) -> str:
    interval = rf"{{\scriptsize ({cell.aside.replace('-', '--')})}}" if cell.aside else ""
    return f"{_figure(cell)} & {interval}" if doubled else _figure(cell)


def _figure(cell: Cell) -> str:
    if cell.value is None:
        return "--" if cell == Cell() else latex_text(cell.text)
    figure = cell.text.removesuffix("*")
    text = latex_text(figure.replace("x", "×").replace("-", "−"))
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    return text if figure == cell.text else text + r"\rlap{$^*$}"
