"""Telling a model's own transcripts from references, where both lie beside the audio."""

import hashlib
from contextlib import suppress
from pathlib import Path

LEDGER = ".draftbench-drafts"  # in each folder, a line for every transcript that was written there


def _line(name: str, content: bytes) -> str:
    return hashlib.sha256(name.encode(errors="replace") + b"\0" + content).hexdigest()


def note_draft(path: Path, text: str) -> None:
    """Records that a model wrote this text to this file."""
    with (path.parent / LEDGER).open("a") as ledger:
        ledger.write(_line(path.name, text.encode()) + "\n")


class Drafts:
    """The files that `note_draft` recorded and that nobody has changed since. Test a path with `in`."""

    def __init__(self) -> None:
        self._ledgers: dict[Path, set[str]] = {}

    def __contains__(self, path: Path) -> bool:
        with suppress(OSError):
            if path.parent not in self._ledgers:
                self._ledgers[path.parent] = set()
                self._ledgers[path.parent].update((path.parent / LEDGER).read_text(errors="replace").split())
            ledger = self._ledgers[path.parent]
            return bool(ledger) and _line(path.name, path.read_bytes()) in ledger
        return False
