"""Where a data set's files are, and the folder on this disk that holds them."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

from bench.errors import UserError
from bench.text import without_secrets

AUDIO_FOLDERS = ("", "audio", "clips", "wav", "wavs")  # beside a table that gives bare file names
SMALL_BYTES = 2**29
ROOT_PLACEHOLDER = re.compile(r"^(?:\$\w+|\$?\{\w+\})/")  # SpeechBrain's `$data_root/` and `{data_root}/`


@contextmanager
def explained(subject: str) -> Iterator[None]:
    """Turns whatever the data libraries raise into one line, without tokens or signed addresses."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        reason = without_secrets(" ".join(str(error).split())) or type(error).__name__
        raise UserError(f"Cannot read {subject}: {reason[:400]}") from None


class Repository(Protocol):
    """A data set's files, on this disk or on the Hub."""

    commit: str | None  # None on this disk

    def open(self, file: str, peek: bool = False) -> IO[bytes]:
        """The file's bytes. With `peek`, little will be read, so the file is not worth downloading."""

    def find(self, audio: str, table: str) -> str | None:
        """The file that a row of `table` means by `audio`."""

    def fetch(self, files: Iterable[str]) -> None:
        """Prepares for `audio` calls on these files."""

    def audio(self, file: str) -> Path | bytes:
        """Something that `read_audio` takes."""

    def revision(self, audio_files: Iterable[str]) -> str:
        """Changes when the tables or these files do."""


class Folder:
    """A `Repository` on this disk. `bases` are more folders to search; with `exact`, only `root` is searched."""

    commit: str | None = None

    def __init__(self, root: Path, tables: Iterable[Path | str], bases: Iterable[Path] = (), exact: bool = False):
        self._root = root
        self._tables = [str(table) for table in tables]
        self._bases = [*(str(root / folder) for folder in AUDIO_FOLDERS), *map(str, bases), ""]
        self._exact = exact

    def open(self, file: str, peek: bool = False) -> IO[bytes]:
        """The file's bytes."""
        return Path(file).open("rb")

    def find(self, audio: str, table: str) -> str | None:
        """The file that a row of `table` means by `audio`."""
        # os.path takes a tenth of pathlib's time, and this runs for every row.
        bases = self._bases[:1] if self._exact else [os.path.dirname(table), *self._bases]  # noqa: PTH120
        plain = os.path.expanduser(ROOT_PLACEHOLDER.sub("", audio.replace("\\", "/")))  # noqa: PTH111
        # macOS and Windows spell accents differently, and a copy keeps the spelling.
        spellings = (audio, plain, unicodedata.normalize("NFC", plain), unicodedata.normalize("NFD", plain))
        for name in dict.fromkeys(spellings):
            for base in bases:
                if os.path.isfile(file := os.path.join(base, name)):  # noqa: PTH113, PTH118
                    return file
        return None

    def fetch(self, files: Iterable[str]) -> None:
        """The files are already here."""

    def audio(self, file: str) -> Path | bytes:
        """The file's path."""
        return Path(file)

    def revision(self, audio_files: Iterable[str]) -> str:
        """Small data is digested by content, so that copies of it agree; large data by sizes and times."""
        files = [Path(file) for file in dict.fromkeys([*self._tables, *audio_files])]
        with explained(str(self._root)):
            stats = [file.stat() for file in files]
            small = sum(stat.st_size for stat in stats) <= SMALL_BYTES
            digest = hashlib.sha256()
            for file, stat in zip(files, stats, strict=True):
                digest.update(os.fsencode(f"{file.name}\0{stat.st_size}\0"))
                digest.update(file.read_bytes() if small else str(stat.st_mtime_ns).encode())
        return digest.hexdigest()[:16]
