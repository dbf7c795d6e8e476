"""The audio behind a data set's rows, before it is decoded."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.data.audio import Source, probe
from bench.data.channels import has_one_signal
from bench.data.entries import Entry
from bench.data.repository import explained
from bench.data.splits import Split
from bench.digest import digest
from bench.errors import UserError
from bench.text import without_secrets

KEY_LENGTH = 24


def missing_audio(audio: str | None) -> str:
    """Why a row that names this audio has none."""
    if not audio:
        return "it has no audio"
    if "://" in audio:
        return f"the audio {without_secrets(audio)!r} is an address, and is not fetched; give a file's path"
    return f"the audio file {without_secrets(audio)!r} is not there"


class Sources:
    """Finds each row's audio: the bytes that its table holds, or the file that it names. Rows must be in order."""

    def __init__(self, split: Split, column: str) -> None:
        self._split = split
        self._column = column
        self.local = split.repository.commit is None
        self.in_table = split.table.holds_audio(column)

    def fetch(self, entries: Sequence[Entry]) -> None:
        """Downloads the files that these rows name, if they are on the Hub and not streamed."""
        self._split.repository.fetch(entry.file for entry in entries if entry.file)

    def read(self, entries: Sequence[Entry]) -> Iterator[Source | UserError]:
        """For each entry, something that `read_audio` takes, or why there is nothing."""
        repository = self._split.repository
        fetch = functools.lru_cache(1)(repository.audio)  # rows of one recording follow each other
        stored = self._split.table.stored_audio(self._column, [e.position for e in entries if not e.failure])
        for entry in entries:
            if entry.failure:
                yield UserError(entry.failure)
            elif (audio := next(stored)) is not None:
                yield audio
            elif file := entry.file or (entry.audio and repository.find(entry.audio, entry.record.file)):
                yield fetch(file)
            else:
                yield entry.record.error(missing_audio(entry.audio))

    def probe(self, entries: Sequence[Entry]) -> None:
        """Fills in `info` and `source` from the files' headers. Audio on the Hub is not fetched for this."""
        if not self.local:
            return
        known = {}
        content_digest = functools.lru_cache(1)(_content_digest)
        for entry, audio in zip(entries, self.read(entries), strict=True):
            if isinstance(audio, UserError):
                continue
            entry.source = content_digest(audio) if isinstance(audio, bytes) else entry.source or str(audio)
            if entry.source not in known:
                known[entry.source] = probe(audio)
            entry.info = known[entry.source]

    def with_one_signal(self, starts: Sequence[tuple[Entry, float]]) -> set[str | None]:
        """The `source` of those probed entries whose channels are all equal, from the given time on."""
        first = list({entry.source: (entry, start_s) for entry, start_s in reversed(starts)}.values())
        first.sort(key=lambda pair: pair[0].position)
        return {
            entry.source
            for (entry, start_s), audio in zip(first, self.read([entry for entry, _ in first]), strict=True)
            if entry.info and not isinstance(audio, UserError) and has_one_signal(audio, entry.info.channels, start_s)
        }

    def keys(self, entries: Sequence[Entry]) -> list[str]:
        """For each entry, a digest of what fixes its waveform."""
        return [
            digest([source, float(entry.start_s), entry.end_s, entry.channel, entry.maybe_cut], KEY_LENGTH)
            for entry, source in zip(entries, self._identities(entries), strict=True)
        ]

    def _identities(self, entries: Sequence[Entry]) -> Iterator[object]:
        split = self._split
        if not self.local:
            for entry in entries:
                place = [split.name, split.split, self._column, entry.position] if self.in_table else entry.file
                yield ["missing", entry.failure] if entry.failure else [split.repository.commit, place]
            return
        of_bytes = functools.lru_cache(1)(_content_digest)
        of_file = functools.cache(_file_digest)
        for audio in self.read(entries):
            if isinstance(audio, UserError):
                yield ["missing", str(audio)]
            else:
                yield of_bytes(audio) if isinstance(audio, bytes) else of_file(audio)


def _content_digest(audio: bytes) -> str:
    return hashlib.sha256(audio).hexdigest()


def _file_digest(path: Path) -> str:
    try:
        with explained(str(path)), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except UserError as error:  # the row will fail, and the run go on
        return str(error)
