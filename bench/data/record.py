"""One row of a table, and what its cells may hold."""

import math
import re
from dataclasses import dataclass
from typing import Any

from bench.data import columns
from bench.data.columns import first_present, shown
from bench.errors import UserError
from bench.records import Word, lattice_text
from bench.text import without_secrets

CLOCK = re.compile(r"(?:0 days )?(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
WITH_UNIT = re.compile(r"(\d+(?:\.\d+)?) ?(ms|s|sec)")
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# What pandas, databases and spreadsheets write where a value is missing.
NO_VALUE = frozenset(("NaN", "<NA>", "\\N", "#N/A", "#NAME?", "#REF!", "#VALUE!"))


def is_unicode(text: str) -> bool:
    """False for stray bytes and half surrogate pairs, which could not be written to a manifest."""
    return text.isascii() or text.encode(errors="ignore").decode() == text


def _parse_time(text: str, per_s: float) -> float:
    if clock := CLOCK.fullmatch(text):
        return float(clock[1] or 0) * 3600 + float(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if stated := WITH_UNIT.fullmatch(text):
        return float(stated[1]) / (1000 if stated[2] == "ms" else 1)
    try:  # a decimal comma is read unless it could be a thousands separator
        return float(text if THOUSANDS.fullmatch(text) else text.replace(",", ".")) / per_s
    except ValueError:
        return math.nan


@dataclass(slots=True)
class Record:
    """One row of a table. Every getter takes None for a column that the table lacks."""

    file: str
    line: str  # "line 7" or "row 7"; empty if the row is the whole file
    cells: dict[str, Any]
    missing: str | None = None  # why the layout has no audio for it

    def error(self, problem: str) -> UserError:
        """An error that names this row."""
        place = f"{self.file}, {self.line}" if self.line else self.file
        return UserError(without_secrets(f"{place}: {problem}"))

    def label(self, column: str | None) -> str | None:
        """A name, or None if the cell is empty."""
        value = self.cells.get(column or "")
        if column is None or value is None or (isinstance(value, float) and math.isnan(value)):
            return None
        return self._string(column).strip() or None

    def text(self, column: str) -> str:
        """A reference or another text that must be there."""
        value = self.cells.get(column)
        if isinstance(value, float) and not math.isfinite(value):
            raise self.error(f"{column!r} is {value}, not text; write the words, or leave it empty")
        text = self._string(column)
        if text in NO_VALUE:
            raise self.error(f"{column!r} is {text}, not text; write the words, or leave it empty")
        return text

    def reference(self, column: str) -> str:
        """As `text`, but a list of lists of accepted spellings is read too, as its JSON."""
        lattice = lattice_text(self.cells.get(column))
        return lattice if lattice is not None and is_unicode(lattice) else self.text(column)

    def _string(self, column: str) -> str:
        value = self.cells.get(column)
        if value is None:
            raise self.error(f"{column!r} is missing")
        if isinstance(value, bool | bytes | list | dict) or not is_unicode(str(value)):
            raise self.error(f"{column!r} is not text")
        return str(value)

    def seconds(self, column: str | None, per_s: float = 1) -> float | None:
        """A time, or None if the cell is empty. A bare number counts `per_s` units to the second."""
        if column is None or self.cells.get(column) is None:
            return None
        text = self._string(column).strip()
        if not text:
            return None
        value = _parse_time(text, per_s)
        if not 0 <= value < math.inf:
            raise self.error(
                f"{column!r} is {shown(text)}, not a number of seconds such as 12.5, or a time like 1:02.5"
            )
        return value

    def check_order(self, start_s: float, end_s: float | None) -> None:
        """Refuses an end before its start."""
        if end_s is not None and end_s < start_s:
            raise self.error(f"it ends at {end_s:g} s, before its start at {start_s:g} s")

    def span(self, start: str, end: str) -> tuple[float, float | None]:
        """The times in these two columns, in seconds."""
        start_s = self.seconds(start) or 0.0
        end_s = self.seconds(end)
        self.check_order(start_s, end_s)
        return start_s, end_s

    def words(self) -> tuple[Word, ...]:
        """The `words` cell."""
        items = self.cells.get("words")
        if isinstance(items, dict):  # how `datasets` stored a list of records before its version 4
            items = [dict(zip(items, values, strict=False)) for values in zip(*items.values(), strict=False)]
        if not isinstance(items, list):
            raise self.error("'words' is not a list")
        words = []
        for item in items:
            cells = item if isinstance(item, dict) else {"word": item}
            record = Record(self.file, self.line, cells)
            word = Word(
                record.text(first_present(("word", "text"), cells) or "word"),
                speaker=record.label(first_present(columns.SPEAKER, cells)),
                start_s=record.seconds(first_present(columns.START, cells)),
                end_s=record.seconds(first_present(columns.END, cells)),
            )
            words.append(word)
        return tuple(words)
