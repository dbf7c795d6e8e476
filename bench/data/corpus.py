"""A data set, the rows chosen from it, and their audio."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bench.config.dataset import DatasetConfig
from bench.data.account import Account
from bench.data.clips import Clip, Request, decode_ahead
from bench.data.entries import Entry, Utterance
from bench.data.layouts import open_split, own_name
from bench.data.reader import EntryReader, Reading
from bench.data.sources import Sources
from bench.errors import UserError


class Selection:
    """The rows to decode, in stored order. It holds no audio."""

    def __init__(self, sources: Sources, entries: list[Entry], utterances: list[Utterance], account: Account) -> None:
        self._sources = sources
        self._entries = entries
        self.utterances = utterances
        self.account = account  # `failed` has only the rows that are known to fail before any is decoded
        self.dropped = account.dropped
        self.subset = bool(account.not_sampled) or account.first_rows_only

    def audio_keys(self) -> list[str]:
        """For each utterance, a digest of what fixes its waveform. Rows with the same audio share a key."""
        return list(self._audio_keys)

    @functools.cached_property
    def _audio_keys(self) -> list[str]:
        return self._sources.keys(self._entries)

    def clips(self, indices: Sequence[int] | None = None) -> Iterator[Clip]:
        """The audio of these utterances, read as it is asked for. `indices` must ascend."""
        indices = range(len(self._entries)) if indices is None else indices
        if any(a > b for a, b in itertools.pairwise([0, *indices])):
            raise ValueError("indices must ascend")
        return decode_ahead(self._requests(indices))

    def _requests(self, indices: Sequence[int]) -> Iterator[Request]:
        entries = [self._entries[index] for index in indices]
        self._sources.fetch(entries)
        for index, entry, source in zip(indices, entries, self._sources.read(entries), strict=True):
            yield Request(
                index,
                source,
                start_s=entry.start_s,
                end_s=entry.end_s,
                duration_s=entry.duration_s,
                channel=entry.channel,
                maybe_cut=entry.maybe_cut,
            )


class Corpus:
    """One split of a data set. Making it checks the columns and, unless it is Parquet on the Hub, every row."""

    def __init__(self, config: DatasetConfig, streaming: bool = False) -> None:
        self._path = config.path
        self._split = split = open_split(config, streaming)
        self._reader = EntryReader(config, split, streaming)
        parts = (own_name(config.path), config.name or split.name, split.split)
        self.label = "_".join(parts).rstrip("_").replace("/", "-")
        self.has_words = self._reader.has_words
        self.commit = split.repository.commit
        self._whole: Reading | None = None
        if split.table.in_memory or self._reader.sources.local:
            self._read()

    def _read(self, limit: int | None = None) -> Reading:
        """All rows or, where reading them would download more, only the first `limit`."""
        reading = self._whole or self._reader.read(limit)
        if reading.complete:
            self._whole = reading
        return reading

    @functools.cached_property
    def revision(self) -> str:
        """Changes when the data or its audio does."""
        entries = self._read().entries if self._reader.sources.local else []
        own = self._split.repository.revision(entry.file for entry in entries if entry.file)
        references = self._reader.references
        return f"{own}+{references.revision}" if references else own

    def select(self, keeps: Callable[[str], bool], limit: int | None, seed: int, first: bool = False) -> Selection:
        """The rows whose reference `keeps` accepts: all, a seeded sample, or those of the first `limit`.

        Unless the data set is streamed or `first` is set, all its audio is downloaded, whatever the sample.
        """
        if limit is not None and limit < 1:
            raise UserError(f"The sample limit must be at least 1, not {limit}")
        keeps = functools.lru_cache(256)(keeps)  # a session's chunks share their long reference
        reading = self._read(limit if first else None)
        entries = [entry for entry in reading.entries if not entry.other_channel]
        candidates = entries[:limit] if first else entries
        kept = [entry for entry in candidates if not entry.skipped and keeps(entry.text)]
        if not kept:
            raise UserError(f"{self._path} has no rows with a reference to score")
        if not first:
            self._reader.sources.fetch(entries)
        numbers = _sample(kept, limit, seed) if limit and not first else range(len(kept))
        chosen = [kept[number] for number in numbers]
        failed = sum(entry.failure is not None for entry in chosen)
        account = Account(
            found=len(reading.entries) + reading.other_splits,
            scored=len(chosen) - failed,
            failed=failed,
            dropped=len(candidates) - len(kept),
            not_sampled=len(entries) - len(candidates) + len(kept) - len(chosen),
            other_splits=reading.other_splits,
            other_channels=len(reading.entries) - len(entries),
            unused_audio=len(reading.unused_audio),
            unused_references=reading.unused_references,
            drafts=self._split.drafts,
            first_rows_only=not reading.complete,
        )
        utterances = [kept[number].utterance(number, self._reader.used) for number in numbers]
        return Selection(self._reader.sources, chosen, utterances, account)


def _sample(entries: list[Entry], limit: int, seed: int) -> list[int]:
    """The places of the rows drawn. A hash ranks them, so that a larger sample holds a smaller one in any release."""
    units: list[object] = []
    seen: Counter[tuple[int, float]] = Counter()
    for entry in entries:
        place = (entry.position, 0.0 if entry.maybe_cut else entry.start_s)
        units.append(entry.parent_id or ((*place, seen[place]) if seen[place] else place))
        seen[place] += 1  # the channels of a call may start together
    sizes = Counter(units)
    chosen = set()
    rows = 0
    for unit in sorted(sizes, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest()):
        if rows >= limit:
            break
        chosen.add(unit)
        rows += sizes[unit]
    return [number for number, unit in enumerate(units) if unit in chosen]
