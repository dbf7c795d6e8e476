"""Writes that are whole or absent, and reads that mind a record's format."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from bench.errors import UserError


def write_atomically(path: Path, text: str) -> None:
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
    stored = json.loads(path.read_bytes())
    if stored["format"] > newest_format:
        raise UserError(f"{path} has format {stored['format']}, from a newer draftbench: upgrade to read it")
    return stored
