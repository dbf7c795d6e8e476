"""References that are kept apart from their audio: finding and reading them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data import columns
from bench.data.columns import first_present, listed, require
from bench.data.hub import read_card
from bench.data.layouts import open_split
from bench.data.record import Record
from bench.data.repository import Folder
from bench.data.splits import Split
from bench.data.times import TimeColumns, find_time_columns
from bench.data.turns import TIMED_SUFFIXES, Turn, read_turns, table_turns, with_speakers
from bench.errors import UserError
from bench.paths import locate

CHUNKED = "-chunked"


@dataclass(frozen=True)
class References:
    """Either timed turns by recording, or the rows of a table of texts."""

    source: str
    revision: str
    has_split: bool = False  # they are those of one split
    turns: dict[str, list[Turn]] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    keys: tuple[str, ...] = ()  # the columns that may name a row's audio
    text: str = ""
    times: TimeColumns = field(default_factory=TimeColumns)
    channel: str | None = None


def references_path(config: DatasetConfig, split: Split) -> str | None:
    """Where the text is, unless it is in the data set's own rows."""
    if config.references or split.timed_file:
        return config.references or split.timed_file
    present = split.table.columns
    path = config.path.rstrip("/")
    if path.lower().endswith(CHUNKED) and "parent_id" in present and not first_present(columns.TEXT, present):
        return path[: -len(CHUNKED)]  # as the leaderboard's chunked Earnings22 is published
    return None


def read_references(
    path: str, config: DatasetConfig, split: Split, streaming: bool, first_names: Callable[[], list[str]]
) -> References:
    """The references at `path`. `first_names` gives what the first row of the audio may be called."""
    if "://" in path:  # not repeated, since an address can hold a password
        raise UserError("dataset.references is an address; give a Hub id such as org/name, a folder or a file")
    if path.lower().endswith(TIMED_SUFFIXES):
        return _read_timed(path, split)
    other = _open_same_part(path, split, streaming)
    table = other.table
    if not table.columns:
        raise UserError(f"{path} has no rows")
    revision = other.repository.revision([])
    text = require("text", config.text_column, columns.TEXT, table.columns, path)
    find_time_columns([*split.table.columns, *table.columns], config, owner=path)  # a given one must be in either
    times = find_time_columns(table.columns, config)
    channel = first_present(columns.CHANNEL, table.columns)
    recording = first_present(columns.RECORDING, table.columns)
    keys = tuple(filter(None, (first_present(names, table.columns) for names in (columns.ID, columns.AUDIO))))

    def names_the_rows() -> bool:
        """lhotse's supervisions have both a recording and an id, and the audio may be cut by either."""
        names = set(first_names())
        return any(record.label(key) in names for record in table.records(keys) for key in keys)

    if recording and times.start and (times.end or (times.duration and not (keys and names_the_rows()))):
        turns = table_turns(table, recording, text, times, channel)
        return References(path, revision, has_split=bool(other.split), turns=turns)
    keys = keys or tuple(filter(None, [recording]))
    if not keys:
        raise UserError(f"{path} has no column 'id'; its columns are: {listed(table.columns)}")
    records = list(table.records([*keys, text, *times.names, *filter(None, [channel])]))
    return References(
        path, revision, has_split=bool(other.split), records=records, keys=keys, text=text, times=times, channel=channel
    )


def _read_timed(path: str, split: Split) -> References:
    file = Path(locate(path))
    turns = read_turns(file)
    if not turns:
        raise UserError(f"{path} has no rows")
    if split.timed_file and split.timed_file.lower().endswith(".stm") and file.suffix.lower() == ".ctm":
        segments = read_turns(Path(split.timed_file))
        turns = {name: with_speakers(words, segments.get(name, [])) for name, words in turns.items()}
    return References(path, Folder(file.parent, [file]).revision([]), turns=turns)


def _open_same_part(path: str, split: Split, streaming: bool) -> Split:
    """The references' name and split that match the audio's, where they have names and splits."""
    local = Path(locate(path))
    has_names = not local.exists() or (local.is_dir() and read_card(local))
    same = DatasetConfig(path, name=split.name if has_names else None, split=split.split or None)
    try:
        return open_split(same, streaming)
    except UserError:
        if has_names or not same.split:
            raise
        whole = open_split(DatasetConfig(path), streaming)
        if whole.split:
            raise
        return whole
