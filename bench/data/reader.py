"""From a table's rows to entries, each with its text and the place of its audio."""

import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data import columns
from bench.data.channels import ChannelNames, assign_channels, channel_label, unsettled_error
from bench.data.columns import first_present, require, shown
from bench.data.entries import Entry, names_of
from bench.data.inventory import refuse_part_for_whole, unused_audio
from bench.data.matching import Matcher
from bench.data.record import Record
from bench.data.references import References, read_references, references_path
from bench.data.sources import Sources, missing_audio
from bench.data.splits import Split, is_other_split
from bench.data.times import (
    fail_past_the_end,
    find_time_columns,
    holding_times,
    is_past_the_end,
    place_rows,
    refuse_shared_audio,
    stated_length_s,
)
from bench.errors import UserError
from bench.records import LATTICE_KEY
from bench.text import without_secrets

CHECKED_LENGTHS = 3  # rows whose stated length is held against their file


@dataclass
class Reading:
    """A split's entries, and the counts of what lies outside them."""

    entries: list[Entry]
    complete: bool  # the table has no more rows
    other_splits: int = 0
    unused_audio: list[Path] = field(default_factory=list)
    unused_references: int = 0


class EntryReader:
    """Checks the columns when it is made, and reads the rows on demand."""

    def __init__(self, config: DatasetConfig, split: Split, streaming: bool) -> None:
        self._config = config
        self._split = split
        self._streaming = streaming
        present = split.table.columns
        owner = config.path
        if not present:
            raise UserError(f"{owner} has no rows")
        self._audio = require("audio", config.audio_column, columns.AUDIO, present, owner)
        self.sources = Sources(split, self._audio)
        self._references_path = references_path(config, split)
        self._words = "words" in present
        self._text = None
        self._lattice = None
        names = (*columns.TEXT, LATTICE_KEY)
        words_suffice = self._words and not config.text_column and not first_present(names, present)
        if not self._references_path and not words_suffice:
            self._text = require("text", config.text_column, names, present, owner)
            self._lattice = None if config.text_column else first_present([LATTICE_KEY], present)
        self._speaker = first_present(columns.SPEAKER, present)
        if config.speaker_column:
            self._speaker = require("speaker", config.speaker_column, (), present, owner)
        self._id = first_present((*columns.ID, "file_name"), present) or (None if split.hub_style else self._audio)
        self._length = first_present(columns.DURATION, present) if config.time_unit is None else None
        self._times = find_time_columns(present, config, owner=None if self._references_path else owner)
        self._channel = first_present(columns.CHANNEL, present)
        self._chunked = "parent_id" in present and "chunk_index" in present
        roles = (self._audio, self._text, self._speaker, self._id, self._length, *self._times.names, LATTICE_KEY)
        named = map(columns.column_key, filter(None, (*roles, config.text_column)))  # which may be the references'
        self.used = columns.NOT_KEPT.union(named)  # the columns that are no row's `columns`
        self._one_channel = config.channel_index is not None
        try:
            self._pattern = re.compile(config.speaker_pattern) if config.speaker_pattern else None
        except re.error as error:
            raise UserError(f"dataset.speaker_pattern is not a regular expression: {error}") from None
        if config.piece_s is not None and not (config.piece_s > 0 and self.references and self.references.turns):
            raise UserError("dataset.piece_s must be above 0, and needs references with times")

    @cached_property
    def references(self) -> References | None:
        """The references, if they are kept apart from the rows."""
        if not self._references_path:
            return None
        return read_references(self._references_path, self._config, self._split, self._streaming, self._first_names)

    @property
    def has_words(self) -> bool:
        """Whether the references can have speakers or times for their words."""
        return bool(self.references.turns) if self.references else self._words

    def _first_names(self) -> list[str]:
        return [name for record in itertools.islice(self._records(), 1) for name in self._entry(0, record).names]

    def read(self, limit: int | None = None) -> Reading:
        """All entries, or those of the table's first `limit` rows."""
        if self._chunked:
            limit = None  # a session's chunks may lie anywhere
        records = list(itertools.islice(self._records(), None if limit is None else limit + 1))
        entries = [self._entry(position, record) for position, record in enumerate(records[:limit])]
        if not entries:
            raise UserError(f"{self._config.path} has no rows")
        reading = Reading(entries, complete=len(entries) == len(records))
        worded = [entry for entry in entries if entry.text] or entries
        if reading.complete and all(entry.failure for entry in worded):
            raise UserError(f"{worded[0].failure}, nor is any other row's")
        elsewhere = self._take_inventory(reading)
        self._drop_false_lengths(entries)

        references = self.references
        matcher = Matcher(references, self._config, entries) if references else None
        if references and matcher:
            # A table of one split, or its first rows, leaves out more than can be named here.
            split = self._split
            is_part = not reading.complete or bool(split.split and not split.others and not references.has_split)
            entries += matcher.absent(
                entries, lambda key: is_part or key in elsewhere or is_other_split(Path(key).parent, split.split)
            )
        reading.entries = self._with_audio_parts(entries, matcher)
        reading.unused_references = self._split.skipped_references + (matcher.unused if matcher else 0)
        if self._chunked:
            _join_sessions(reading.entries)
        return reading

    def _records(self) -> Iterator[Record]:
        table = self._split.table
        wanted = [self._audio, self._text, self._speaker, self._id, self._length, self._channel, *self._times.names]
        wanted += [self._lattice, "words", "parent_id", "chunk_index"]
        wanted += [column for column in table.columns if column not in self.used and table.is_plain(column)]
        return table.records([column for column in wanted if column and column in table.columns])

    def _entry(self, position: int, record: Record) -> Entry:
        entry = Entry(record, position, audio=record.label(self._audio))
        name = _public(record.label(self._id)) or ""
        entry.id = posixpath.basename(name) if self._split.hub_style else name or _public(entry.audio) or ""
        if self._words and not self._references_path:
            entry.words = record.words()
        text = self._lattice if record.cells.get(self._lattice or "") else self._text
        entry.text = record.reference(text) if text else " ".join(word.word for word in entry.words or ())
        entry.duration_s = stated_length_s(record, self._length)
        if self._pattern and (found := self._pattern.search(name)):
            entry.speaker = found[found.lastindex or 0]
        elif not isinstance(record.cells.get(self._speaker or ""), list | dict):
            entry.speaker = _public(record.label(self._speaker))
        if self._chunked:
            index = record.text("chunk_index").strip()
            if not re.fullmatch(r"\d{1,9}(\.0*)?", index):
                raise record.error(f"'chunk_index' is {shown(index)}, not a whole number")
            entry.parent_id = _public(record.text("parent_id"))
            entry.chunk_index = int(float(index))
            entry.speaker = entry.speaker or entry.parent_id
        self._locate(entry)
        return entry

    def _locate(self, entry: Entry) -> None:
        record = entry.record
        if record.missing:
            entry.fail(record.missing)
            return
        if self._split.table.in_memory and not entry.audio:
            raise record.error(f"{self._audio!r} names no audio file")
        if entry.audio and (self.sources.local or not self.sources.in_table):
            entry.file = self._split.repository.find(entry.audio, record.file)
        if self.sources.in_table:
            entry.source = f"row {entry.position}"
        elif entry.file:
            entry.source = posixpath.normpath(entry.file)
        else:
            entry.fail(missing_audio(entry.audio))

    def _drop_false_lengths(self, entries: list[Entry]) -> None:
        """A stated length that is far more than its file holds is not in seconds, and then none is."""
        checked = [entry for entry in entries if entry.duration_s and entry.file][:CHECKED_LENGTHS]
        self.sources.probe(checked)
        ratios = [entry.info.length_s / entry.duration_s for entry in checked if entry.info and entry.duration_s]
        if ratios and max(ratios) < 0.1:
            for entry in entries:
                entry.duration_s = None

    def _take_inventory(self, reading: Reading) -> set[str]:
        """Counts what lies outside the entries, and returns the names that references may have for it."""
        split = self._split
        other_files: list[str] = []
        elsewhere: set[str] = set()
        wanted = list(filter(None, (self._audio, self._id)))
        for record in split.others.records(wanted) if split.others else ():
            reading.other_splits += 1
            audio = record.label(self._audio)
            file = audio and split.repository.find(audio, record.file)
            other_files += [file] if file else []
            elsewhere.update(names_of(record.label(self._id), audio), filter(None, [record.label("parent_id")]))
        if self.sources.local:
            named = [entry.file for entry in reading.entries if entry.file]
            reading.unused_audio = unused_audio(split, named + other_files)
            if not self._config.split:
                refuse_part_for_whole(split, reading.unused_audio)
        if self._references_path:
            for file in [*other_files, *map(str, reading.unused_audio)]:
                elsewhere.update(names_of(None, file))
        return elsewhere

    def _with_audio_parts(self, entries: list[Entry], matcher: Matcher | None) -> list[Entry]:
        """The entries with their references, and each with its times and channel."""
        config = self._config
        references = self.references
        timed = bool(references and references.turns)
        times = holding_times(self._times, [entry.record for entry in entries])
        channel = self._channel
        times_apart = channel_apart = False
        if references and matcher and not timed:
            if not self._chunked:
                their_times = holding_times(references.times, references.records)
                times_apart = bool(their_times.start and not times.start)
                channel_apart = bool(references.channel and not channel)
                times = their_times if times_apart else times
                channel = references.channel if channel_apart else channel
            entries = list(matcher.with_texts(entries, in_parts=times_apart or channel_apart))

        def record_of(entry: Entry, apart: bool) -> Record:
            return entry.reference if apart and entry.reference else entry.record

        for entry in entries:
            entry.channel_label = channel_label(record_of(entry, channel_apart), channel)
        cuts = bool(times.start) and config.cut is not False
        self.sources.probe(entries if cuts or timed or channel or self._one_channel else _repeated(entries))
        place_rows(
            [(entry, record_of(entry, times_apart)) for entry in entries],
            times,
            cut=True if self._split.exact_times and config.cut is None else config.cut,
            local=self.sources.local,
            defer=not timed,
        )
        late = [(e, e.end_s or e.start_s) for e in entries if is_past_the_end(e, e.start_s, e.end_s)]
        fail_past_the_end(late, measured=sum(entry.info is not None for entry in entries))

        names = ChannelNames(entry.channel_label for entry in entries)
        if matcher and timed:
            entries = matcher.with_turns(entries, self.sources, names)
            names = names if channel else matcher.channel_names
        unsettled = assign_channels(entries, names, config)
        harmless = self.sources.with_one_signal([(entry, entry.start_s) for entry in unsettled])
        if differing := [entry for entry in unsettled if entry.source not in harmless and not entry.failure]:
            raise unsettled_error(differing[0])
        if config.cut is not False and not timed:
            refuse_shared_audio(entries, self._split.table.columns)
        return entries


def _public(name: str | None) -> str | None:
    """A name that may be stored and shown: an address loses its credentials."""
    return without_secrets(name) if name and ("://" in name or "?" in name) else name


def _repeated(entries: list[Entry]) -> list[Entry]:
    """The entries that name the same audio as another."""
    names = [posixpath.normpath(entry.file or entry.audio or "") for entry in entries]
    uses = Counter(names)
    return [entry for entry, name in zip(entries, names, strict=True) if entry.audio and uses[name] > 1]


def _join_sessions(entries: list[Entry]) -> None:
    """Gives each chunk its session's size and whole reference."""
    sessions = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.chunk_index or 0):
        sessions[entry.parent_id].append(entry)
    for chunks in sessions.values():
        count = 0
        for chunk in chunks:
            count = max(count, chunk.chunk_index or 0) + 1
        texts = [chunk.text for chunk in chunks]
        whole = texts[0] if len(set(texts)) == 1 else " ".join(filter(None, texts))
        for chunk in chunks:
            chunk.text = whole
            chunk.chunk_count = count
