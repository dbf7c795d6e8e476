"""The report's files that the page carries, so that it can be sent alone."""

from collections.abc import Iterable
from pathlib import Path

from bench.report.page.packing import packed

MOST_BYTES = 3_000_000  # of the page

_LARGEST_FILE_BYTES = 10 * MOST_BYTES  # more would not fit even when compressed


def downloads(folder: Path, names: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Those of these files that exist, packed, as far as they fit; and the names of those that do not."""
    carried = {}
    left_out = []
    room = MOST_BYTES
    for name in names:
        path = folder / name
        if not path.is_file():
            continue
        text = packed(path.read_bytes()) if path.stat().st_size <= _LARGEST_FILE_BYTES else None
        if text is None or len(text) > room:
            left_out.append(name)
            continue
        carried[name] = text
        room -= len(text)
    return carried, left_out
