"""A data set's files on the Hub, and what to do when the Hub does not answer."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeVar
from urllib.parse import quote

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from bench.data.repository import AUDIO_FOLDERS, explained
from bench.errors import UserError

# By name, since the Hub's client has changed its HTTP library between releases.
NO_CONNECTION = {"ConnectionError", "TransportError", "LocalEntryNotFoundError"}

T = TypeVar("T")


class Unreachable(UserError):
    """The Hub gave no answer, or only said that it is busy or failing."""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _passing_status(error: BaseException) -> int | None:
    statuses = (getattr(getattr(cause, "response", None), "status_code", None) for cause in _causes(error))
    return next((status for status in statuses if status and (status == 429 or status >= 500)), None)


def ask_hub(subject: str, request: Callable[[], T]) -> T:
    """The request's result. It is repeated after a 429 or a 5xx, and raises `Unreachable` if the Hub stays away."""
    retrying = Retrying(
        retry=retry_if_exception(lambda error: bool(_passing_status(error))),
        wait=wait_exponential(exp_base=4),  # 1 s, then 4 s
        stop=stop_after_attempt(3),
        reraise=True,
    )
    try:
        return retrying(request)
    except UserError:
        raise
    except Exception as error:
        if status := _passing_status(error):
            raise Unreachable(f"{subject} is not cached, and the Hub answers {status}; try again later") from None
        if {kind.__name__ for kind in type(error).__mro__} & NO_CONNECTION:
            raise Unreachable(f"{subject} is not on this disk, and the Hub cannot be reached") from None
        raise


def _note_path(key: Iterable[str | None]) -> Path:
    from huggingface_hub import constants

    name = quote(",".join(part or "" for part in key), safe="")
    return Path(constants.HF_ASSETS_CACHE, "draftbench", f"{name}.json")


def read_note(key: Iterable[str | None]) -> Any:
    """What `write_note` kept under this key, or None."""
    with suppress(OSError, ValueError):
        return json.loads(_note_path(key).read_text())
    return None


def write_note(key: Iterable[str | None], value: Any) -> None:
    """Keeps an answer of the Hub for runs without a network. Its own cache has files, but no lists of them."""
    path = _note_path(key)
    with suppress(OSError):  # the cache may be read-only
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))


class HubRepository:
    """A `Repository` that is one commit of a data set on the Hub. Files are named by their path in it."""

    def __init__(self, repo_id: str, commit: str, streaming: bool) -> None:
        self.commit: str | None = commit
        self._id = repo_id
        self._streaming = streaming

    def download(self, file: str) -> Path:
        """The file's place in the cache."""
        from huggingface_hub import hf_hub_download

        subject = f"{self._id}/{file}"
        with explained(subject):
            return self._cached(file) or Path(
                ask_hub(subject, lambda: hf_hub_download(self._id, file, repo_type="dataset", revision=self.commit))
            )

    def _cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self._id, file, repo_type="dataset", revision=self.commit)
        return Path(found) if isinstance(found, str) else None

    def open(self, file: str, peek: bool = False) -> IO[bytes]:
        """The file's bytes, by range requests if it is streamed or only peeked at."""
        from huggingface_hub import HfFileSystem

        if self._cached(file) or not (peek or self._streaming):
            return self.download(file).open("rb")
        address = f"datasets/{self._id}@{self.commit}/{file}"
        return ask_hub(f"{self._id}/{file}", lambda: HfFileSystem().open(address, "rb", cache_type="none"))

    @cached_property
    def _listing(self) -> set[str] | Unreachable:
        from huggingface_hub import HfApi

        def list_files() -> list[str]:
            return HfApi().list_repo_files(self._id, repo_type="dataset", revision=self.commit)

        key = (self._id, self.commit)
        if files := read_note(key):
            return set(files)
        try:
            with explained(self._id):
                files = ask_hub(f"The audio of {self._id}", list_files)
        except Unreachable as error:
            return error
        write_note(key, files)
        return set(files)

    def find(self, audio: str, table: str) -> str | None:
        """The file that a row of `table` means by `audio`."""
        if PurePosixPath(audio).is_absolute() or ".." in PurePosixPath(audio).parts:
            return None  # someone else's table must not name files on this disk
        files = (str(PurePosixPath(base, audio)) for base in (PurePosixPath(table).parent, *AUDIO_FOLDERS))
        listing = self._listing
        if isinstance(listing, set):
            return next((file for file in files if file in listing), None)
        if cached := next(filter(self._cached, files), None):
            return cached
        raise listing

    def fetch(self, files: Iterable[str]) -> None:
        """Downloads the files, unless the data set is streamed."""
        if self._streaming:
            return
        if absent := [file for file in dict.fromkeys(files) if not self._cached(file)]:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(self.download, absent))

    def audio(self, file: str) -> Path | bytes:
        """The file's place in the cache, or its bytes."""
        if cached := self._cached(file):
            return cached
        with explained(f"{self._id}/{file}"), self.open(file) as remote:
            return remote.read()

    def revision(self, audio_files: Iterable[str]) -> str:
        """The commit."""
        return self.commit or ""
