"""Conversions, exports and stand-in checkpoints, each built once."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.systems.source import Source


def cached(cache: Path, name: str, write: Callable[[Path], object]) -> Path:
    """The folder of this name. If there is none, `write` fills it; an interrupted build leaves none behind."""
    folder = cache.expanduser().resolve() / name
    if not folder.exists():
        print(f"Building {folder}", file=sys.stderr, flush=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
            partial = Path(scratch, name)
            partial.mkdir()
            write(partial)
            partial.rename(folder)
    return folder


def derived_name(source: Source, kind: str) -> str:
    """For what is built from a checkpoint, so that other weights get a folder of their own."""
    return f"{source.name.rpartition('/')[2]}-{source.revision[:12]}-{kind}"
