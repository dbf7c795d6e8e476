"""Rows of a data set, and the text files that hold them: JSON lines, CSV and TSV."""

import csv
import itertools
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from bench.data.columns import KNOWN, column_key
from bench.data.record import Record, is_unicode
from bench.errors import UserError

TABLE_SUFFIXES = (".jsonl", ".json", ".ndjson", ".csv", ".tsv")
MAX_LINE_CHARS = 2**24  # a two-hour transcript with word times has about 2**21
HEADER_LINES = 20  # how far down a header may stand
DELIMITERS = "\t,;|"


class Table(Protocol):
    """The rows of a data set, in any format."""

    columns: list[str]  # as `column_key` spells them
    in_memory: bool  # reading its rows costs nothing more

    def holds_audio(self, column: str) -> bool:
        """Whether the column can hold the audio itself, and not only the names of files."""

    def is_plain(self, column: str) -> bool:
        """False for a column that is known to hold lists or bytes, which may be costly to read."""

    def records(self, columns: Collection[str]) -> Iterator[Record]:
        """All rows, with at least these columns. In place of stored audio stands its file name."""

    def stored_audio(self, column: str, positions: Sequence[int]) -> Iterator[bytes | None]:
        """For each of these rows, in ascending order, the audio if the table itself holds it."""


class TextTable:
    """A `Table` in memory, whose audio is in files."""

    in_memory = True

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = list(records)
        self.columns = list(dict.fromkeys(key for record in self._records for key in record.cells))
        has_lists = any(isinstance(record.cells.get("words"), list | dict) for record in self._records)
        if "words" in self.columns and not has_lists:
            self.columns.remove("words")  # a word count

    def holds_audio(self, column: str) -> bool:
        """Never."""
        return False

    def is_plain(self, column: str) -> bool:
        """Always."""
        return True

    def records(self, columns: Collection[str]) -> Iterator[Record]:
        """All rows, with all columns."""
        return iter(self._records)

    def stored_audio(self, column: str, positions: Sequence[int]) -> Iterator[bytes | None]:
        """None for each row."""
        return (None for _ in positions)


class SomeRows:
    """A `Table` of those rows of another for which `inside` is true."""

    def __init__(self, table: Table, inside: Sequence[bool]) -> None:
        self._table = table
        self._inside = inside
        self._positions = list(itertools.compress(itertools.count(), inside))
        self.columns = table.columns
        self.in_memory = table.in_memory

    def holds_audio(self, column: str) -> bool:
        """As the whole table does."""
        return self._table.holds_audio(column)

    def is_plain(self, column: str) -> bool:
        """As in the whole table."""
        return self._table.is_plain(column)

    def records(self, columns: Collection[str]) -> Iterator[Record]:
        """The rows, with at least these columns."""
        return itertools.compress(self._table.records(columns), self._inside)

    def stored_audio(self, column: str, positions: Sequence[int]) -> Iterator[bytes | None]:
        """The audio at these places among the rows, if the table holds it."""
        return self._table.stored_audio(column, [self._positions[position] for position in positions])


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines with their numbers and endings."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), start=1):
                if len(line) > MAX_LINE_CHARS:
                    raise UserError(f"{path}, line {number}: over the limit of {MAX_LINE_CHARS:,} characters")
                if not is_unicode(line):
                    raise UserError(f"{path}, line {number}: not UTF-8 text; save the file as UTF-8")
                if "\0" in line:
                    raise UserError(f"{path}, line {number}: a NUL character; save the file as UTF-8 text")
                yield number, line
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None


def read_records(path: Path) -> Iterator[Record]:
    """The rows of a file of JSON lines or of delimited text, by its suffix."""
    return _csv_records(path) if path.suffix.lower() in (".csv", ".tsv", ".txt") else _json_records(path)


def _json_records(path: Path) -> Iterator[Record]:
    keys: dict[str, str] = {}
    for number, line in read_lines(path):
        if not (line := line.lstrip("\ufeff").strip()):  # joined files keep their byte order marks
            continue
        record = Record(str(path), f"line {number}", {})
        try:
            cells = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too large")
            raise record.error(f"not JSON ({reason}); each line must hold one whole object") from None
        if not isinstance(cells, dict):
            raise record.error("not a JSON object; each line must hold one")
        keys |= {name: column_key(name) for name in cells.keys() - keys.keys()}
        record.cells = {keys[name]: value for name, value in cells.items()}
        yield record


def _csv_records(path: Path) -> Iterator[Record]:
    csv.field_size_limit(MAX_LINE_CHARS)
    lines = [line for _, line in read_lines(path)]
    if not any(line.strip() for line in lines):
        return
    top, delimiter = _find_header(lines[:HEADER_LINES])
    rows = _split_rows(path, lines, top, delimiter)
    header = [column_key(name) for name in next(rows)[1]]
    if repeated := [name for name in header if name in KNOWN and header.count(name) > 1]:
        raise UserError(f"{path}, line {top + 1}: two columns are named {repeated[0]!r}")
    named = max((place for place, name in enumerate(header, start=1) if name), default=0)
    for number, cells in rows:
        if not any(cells) or [column_key(cell[:40]) for cell in cells[:named]] == header[:named]:
            continue  # a blank row, or the header again where two files were joined
        by_name = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        record = Record(str(path), f"line {number}", by_name)
        if any(cells[named:]):
            raise record.error(f"more cells than the header has; put text with {delimiter!r} in quotes")
        yield record


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line and delimiter that give the most known column names, so that titles above it are passed."""

    def merit(candidate: tuple[int, str]) -> tuple[int, bool, int]:
        top, delimiter = candidate
        cells = [column_key(cell.strip().strip('"')[:40]) for cell in lines[top].split(delimiter)]
        return min(2, len(KNOWN.intersection(cells))), sum(map(bool, cells)) > 1, -top

    candidates = [(top, delimiter) for top, line in enumerate(lines) if line.strip() for delimiter in DELIMITERS]
    return max(candidates, key=merit, default=(0, ","))


def _split_rows(path: Path, lines: list[str], top: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and its cells."""
    while top < len(lines):
        following = (lines[number] for number in range(top, len(lines)))
        reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            used = reader.line_num
        except csv.Error as error:
            if delimiter != "\t":
                raise UserError(f"{path}, line {top + 1}: a quote is out of place ({error})") from None
            cells = None
        if cells is None or (delimiter == "\t" and any("\t" in cell for cell in cells)):
            # Common Voice does not quote, and its sentences may open a quotation that they never close.
            cells = lines[top].split("\t")
            used = 1
        yield top + 1, [cell.strip() for cell in cells]
        top += used
