"""A data set, the rows chosen from it, and their audio."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data.clips import Clip, Request, decode_ahead
from bench.data.entries import Entry, EntryReader
from bench.data.hub import Split
from bench.data.layouts import open_split, own_name
from bench.data.repository import SECRETS, Folder, HubRepository
from bench.data.tables import TextTable
from bench.errors import UserError


class Selection:
    """The rows to decode, in stored order. It holds no audio."""

    def __init__(self, split: Split, column: str, entries: list[Entry], dropped: int, subset: bool) -> None:
        self._split, self._column, self._entries = split, column, entries
        self.utterances = [entry.utterance for entry in entries]
        self.dropped = dropped  # by the row filter
        self.subset = subset  # the limit left rows out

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
        if limit and not first:
            sample = _sample(kept, limit, seed)
            kept, subset = sample, len(sample) < len(kept)
        return Selection(self._split, self._reader.audio, kept, dropped, subset)


def _missing(entry: Entry) -> UserError:
    problem = f"the audio file {entry.audio!r} is not there" if entry.audio else "it has no audio"
    return UserError(f"{entry.table_file}, {entry.line}: {SECRETS.sub('***', problem)}")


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
