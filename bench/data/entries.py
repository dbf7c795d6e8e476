"""From a table's rows to utterances, each with the place of its audio."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from bench.config.dataset import DatasetConfig
from bench.data import columns
from bench.data.audio import read_audio
from bench.data.columns import Record, first_present, require
from bench.data.hub import Split
from bench.data.references import References, read_references, references_path
from bench.data.repository import Folder
from bench.data.tables import TextTable
from bench.data.turns import cut_pieces
from bench.errors import UserError
from bench.records import Word


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    text: str  # for a chunk, its whole session's
    parent_id: str | None = None
    chunk_index: int | None = None
    chunk_count: int | None = None
    speaker: str | None = None  # or session
    words: tuple[Word, ...] | None = None
    duration_s: float | None = None  # as the data set states it


@dataclass(frozen=True, slots=True)
class Entry:
    utterance: Utterance
    position: int  # of its row in the table
    table_file: str
    line: str
    audio: str | None  # the file, as the row names it
    start_s: float = 0
    end_s: float | None = None


class EntryReader:
    """Checks the columns when it is made, and reads the rows on demand."""

    def __init__(self, config: DatasetConfig, split: Split, streaming: bool) -> None:
        self._config, self._split, self._streaming = config, split, streaming
        present, owner = split.table.columns, config.path
        self.audio = require("audio", config.audio_column, columns.AUDIO, present, owner)
        self.references_path = references_path(config, split)
        self._text = None
        if not self.references_path and (
            config.text_column or "words" not in present or first_present(columns.TEXT, present)
        ):
            self._text = require("text", config.text_column, columns.TEXT, present, owner)
        self._speaker = first_present(columns.SPEAKER, present)
        if config.speaker_column:
            self._speaker = require("speaker", config.speaker_column, (), present, owner)
        self._id = first_present((*columns.ID, "file_name"), present) or (None if split.hub_style else self.audio)
        self._duration = first_present(columns.DURATION, present)
        self._start, self._end = first_present(columns.START, present), first_present(columns.END, present)
        self._words = "words" in present
        self.chunked = "parent_id" in present and "chunk_index" in present
        try:
            self._pattern = re.compile(config.speaker_pattern) if config.speaker_pattern else None
        except re.error as error:
            raise UserError(f"dataset.speaker_pattern is not a regular expression: {error}") from None
        if config.piece_s is not None and not (config.piece_s > 0 and self.references and self.references.turns):
            raise UserError("dataset.piece_s must be above 0, and needs references with times")

    @cached_property
    def references(self) -> References | None:
        if not self.references_path:
            return None
        return read_references(self.references_path, self._config, self._split, self._streaming)

    @property
    def has_words(self) -> bool:
        return bool(self.references.turns) if self.references else self._words

    def names_files(self) -> bool:
        """Whether the audio is in files of its own, to judge by the first row."""
        first = next(self._records(), None)
        return bool(first and self._split.repository.find(first.label(self.audio) or "", first.file))

    def __iter__(self) -> Iterator[Entry]:
        entries = (e for position, record in enumerate(self._records()) for e in self._entries(position, record))
        return iter(_as_sessions(list(entries))) if self.chunked else entries

    def _records(self) -> Iterator[Record]:
        table = self._split.table
        wanted = (self.audio, self._text, self._speaker, self._id, self._duration, "words", "parent_id", "chunk_index")
        return table.records([column for column in wanted if column and column in table.columns])

    def _entries(self, position: int, record: Record) -> Iterator[Entry]:
        name, audio = record.label(self._id) or "", record.label(self.audio)
        in_text = isinstance(self._split.table, TextTable)
        if in_text and not audio:
            raise record.error(f"{self.audio!r} names no audio file")
        start_s, end_s, duration_s = self._times(record) if in_text else (0.0, None, self._length_s(record))
        words = record.words() if self._words and not self.references else None
        several = isinstance(record.cells.get(self._speaker or ""), list | dict)
        speaker = None if several else record.label(self._speaker)
        found = self._pattern.search(name) if self._pattern else None
        utterance = Utterance(
            id=posixpath.basename(name) if self._split.hub_style else name or audio or "",
            text=record.text(self._text) if self._text else " ".join(word.word for word in words or ()),
            speaker=found[found.lastindex or 0] if found else speaker,
            words=words,
            duration_s=duration_s,
        )
        if self.chunked:
            parent, index = record.text("parent_id"), record.text("chunk_index").strip()
            if not re.fullmatch(r"\d{1,9}(\.0*)?", index):
                raise record.error(f"'chunk_index' is {index[:40]!r}, not a whole number")
            speaker = utterance.speaker or parent
            utterance = replace(utterance, parent_id=parent, chunk_index=int(float(index)), speaker=speaker)
        entry = Entry(utterance, position, record.file, record.line, audio, start_s, end_s)
        if self.references:
            yield from self._with_references(entry, self.references, record)
        else:
            yield entry

    def _length_s(self, record: Record) -> float | None:
        """A length that selects no audio is only a hint, so a bad one is no reason to stop."""
        with suppress(UserError):
            return record.seconds(self._duration) or None
        return None

    def _times(self, record: Record) -> tuple[float, float | None, float | None]:
        """The start, end and length of the part of its file that a row means."""
        if "offset" in self._split.table.columns:
            self._refuse_blanks(record, "offset")
            start_s, duration_s = record.seconds("offset") or 0.0, record.seconds(self._duration)
            end_s = record.seconds(self._end) if duration_s is None else start_s + duration_s
        elif self._starts_select_audio:
            self._refuse_blanks(record, self._start)
            start_s, end_s = record.span(self._start, self._end)
            if end_s is None and (duration_s := record.seconds(self._duration)) is not None:
                end_s = start_s + duration_s
        else:
            return 0.0, None, self._length_s(record)
        return start_s, end_s, None if end_s is None else end_s - start_s

    def _refuse_blanks(self, record: Record, start: str | None) -> None:
        """With half of its times, a row would be scored against the wrong audio."""
        ends = [column for column in (self._duration, self._end) if column]
        has_start, has_end = record.label(start), any(map(record.label, ends))
        if has_end and not has_start and start in record.cells:
            raise record.error(f"{start!r} is empty; write 0 for the start of the file")
        if has_start and not has_end and (blank := [c for c in ends if record.cells.get(c) == ""]):
            raise record.error(f"{blank[0]!r} is empty")

    @cached_property
    def _starts_select_audio(self) -> bool:
        """Start times either select a part of the file or say where a ready-cut clip came from."""
        if not self._start or self.chunked:
            return False
        records, repository = list(self._records()), self._split.repository
        if len({record.label(self.audio) for record in records}) < len(records):
            return True
        for record in records if isinstance(repository, Folder) else ():
            if file := repository.find(record.label(self.audio) or "", record.file):
                start_s, end_s = record.span(self._start, self._end)
                length_s = self._length_s(record) if end_s is None else end_s - start_s
                with suppress(UserError):  # a ready-cut clip has nothing past its own length
                    read_audio(Path(file), (length_s or 0) + 0.5, (length_s or 0) + 0.6)
                    return True
        return False

    def _with_references(self, entry: Entry, references: References, record: Record) -> Iterator[Entry]:
        utterance, file = entry.utterance, PurePosixPath(entry.audio or "")
        names = [utterance.id, entry.audio, file.name, file.stem, file.name.partition(".")[0]]
        keys = [key for key in ([utterance.parent_id] if self.chunked else names) if key]
        key = first_present(keys, references.turns or references.texts)
        if key is None:
            raise record.error(f"{references.source} has no reference for {(keys or [''])[0]!r}")
        if not references.turns:
            yield replace(entry, utterance=replace(utterance, text=references.texts[key]))
            return
        # Times count from the start of what the key names: this row, or the whole file.
        shift_s = entry.start_s if key == utterance.id and key not in names[1:] else 0.0
        end_s = None if entry.end_s is None else entry.end_s - shift_s
        pieces = list(cut_pieces(references.turns[key], self._config.piece_s, entry.start_s - shift_s, end_s))
        for number, piece in enumerate(pieces):
            part = replace(
                utterance,
                id=(utterance.id or key) + (f"-{number:03}" if len(pieces) > 1 else ""),
                text=" ".join(word.word for word in piece.words),
                speaker=utterance.speaker or key,
                words=piece.words,
                duration_s=piece.end_s - piece.start_s,
            )
            yield replace(entry, utterance=part, start_s=piece.start_s + shift_s, end_s=piece.end_s + shift_s)
        if not pieces:  # for the row filter to count
            yield replace(entry, utterance=replace(utterance, text="", words=()))


def _as_sessions(entries: list[Entry]) -> list[Entry]:
    """Gives each chunk its session's size and whole reference."""
    counts: Counter[str | None] = Counter()
    texts: dict[str | None, list[str]] = {}
    for chunk in sorted((entry.utterance for entry in entries), key=lambda chunk: chunk.chunk_index or 0):
        counts[chunk.parent_id] = max(counts[chunk.parent_id], chunk.chunk_index or 0) + 1
        texts.setdefault(chunk.parent_id, []).append(chunk.text)
    whole = {parent: t[0] if len(set(t)) == 1 else " ".join(filter(None, t)) for parent, t in texts.items()}
    return [
        replace(entry, utterance=replace(u, text=whole[u.parent_id], chunk_count=counts[u.parent_id]))
        for entry in entries
        for u in [entry.utterance]
    ]
