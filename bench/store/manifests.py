"""Manifests in the leaderboard's format: one JSON object for each row of a data set."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.errors import UserError
from bench.records import LATTICE_KEY, Row, kept_cells, lattice_text
from bench.store.files import write_atomically

SUFFIXES = (".jsonl", ".jsonl.gz")
_KEYS = tuple(field.name for field in fields(Row) if field.name != "columns")
_KNOWN_KEYS = frozenset(_KEYS)
_LEADERBOARD_KEYS = ("audio_filepath", "duration", "time", "text", "pred_text")
_OPTIONAL_AMOUNTS = ("wder", "cpwer", "aas_ms", "arrival_s", "latency_s")
_NAME = re.compile(r"MODEL_(.+?)_DATASET_(.+)")
# A file name has a hyphen for the slash of a model's id. It can be put back only after a known owner.
_OWNER = re.compile(
    r"^(ARTPARK-IISc|AutoArk-AI|OpenMOSS-Team|abr-ai|distil-whisper|efficient-speech|futo-org|ibm-granite"
    r"|zai-org|CohereLabs|Qwen|UsefulSensors|amazon|assemblyai|elevenlabs|espnet|facebook|google|kyutai"
    r"|microsoft|mistralai|nvidia|nyrahealth|openai|revai|soundsgoodai|speechbrain|speechmatics)-"
)


class NotAManifest(UserError):
    """A JSONL file of some other kind: its first row has no hypothesis."""


def manifest_name(model: str, dataset_label: str) -> str:
    """The file name that the leaderboard gives this model's manifest of this data set."""
    return f"MODEL_{model.replace('/', '-')}_DATASET_{dataset_label}.jsonl"


def parse_manifest_name(path: Path) -> tuple[str, str] | None:
    """The model and the data set's label, if the file is named as the leaderboard's are."""
    match = _NAME.fullmatch(manifest_stem(path))
    return (_OWNER.sub(r"\1/", match[1]), match[2]) if match else None


def manifest_stem(path: Path) -> str:
    """The file's name without `.jsonl` and `.gz`."""
    return re.sub(r"(\.jsonl?)?(\.gz)?$", "", path.name)


def find_manifests(folder: Path) -> list[Path]:
    """Every JSONL file at or below the folder, except hidden ones."""
    found = (path for path in folder.rglob("*") if path.name.lower().endswith(SUFFIXES))
    return sorted(path for path in found if not path.name.startswith(".") and not path.is_dir())


def write_manifest(path: Path, rows: Iterable[Row]) -> None:
    """Write the rows, whole or not at all. Keys of our own are left out where they are None."""
    write_atomically(path, "".join(map(_line, rows)))


def read_manifest(path: Path) -> list[Row]:
    """All rows, repeated ones too. Keys that `Row` lacks are its `columns`, and a null hypothesis is empty."""
    rows: list[Row] = []
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    rows.append(_row(json.loads(line), len(rows)))
                except json.JSONDecodeError as error:
                    problem = f"not one whole JSON object (the fault is at column {error.pos + 1})"
                    raise UserError(f"{path}, line {number}: {problem}") from error
                except KeyError as error:
                    kind = NotAManifest if not rows and error.args == ("pred_text",) else UserError
                    raise kind(f"{path}, line {number}: the key {error} is missing") from error
                except (ValueError, OverflowError, RecursionError) as error:
                    raise UserError(f"{path}, line {number}: {error}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not rows:
        raise UserError(f"{path} has no rows")
    return rows


def _line(row: Row) -> str:
    stored = {key: value for key in _KEYS if (value := getattr(row, key)) is not None or key in _LEADERBOARD_KEYS}
    return json.dumps(stored | (row.columns or {}), ensure_ascii=False) + "\n"


def _row(stored: Any, position: int) -> Row:
    if not isinstance(stored, dict):
        raise ValueError("a row must be a JSON object, with text and pred_text")
    if not _KNOWN_KEYS.issuperset(stored):
        if lattice := stored.get(LATTICE_KEY):
            stored["text"] = lattice
        others = kept_cells((key, value) for key, value in stored.items() if key not in _KNOWN_KEYS)
        stored = {key: value for key, value in stored.items() if key in _KNOWN_KEYS} | {"columns": others}
    hypothesis = stored["pred_text"]
    stored["pred_text"] = "" if hypothesis is None else _text(hypothesis, "pred_text")
    stored["text"] = _reference(stored["text"])
    name = stored.get("audio_filepath")
    stored["audio_filepath"] = f"sample_{position}" if name in (None, "") else str(name)
    stored["duration"] = _amount(stored.get("duration"), "duration")
    stored["time"] = _amount(stored.get("time"), "time")
    for key in _OPTIONAL_AMOUNTS:
        if key in stored:
            stored[key] = _amount(stored[key], key)
    row = Row(**stored)
    if row.speaker is not None:
        row.speaker = str(row.speaker)
    if row.parent_id is not None:
        row.parent_id = _text(row.parent_id, "parent_id")
        row.chunk_index = _whole(row.chunk_index, "chunk_index")
        row.chunk_count = None if row.chunk_count is None else _whole(row.chunk_count, "chunk_count")
    return row


def _reference(value: Any) -> str:
    lattice = lattice_text(value)
    return _text(value, "text") if lattice is None else lattice


def _text(value: Any, key: str) -> str:
    if type(value) is str:
        return value
    if type(value) is int or (type(value) is float and math.isfinite(value)):  # a spoken number, unquoted
        return str(value)
    raise _wrong(key, "a string", value)


def _amount(value: Any, key: str) -> float | None:
    if value is None:
        return None
    try:
        if type(value) is not bool and 0 <= (amount := float(value)) < math.inf:
            return amount
    except (TypeError, ValueError):
        pass
    raise _wrong(key, "a number from 0 up", value)


def _whole(value: Any, key: str) -> int:
    amount = _amount(value, key)
    if amount is None or not amount.is_integer():
        raise _wrong(key, "a whole number", value)
    return int(amount)


def _wrong(key: str, kind: str, value: Any) -> ValueError:
    return ValueError(f"{key} must be {kind}, not {json.dumps(value)[:40]}")
