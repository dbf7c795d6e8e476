"""A data set, the rows chosen from it, and their audio."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data.account import Account
from bench.data.clips import Clip, Request, decode_ahead
from bench.data.entries import Entry, EntryReader
from bench.data.hub import Split
from bench.data.layouts import open_split, own_name
from bench.data.repository import Folder, HubRepository, explained
from bench.data.tables import TextTable
from bench.digest import digest
from bench.errors import UserError
from bench.text import without_secrets


class Selection:
    """The rows to decode, in stored order. It holds no audio."""

    def __init__(self, split: Split, column: str, entries: list[Entry], account: Account) -> None:
        self._split, self._column, self._entries = split, column, entries
        self.utterances = [entry.utterance for entry in entries]
        self.account = account
        self.dropped = account.dropped
        self.subset = bool(account.not_sampled) or account.first_rows_only

    def audio_keys(self) -> list[str]:
        """For each utterance, a digest of what fixes its waveform. Rows with the same audio share a key."""
        return list(self._audio_keys)

    @functools.cached_property
    def _audio_keys(self) -> list[str]:
        split, entries = self._split, self._entries
        if isinstance(split.repository, HubRepository):
            commit = split.repository.revision(())
            sources = [digest([commit, split.name, split.split, self._column, e.position], 64) for e in entries]
        else:
            sources = list(self._content_digests())
        return [digest([source, float(e.start_s), e.end_s], 24) for source, e in zip(sources, entries, strict=True)]

    def _content_digests(self) -> Iterator[str]:
        @functools.cache
        def of_file(file: str) -> str:
            with explained(file), Path(file).open("rb") as opened:
                return hashlib.file_digest(opened, "sha256").hexdigest()

        of_bytes = functools.lru_cache(1)(lambda audio: hashlib.sha256(audio).hexdigest())
        stored = self._split.table.stored_audio(self._column, [entry.position for entry in self._entries])
        for entry, audio in zip(self._entries, stored, strict=True):
            if audio is not None:
                yield of_bytes(audio)
            elif entry.audio and (file := self._split.repository.find(entry.audio, entry.table_file)):
                yield of_file(file)
            else:
                yield f"missing {without_secrets(entry.audio or '')}"

    def clips(self, indices: Sequence[int] | None = None) -> Iterator[Clip]:
        """The audio of these utterances, read as it is asked for. `indices` must ascend."""
        indices = range(len(self._entries)) if indices is None else indices
        if any(a > b for a, b in itertools.pairwise([0, *indices])):
            raise ValueError("indices must ascend")
        return decode_ahead(self._requests(indices))

    def _requests(self, indices: Sequence[int]) -> Iterator[Request]:
        if not len(indices):
            return
        table, repository = self._split.table, self._split.repository
        entries = [self._entries[index] for index in indices]
        if isinstance(table, TextTable):
            repository.fetch(filter(None, (repository.find(e.audio or "", e.table_file) for e in entries)))
        fetch = functools.lru_cache(1)(repository.audio)  # rows of one recording follow each other
        stored = table.stored_audio(self._column, [entry.position for entry in entries])
        for index, entry, audio in zip(indices, entries, stored, strict=True):
            source: Path | bytes | UserError
            if audio is not None:
                source = audio
            elif entry.audio and (file := repository.find(entry.audio, entry.table_file)):
                source = fetch(file)
            else:
                source = _missing(entry)
            yield Request(index, source, entry.start_s, entry.end_s, entry.utterance.duration_s)


class Corpus:
    def __init__(self, config: DatasetConfig, streaming: bool = False) -> None:
        """Finds the data and checks its columns. Audio is downloaded later, when rows are selected and read."""
        self._path = config.path
        self._split = split = open_split(config, streaming)
        self._reader = EntryReader(config, split, streaming)
        parts = (own_name(config.path), config.name or split.name, split.split)
        self.label = "_".join(parts).rstrip("_").replace("/", "-")
        self.has_words = self._reader.has_words
        self.commit = split.repository.revision(()) if isinstance(split.repository, HubRepository) else None
        if isinstance(split.table, TextTable):  # it is in memory, so every row can be checked now
            if not self._entries:
                raise UserError(f"{config.path} has no rows")
            if not any(self._audio_files()):
                raise UserError(f"{_missing(self._entries[0])}, nor is any other row's")

    @functools.cached_property
    def _entries(self) -> list[Entry]:
        return list(self._reader)

    def _audio_files(self) -> Iterator[str]:
        table, find = self._split.table, self._split.repository.find
        if not isinstance(table, TextTable) and not self._reader.names_files():
            return
        for audio, table_file in dict.fromkeys((entry.audio, entry.table_file) for entry in self._entries):
            if audio and (file := find(audio, table_file)):
                yield file

    @functools.cached_property
    def revision(self) -> str:
        """Changes when the data or its audio does."""
        repository, references = self._split.repository, self._reader.references
        own = repository.revision(self._audio_files() if isinstance(repository, Folder) else ())
        return f"{own}+{references.revision}" if references else own

    def select(self, keeps: Callable[[str], bool], limit: int | None, seed: int, first: bool = False) -> Selection:
        """The rows whose reference `keeps` accepts: all, a seeded sample, or those of the first `limit`."""
        if limit is not None and limit < 1:
            raise UserError(f"The sample limit must be at least 1, not {limit}")
        keeps = functools.lru_cache(256)(keeps)  # a session's chunks share their long reference
        if first and limit:
            entries = list(itertools.islice(self._reader, limit + 1))
            entries, subset = entries[:limit], len(entries) > limit
        else:
            entries, subset = self._entries, False
        kept = [entry for entry in entries if keeps(entry.utterance.text)]
        if not kept:
            raise UserError(f"{self._path} has no rows with a reference to score")
        dropped = len(entries) - len(kept)
        kept = [
            entry if entry.utterance.id else replace(entry, utterance=replace(entry.utterance, id=f"sample_{n}"))
            for n, entry in enumerate(kept)
        ]
        sample = _sample(kept, limit, seed) if limit and not first else kept
        account = Account(
            found=len(entries),
            scored=len(sample),
            dropped=dropped,
            not_sampled=len(kept) - len(sample),
            first_rows_only=subset,
        )
        return Selection(self._split, self._reader.audio, sample, account)


def _missing(entry: Entry) -> UserError:
    problem = f"the audio file {entry.audio!r} is not there" if entry.audio else "it has no audio"
    return UserError(f"{entry.table_file}, {entry.line}: {without_secrets(problem)}")


def _sample(entries: list[Entry], limit: int, seed: int) -> list[Entry]:
    """Ranks by a hash, so that every release draws the same rows and a larger sample holds a smaller one."""
    units = [entry.utterance.parent_id or (entry.position, entry.start_s) for entry in entries]
    sizes = Counter(units)
    chosen, rows = set(), 0
    for unit in sorted(sizes, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest()):
        if rows >= limit:
            break
        chosen.add(unit)
        rows += sizes[unit]
    return [entry for entry, unit in zip(entries, units, strict=True) if unit in chosen]
