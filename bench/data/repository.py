"""Where a data set's files are: on this disk or on the Hub."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

from bench.errors import UserError
from bench.text import SECRETS as SECRETS
from bench.text import without_secrets

AUDIO_FOLDERS = ("", "audio", "clips", "wav", "wavs")  # beside a table that gives bare file names
SMALL_BYTES = 2**29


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
    def open(self, file: str, peek: bool = False) -> IO[bytes]:
        """With `peek`, little will be read, so the file is not worth downloading."""

    def find(self, audio: str, table: str) -> str | None:
        """The file that a row of `table` means by `audio`."""

    def fetch(self, files: Iterable[str]) -> None:
        """Prepares for `audio` calls on these files."""

    def audio(self, file: str) -> Path | bytes: ...

    def revision(self, audio_files: Iterable[str]) -> str: ...


class Folder:
    def __init__(self, root: Path, tables: Iterable[Path | str], bases: Iterable[Path] = ()) -> None:
        self._root, self._tables = root, [str(table) for table in tables]
        self._bases = [*(str(root / folder) for folder in AUDIO_FOLDERS), *map(str, bases), ""]

    def open(self, file: str, peek: bool = False) -> IO[bytes]:
        return Path(file).open("rb")

    def find(self, audio: str, table: str) -> str | None:
        # os.path takes a tenth of pathlib's time, and this runs for every row.
        plain = os.path.expanduser(audio.replace("\\", "/"))  # noqa: PTH111
        # macOS and Windows spell accents differently, and a copy keeps the spelling.
        for name in dict.fromkeys((audio, plain, *(unicodedata.normalize(form, plain) for form in ("NFC", "NFD")))):
            for base in (os.path.dirname(table), *self._bases):  # noqa: PTH120
                if os.path.isfile(file := os.path.join(base, name)):  # noqa: PTH113, PTH118
                    return file
        return None

    def fetch(self, files: Iterable[str]) -> None:
        pass

    def audio(self, file: str) -> Path | bytes:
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


class HubRepository:
    """One commit of a data set on the Hub. Files are named by their path in it."""

    def __init__(self, repo_id: str, commit: str, streaming: bool) -> None:
        self._id, self._commit, self._streaming = repo_id, commit, streaming

    def download(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download

        with explained(f"{self._id}/{file}"):
            return Path(hf_hub_download(self._id, file, repo_type="dataset", revision=self._commit))

    def _cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self._id, file, repo_type="dataset", revision=self._commit)
        return Path(found) if isinstance(found, str) else None

    def open(self, file: str, peek: bool = False) -> IO[bytes]:
        from huggingface_hub import HfFileSystem

        if self._cached(file) or not (peek or self._streaming):
            return self.download(file).open("rb")
        return HfFileSystem().open(f"datasets/{self._id}@{self._commit}/{file}", "rb", cache_type="none")

    @cached_property
    def _listing(self) -> set[str]:
        from huggingface_hub import HfApi

        with explained(self._id):
            return set(HfApi().list_repo_files(self._id, repo_type="dataset", revision=self._commit))

    def find(self, audio: str, table: str) -> str | None:
        if PurePosixPath(audio).is_absolute() or ".." in PurePosixPath(audio).parts:
            return None  # someone else's table must not name files on this disk
        bases = (PurePosixPath(table).parent, *AUDIO_FOLDERS)
        files = [str(PurePosixPath(base, audio)) for base in bases]
        found = next((file for file in files if self._cached(file)), None)  # needs no network
        return found or next((file for file in files if file in self._listing), None)

    def fetch(self, files: Iterable[str]) -> None:
        if not self._streaming:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(self.download, [file for file in set(files) if not self._cached(file)]))

    def audio(self, file: str) -> Path | bytes:
        if cached := self._cached(file):
            return cached
        with explained(f"{self._id}/{file}"), self.open(file) as remote:
            return remote.read()

    def revision(self, audio_files: Iterable[str]) -> str:
        return self._commit
