"""A row of a data set: what is scored, and where its audio is."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bench.data.audio import AudioInfo
from bench.data.record import Record
from bench.records import Word, kept_cells


@dataclass(frozen=True, slots=True)
class Utterance:
    """What the runner knows of a row, apart from its audio."""

    id: str
    text: str  # for a chunk, its whole session's
    parent_id: str | None = None
    chunk_index: int | None = None
    chunk_count: int | None = None
    speaker: str | None = None  # or session
    words: tuple[Word, ...] | None = None
    duration_s: float | None = None  # as the data set states it
    columns: dict[str, str] | None = field(default=None, hash=False)  # its other cells, to slice results by


@dataclass(slots=True)
class Entry:
    """A row while it is read. Each step of `reader.EntryReader` fills in its own fields."""

    record: Record
    position: int  # of its row in the table
    id: str = ""
    text: str = ""
    words: tuple[Word, ...] | None = None
    speaker: str | None = None
    parent_id: str | None = None
    chunk_index: int | None = None
    chunk_count: int | None = None
    reference: Record | None = None  # its row in a table of references

    audio: str | None = None  # the file, as the row names it
    file: str | None = None  # and as the repository does
    source: str | None = None  # equal for rows that are known to share a recording
    info: AudioInfo | None = None  # None until it is probed, and for audio that is unreadable or on the Hub

    start_s: float = 0.0
    end_s: float | None = None
    duration_s: float | None = None
    channel_label: str | None = None
    channel: int | None = None
    maybe_cut: bool = False  # only decoding will tell whether the file is already this part and channel

    failure: str | None = None  # why it has no audio to decode
    skipped: bool = False  # it has no reference, and `dataset.skip_unmatched` leaves it out
    other_channel: bool = False  # than `dataset.channel`

    @property
    def names(self) -> list[str]:
        """What a reference may call this row, from the most exact on."""
        if self.parent_id is not None:
            return [self.parent_id]
        return names_of(self.id, self.audio, self.file)

    def fail(self, problem: str) -> None:
        """Marks the row as one whose words count as deletions."""
        self.failure = self.failure or str(self.record.error(problem))

    def utterance(self, number: int, used: Collection[str] = ()) -> Utterance:
        """`number` is the row's place among those kept, which names a row that has no id.

        Its cells are kept, and those of its reference's row, except in the columns that were `used` to read it.
        """
        cells = (self.reference.cells if self.reference else {}) | self.record.cells
        return Utterance(
            id=self.id or f"sample_{number}",
            text=self.text,
            parent_id=self.parent_id,
            chunk_index=self.chunk_index,
            chunk_count=self.chunk_count,
            speaker=self.speaker,
            words=self.words,
            duration_s=self.duration_s,
            columns=kept_cells((name, value) for name, value in cells.items() if name not in used),
        )


def names_of(row_id: str | None, audio: str | None, file: str | None = None) -> list[str]:
    """A row's id, then its audio's path and name, each with and without the suffix."""
    path = PurePosixPath((audio or "").replace("\\", "/"))
    bare_path = str(path).removesuffix(path.suffix) if audio else None
    names = (row_id, audio, file, bare_path, path.name, path.stem, path.name.partition(".")[0])
    return [name for name in dict.fromkeys(names) if name]
