"""Writes that are whole or absent, and reads that mind a record's format."""

import functools
import json
import os
import uuid
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from bench.errors import UserError

Record = TypeVar("Record")
DAMAGED = (ValueError, TypeError, KeyError, AttributeError)  # what reading a record of the wrong shape raises
_adapter = functools.cache(TypeAdapter)


def write_atomically(path: Path, text: str) -> None:
    """Write a UTF-8 file, and its folder if need be, so that no reader ever sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_record(path: Path, newest_format: int) -> Any:
    """A JSON file's content. Raises `UserError` if its `format` is newer than `newest_format`."""
    stored = json.loads(path.read_bytes())
    if stored["format"] > newest_format:
        raise UserError(f"{path} has format {stored['format']}, from a newer draftbench: upgrade to read it")
    return stored


def validated(kind: type[Record], stored: object, strict: bool = False) -> Record:
    """A dataclass from JSON's values. Unknown keys are ignored, and a value of a wrong type raises `ValueError`.

    Unless `strict`, a value that has one clear reading in the right type, such as "2" for a number, is converted.
    """
    try:
        # Through JSON, since only there does the strict mode make a dataclass of an object.
        return _adapter(kind).validate_json(json.dumps(stored), strict=strict)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))) from None


def from_known_keys(kind: type[Record], stored: dict[str, Any], **replaced: Any) -> Record:
    """A dataclass from its stored keys and the `replaced` ones. Unknown keys are ignored; types are not checked."""
    known = kind.__dataclass_fields__  # type: ignore[attr-defined]
    return kind(**{key: value for key, value in stored.items() if key in known} | replaced)


def without_defaults(record: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults, which keeps files of many rows small."""
    return {key.name: value for key in fields(record) if (value := getattr(record, key.name)) is not key.default}


def now() -> str:
    """The time as records hold it: ISO 8601, in UTC."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
