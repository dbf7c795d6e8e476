"""Tables in Arrow's formats, which may hold their audio."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.data.columns import column_key
from bench.data.record import Record
from bench.data.repository import Repository, explained

BATCH_BYTES = 2**23
_PLAIN_TYPES = (
    *(pa.types.is_string, pa.types.is_large_string, pa.types.is_boolean, pa.types.is_date),
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
)


class _ArrowTable:
    in_memory = False

    def __init__(self, schema: pa.Schema) -> None:
        self._fields = {column_key(field.name): field for field in schema}
        self.columns = list(self._fields)
        if "words" in self._fields and not pa.types.is_nested(self._fields["words"].type):
            self.columns.remove("words")  # a word count

    def holds_audio(self, column: str) -> bool:
        """Whether the column has bytes, alone or beside a path."""
        return self._is_audio(column) or self._is_binary(column)

    def is_plain(self, column: str) -> bool:
        """Whether the column has text, numbers, flags or days."""
        kind = self._fields[column].type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return any(is_kind(kind) for is_kind in _PLAIN_TYPES)

    def _is_audio(self, column: str) -> bool:
        kind = self._fields[column].type
        return pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0

    def _is_binary(self, column: str) -> bool:
        return self._fields[column].type in (pa.binary(), pa.large_binary())

    def _light_batches(self, columns: list[str]) -> Iterator[tuple[str, Any]]:
        """Each batch with its file's name; audio may be left out."""
        raise NotImplementedError

    def _audio_batches(self, column: str, positions: Sequence[int]) -> Iterator[pa.Array | int]:
        """The column in pieces. A count may stand for rows that are not among `positions`."""
        raise NotImplementedError

    def records(self, columns: Collection[str]) -> Iterator[Record]:
        """All rows, with these columns. In place of stored audio stands its file name."""
        keys = [key for key in dict.fromkeys(columns) if not self._is_binary(key)]
        rows_read: Counter[str] = Counter()
        for file, batch in self._light_batches(keys):
            cells = {key: self._cells(batch, key) for key in keys}
            for row in range(batch.num_rows):
                rows_read[file] += 1
                yield Record(file, f"row {rows_read[file]}", {key: cells[key][row] for key in keys})

    def _cells(self, batch: Any, key: str) -> list[Any]:
        field = self._fields[key]
        cells = batch.column(field.name)
        if self._is_audio(key):
            return _member(cells, "path").to_pylist()
        if field.type in (pa.string(), pa.large_string()):
            cells = cells.fill_null("")  # how pandas stores empty text
        return cells.to_pylist()

    def stored_audio(self, column: str, positions: Sequence[int]) -> Iterator[bytes | None]:
        """For each of these rows, in ascending order, the audio if the table itself holds it."""
        if not self.holds_audio(column):
            yield from (None for _ in positions)
            return
        done = 0
        first = 0
        for piece in self._audio_batches(column, positions):
            count = piece if isinstance(piece, int) else len(piece)
            last = -1
            audio = None
            while done < len(positions) and positions[done] < first + count:
                assert not isinstance(piece, int)
                if positions[done] != last:  # pieces of one recording share its bytes
                    last = positions[done]
                    audio = piece[last - first].as_py()
                yield audio
                done += 1
            if done == len(positions):
                return
            first += count


def _member(cells: Any, name: str) -> Any:
    return cells.flatten()[cells.type.get_field_index(name)]


class ParquetTable(_ArrowTable):
    """Reads only the columns and row groups that are needed, from disk or by range requests."""

    def __init__(self, repository: Repository, files: list[str]) -> None:
        self._repository = repository
        self._files = files
        with explained(files[0]), repository.open(files[0], peek=True) as file:
            super().__init__(pq.read_schema(file))

    def _light_batches(self, columns: list[str]) -> Iterator[tuple[str, Any]]:
        names = [self._fields[key].name + (".path" if self._is_audio(key) else "") for key in columns]
        for name in self._files:
            with explained(name), self._repository.open(name) as file:
                table = pq.ParquetFile(file, pre_buffer=True).read(names, use_threads=False)
                if missing := {self._fields[key].name for key in columns} - set(table.column_names):
                    raise ValueError(f"it lacks the column {min(missing)!r}")
            yield name, table

    def _audio_batches(self, column: str, positions: Sequence[int]) -> Iterator[pa.Array | int]:
        end = 0
        for name in self._files:
            with explained(name), self._repository.open(name) as file:
                shard = pq.ParquetFile(file, buffer_size=BATCH_BYTES, pre_buffer=False)
                for index in range(shard.num_row_groups):
                    group = shard.metadata.row_group(index)
                    first = end
                    end += group.num_rows
                    if bisect_left(positions, first) == bisect_left(positions, end):
                        yield group.num_rows
                        continue
                    rows = max(1, min(32, BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
                    names = [self._fields[column].name]
                    for batch in shard.iter_batches(rows, row_groups=[index], columns=names, use_threads=False):
                        yield _member(batch.column(0), "bytes") if self._is_audio(column) else batch.column(0)


class LoadedTable(_ArrowTable):
    """Any other format that `datasets` reads, such as WebDataset or its own cache."""

    def __init__(self, name: str, schema: pa.Schema, load: Callable[[], Any]) -> None:
        super().__init__(schema)
        self._name = name
        self._load = load

    @cached_property
    def _dataset(self) -> Any:
        return self._load().with_format("arrow")  # leaves the audio encoded

    def _light_batches(self, columns: list[str]) -> Iterator[tuple[str, Any]]:
        with explained(self._name):
            yield from ((self._name, batch) for batch in self._dataset.iter(16))

    def _audio_batches(self, column: str, positions: Sequence[int]) -> Iterator[pa.Array | int]:
        for _, batch in self._light_batches([]):
            cells = batch.column(self._fields[column].name)
            yield _member(cells, "bytes") if self._is_audio(column) else cells
