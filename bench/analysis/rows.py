"""The rows of stored runs as columns."""

from collections.abc import Sequence
from typing import get_args, get_type_hints

import numpy as np
import pyarrow as pa
import pyarrow.json

from bench.analysis.results import Result
from bench.errors import UserError
from bench.records import Row

_ARROW_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}
SCHEMA = pa.schema(
    (name, _ARROW_TYPES[(get_args(hint) or (hint,))[0]])
    for name, hint in get_type_hints(Row).items()
    if name != "columns"
)
_OF_THE_DATA = ("audio_filepath", "duration", "text", "parent_id", "chunk_index", "speaker")
_LONGEST_LINE_BYTES = 1 << 24


def read_rows(result: Result, columns: Sequence[str] | None = None) -> pa.Table:
    """These keys of each row; by default all but the data's own, which `result.run.columns` names.

    Arrow reads a manifest of ours many times faster than `read_manifest`, which takes anyone's.
    """
    path = result.manifest_path
    schema = pa.schema(
        SCHEMA.field(name) if name in SCHEMA.names else (name, pa.string()) for name in columns or SCHEMA.names
    )
    if result.scored is not None:
        return pa.table({name: _cells(result.scored, name) for name in schema.names}, schema)
    try:
        rows = pyarrow.json.read_json(
            path,
            pyarrow.json.ReadOptions(use_threads=False, block_size=_LONGEST_LINE_BYTES),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except (OSError, pa.ArrowException) as error:
        raise UserError(f"cannot read {path}: {error}") from error
    if len(rows) != result.run.rows or counts_of(rows, "errors").sum() != result.run.errors:
        raise UserError(f"{path} does not have the rows and errors that its run recorded")
    return rows


def data_rows(result: Result) -> list[Row]:
    """What the run's rows say of its data, with no transcripts."""
    own = result.run.columns
    return [
        Row(
            **{key: stored[key] for key in _OF_THE_DATA},
            time=None,
            pred_text="",
            columns={name: stored[name] for name in own if stored[name]},
        )
        for stored in read_rows(result, (*_OF_THE_DATA, "errors", *own)).to_pylist()
    ]


def counts_of(rows: pa.Table, column: str) -> np.ndarray:
    """A column of counts, with 0 where a row has none."""
    return rows[column].fill_null(0).to_numpy()


def groups_of(rows: pa.Table) -> list[str | None]:
    """Each row's speaker or session, which statistics resample it with."""
    names = zip(rows["speaker"].to_pylist(), rows["parent_id"].to_pylist(), strict=True)
    return [speaker or session for speaker, session in names]


def _cells(rows: Sequence[Row], name: str) -> list[object]:
    if name in SCHEMA.names:
        return [getattr(row, name) for row in rows]
    return [(row.columns or {}).get(name) for row in rows]
