"""Giving each row its reference from a separate source, and accounting for the references that no row takes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from bench.config.dataset import DatasetConfig
from bench.data.channels import ChannelNames
from bench.data.columns import first_present, shown
from bench.data.entries import Entry
from bench.data.record import Record
from bench.data.references import References
from bench.data.sources import Sources
from bench.data.times import fail_past_the_end, is_past_the_end
from bench.data.turns import TIMED_SUFFIXES, Timeline, Turn, cut_pieces
from bench.errors import UserError
from bench.text import some_of, without_secrets


@dataclass(frozen=True)
class _Side:
    """The turns of a recording that are decoded together: those of one channel, or all."""

    timeline: Timeline
    label: str | None = None
    channel: int | None = None


class Matcher:
    """Joins rows to references. `unused` then counts the references that belong to audio outside the rows."""

    def __init__(self, references: References, config: DatasetConfig, entries: Sequence[Entry]) -> None:
        self._references = references
        self._config = config
        self._texts = self._index_texts(entries)
        self._known: Collection[str] = references.turns or self._texts
        self._takers: dict[str, Entry] = {}
        self.unused = 0
        self.channel_names = ChannelNames(
            (turn.channel for turns in references.turns.values() for turn in turns),
            from_one=references.source.lower().endswith(TIMED_SUFFIXES),
        )

    def _index_texts(self, entries: Sequence[Entry]) -> dict[str, list[Record]]:
        """By the column that names the most rows."""
        references = self._references
        if references.turns:
            return {}
        names = {name for entry in entries for name in entry.names}
        key = max(references.keys, key=lambda key: sum(record.label(key) in names for record in references.records))
        texts = defaultdict(list)
        for record in references.records:
            texts[_name(record.text(key).strip())].append(record)
        return dict(texts)

    def _key(self, entry: Entry) -> str | None:
        """What the references call this entry. Without `skip_unmatched` they must have it."""
        key = first_present([_name(name) for name in entry.names], self._known)
        if key is None:
            if not self._config.skip_unmatched:
                raise entry.record.error(
                    f"{self._references.source} has no reference for {shown((entry.names or [''])[0])}; "
                    "add it, or set dataset.skip_unmatched=true"
                )
            entry.skipped = True
            return None
        other = self._takers.setdefault(key, entry)
        if other.file != entry.file and other.file and entry.file and key not in (entry.id, entry.parent_id):
            raise UserError(
                f"{other.file} and {entry.file} both match {shown(key)} in {self._references.source}; "
                "name each file by its path there"
            )
        return key

    def absent(self, entries: Sequence[Entry], is_elsewhere: Callable[[str], bool]) -> list[Entry]:
        """A failed row for each reference that no entry takes, unless its audio is known to lie outside them."""
        for entry in entries:
            self._key(entry)
        keys = [key for key in self._known if key not in self._takers]
        lost = [key for key in keys if not (self._config.skip_unmatched or is_elsewhere(key))]
        self.unused += len(keys) - len(lost)
        if len(lost) > len(self._takers):
            raise UserError(
                f"{len(lost):,} of the {len(self._known):,} names in {self._references.source} have no audio: "
                f"{some_of(lost)}; add it, or set dataset.skip_unmatched=true to score only the audio that is there"
            )
        rows = []
        chunked = any(entry.parent_id is not None for entry in entries)
        for position, key in enumerate(lost, start=entries[-1].position + 1 if entries else 0):
            turns = self._references.turns.get(key)
            record = Record(self._references.source, turns[0].line, {}) if turns else self._texts[key][0]
            entry = Entry(record, position, id=key)
            if chunked:
                entry = replace(entry, parent_id=key, chunk_index=0, speaker=key)
            entry.fail(f"there is no audio for {key!r}")
            rows.append(entry)
        return rows

    def with_texts(self, entries: Sequence[Entry], in_parts: bool) -> Iterator[Entry]:
        """Each entry with its text. If the references' own times or channels apply, one for each of its rows there."""
        column = self._references.text
        for entry in entries:
            key = self._key(entry)
            records = self._texts[key] if key else []
            if not in_parts:
                for record in records[1:]:
                    if record.reference(column) != records[0].reference(column):
                        raise record.error(f"{key!r} was already given another reference")
                records = records[:1]
            for number, record in enumerate(records):
                row_id = f"{entry.id or key}-{number:03}" if len(records) > 1 else entry.id
                yield replace(entry, id=row_id, text=record.reference(column), reference=record)
            if not records:
                yield entry

    def with_turns(self, entries: Sequence[Entry], sources: Sources, row_channels: ChannelNames) -> list[Entry]:
        """The pieces of each entry: for each channel that its turns name, the stretches where somebody speaks."""
        keys = [self._key(entry) for entry in entries]
        recordings = self._references.turns
        spoken = {key: [turn for turn in recordings[key] if not turn.ignored] for key in set(keys) if key}
        labels = {key: sorted({turn.channel for turn in turns}) for key, turns in spoken.items()}
        first_s = {key: min((turn.start_s for turn in turns), default=0.0) for key, turns in spoken.items()}
        mixed_down = sources.with_one_signal(
            [
                (entry, first_s[key])
                for entry, key in zip(entries, keys, strict=True)
                if key and len(labels[key]) > 1 and entry.info and entry.info.channels > 1
            ]
        )
        sides: dict[tuple[str, int | None], list[_Side]] = {}
        rows: list[Entry] = []
        late = []
        taken: set[int] = set()
        for entry, key in zip(entries, keys, strict=True):
            if key is None:
                rows.append(entry)
                continue
            channels = entry.info.channels if entry.info else None
            own = row_channels.index(entry.channel_label, channels) if entry.channel_label else None
            as_one = self._config.mixes_channels or entry.source in mixed_down or (channels == 1 and own is None)
            layout = (key, 0 if as_one else channels)
            if layout not in sides:
                sides[layout] = self._sides(recordings[key], [] if as_one else labels[key], channels)
            chosen = sides[layout]
            if own is not None and len(chosen) > 1:
                chosen = [side for side in chosen if side.channel == own]
            pieces = []
            for side in chosen:
                for piece, turns in _pieces(entry, key, side, self._config.piece_s, named=len(chosen) > 1):
                    pieces.append(piece)
                    taken.update(map(id, turns))
                    last = max(turns, key=lambda turn: turn.start_s)
                    if is_past_the_end(piece, last.start_s + _shift_s(entry, key), last.end_s + _shift_s(entry, key)):
                        late.append((piece, last.end_s))
            rows += pieces or [replace(entry, text="", words=())]  # for the row filter to count
        fail_past_the_end(late, measured=sum(bool(row.info and row.text) for row in rows))
        self.unused += sum(id(turn) not in taken for turns in spoken.values() for turn in turns)
        return rows

    def _sides(self, turns: list[Turn], labels: list[str], channels: int | None) -> list[_Side]:
        indices = {label: self.channel_names.index(label, channels) for label in labels}
        if len(labels) < 2 or None in indices.values():
            # On the Hub, where the file may be mono, a single label is no reason to take one channel.
            unclear = [label for label in labels if indices[label] is None]
            label = next(iter(unclear or labels), "") if channels else ""
            return [_Side(Timeline(turns), label=label or None)]
        sides = []
        for index in sorted(set(indices.values()), key=lambda index: index or 0):
            own = [turn for turn in turns if self.channel_names.index(turn.channel, channels) in (index, None)]
            label = next(label for label in labels if indices[label] == index)
            sides.append(_Side(Timeline(own), label, index))
        return sides


def _name(name: str) -> str:
    return without_secrets(name) if "://" in name else name


def _shift_s(entry: Entry, key: str) -> float:
    """Times count from the start of what the key names: this row, or the whole file."""
    return entry.start_s if key == entry.id and key not in replace(entry, id="").names else 0.0


def _pieces(
    entry: Entry, key: str, side: _Side, piece_s: float | None, named: bool
) -> Iterator[tuple[Entry, Sequence[Turn]]]:
    shift_s = _shift_s(entry, key)
    start_s = entry.start_s - shift_s
    end_s = None if entry.end_s is None else entry.end_s - shift_s
    pieces = list(cut_pieces(side.timeline.between(start_s, end_s), piece_s, start_s, end_s))
    for number, piece in enumerate(pieces):
        suffixes = [side.label if named else None, f"{number:03}" if len(pieces) > 1 else None]
        row = replace(
            entry,
            id="-".join(filter(None, [entry.id or key, *suffixes])),
            text=" ".join(word.word for word in piece.words),
            words=piece.words,
            speaker=entry.speaker or key,
            start_s=piece.start_s + shift_s,
            end_s=piece.end_s + shift_s,
            duration_s=piece.end_s - piece.start_s,
            channel_label=entry.channel_label or side.label,
            channel=side.channel,
        )
        yield row, piece.turns
