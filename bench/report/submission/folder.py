"""Writing a submission's folder again and again, without touching what its author added or edited."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bench.errors import UserError
from bench.store.files import DAMAGED, write_atomically
from bench.text import some_of

_WRITTEN = ".draftbench.json"  # the digest of each file as it was last written


def write_folder(folder: Path, files: Mapping[str, str]) -> None:
    """Write these texts, by relative path, and remove the unedited files of an earlier submission.

    `UserError`, before anything is written, if a file in the way is not as draftbench left it.
    """
    digests = {name: _digest(text.encode()) for name, text in files.items()}
    ours = _unedited(folder)
    in_the_way = [name for name in files if name not in ours and not _is_free(folder / name, digests[name])]
    if in_the_way:
        raise UserError(
            f"{folder} has files that draftbench did not write, or that were edited since: {some_of(in_the_way)}. "
            "Move them, or name another folder with --out"
        )
    for name in ours - files.keys():
        (folder / name).unlink()
    for name, text in files.items():
        write_atomically(folder / name, text)
    write_atomically(folder / _WRITTEN, json.dumps(digests, indent=2) + "\n")


def _unedited(folder: Path) -> set[str]:
    written = {}
    with suppress(OSError, *DAMAGED):
        written = dict(json.loads((folder / _WRITTEN).read_bytes()))
    inside = [name for name in written if (folder / name).resolve().is_relative_to(folder.resolve())]
    return {name for name in inside if _holds(folder / name, written[name])}


def _is_free(path: Path, digest: str) -> bool:
    return not (path.exists() or path.is_symlink()) or _holds(path, digest)


def _holds(path: Path, digest: str) -> bool:
    return path.is_file() and not path.is_symlink() and _digest(path.read_bytes()) == digest


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
