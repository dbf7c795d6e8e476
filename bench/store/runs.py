"""Run records: runs/LABEL-HASH/run.json, written last, so that its presence means a finished run."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from bench.errors import UserError
from bench.records import Run
from bench.store.files import DAMAGED, now, read_record, validated, write_atomically

FORMAT = 1
RECORD = "run.json"
ASKED = "asked"  # when a command last asked for the run, as ISO 8601 text
_CONTENDED_NOTE = "Other work kept this run waiting for the CPU"  # all that releases up to 0.2.0 stored of it


def write_run(folder: Path, run: Run) -> None:
    """Store the record, which makes the folder a finished run."""
    write_atomically(folder / RECORD, json.dumps(asdict(run), indent=2, ensure_ascii=False) + "\n")


def read_run(folder: Path) -> Run:
    """The record in a run's folder. Unknown keys are ignored; a damaged record raises `UserError`."""
    path = folder / RECORD
    try:
        stored = read_record(path, FORMAT)
        stored.setdefault("contended", any(str(note).startswith(_CONTENDED_NOTE) for note in stored.get("notes", ())))
        return validated(Run, stored)
    except (OSError, *DAMAGED) as error:
        raise UserError(f"{path} is not a run record: {error}") from error


def mark_asked(folder: Path) -> None:
    """Note that a command asks for this run now. A folder that cannot be written to is left as it is."""
    with suppress(OSError):
        write_atomically(folder / ASKED, now() + "\n")


def run_folders(root: Path) -> list[Path]:
    """The folders of all finished runs at or below `root`."""
    return sorted(path.parent for path in root.rglob(RECORD))
