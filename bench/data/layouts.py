"""Telling what a path holds, and opening it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data.hub import open_hub_style, open_saved, read_card
from bench.data.kaldi import KALDI_FILES, kaldi_records, librispeech_records
from bench.data.labels import LABEL_SUFFIXES
from bench.data.listing import audio_files, is_audio, walk
from bench.data.pairs import open_pairs
from bench.data.record import Record
from bench.data.repository import AUDIO_FOLDERS, Folder
from bench.data.shards import ParquetTable
from bench.data.splits import Split, choose, choose_rows, is_split_name, own_split
from bench.data.tables import TABLE_SUFFIXES, SomeRows, TextTable, read_records
from bench.data.turns import TIMED_SUFFIXES, read_turns
from bench.errors import UserError
from bench.paths import locate

FILE_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".parquet", *TIMED_SUFFIXES)
METADATA = tuple(f"metadata{suffix}" for suffix in (*TABLE_SUFFIXES, ".parquet"))
HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


def own_name(path: str) -> str:
    """The Hub id, or the name of the folder or file without what leads to it."""
    local = Path(locate(path))
    if not local.exists():
        return path
    local = local.resolve() if local.name in ("", "..") else local.absolute()
    if local.is_dir():
        return local.name
    return local.parent.name if local.stem == "metadata" else local.stem


def open_split(config: DatasetConfig, streaming: bool) -> Split:
    """The rows that the config's path, name and split select."""
    try:
        return _open_split(config, streaming)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or config.path}: {error.strerror or error}") from None


def _open_split(config: DatasetConfig, streaming: bool) -> Split:
    if config.path in ("", "???"):
        raise UserError("Set dataset.path to a Hub id, a folder or a file")
    if "://" in config.path:  # not repeated, since an address can hold a password
        raise UserError("dataset.path is an address; give a Hub id such as org/name, a folder or a file")
    path = Path(locate(config.path))
    name = config.name or None
    # The leaderboard labels a set that has no names with its repository's name.
    if name == own_name(config.path).rpartition("/")[2].lower().replace("-", "_") and name.endswith("_chunked"):
        name = None
    if not path.exists():
        if path.suffix.lower() in FILE_SUFFIXES or not HUB_ID.fullmatch(config.path):
            raise UserError(f"{config.path}: no such file or folder")
        return open_hub_style(config.path, name, config.split, config.revision, streaming)
    if path.is_dir() and read_card(path):
        return open_hub_style(str(path), name, config.split, streaming=streaming)
    if name:
        raise UserError(f"{config.path} has no names; leave dataset.name out")
    if (path / "state.json").is_file() or (path / "dataset_dict.json").is_file():
        return open_saved(path, config.split)
    if path.is_dir():
        return replace(_open_folder(path, config, streaming), folder=path)
    return _with_split(_open_part(path.parent if path.name == "wav.scp" else path), config.split)


def _open_folder(folder: Path, config: DatasetConfig, streaming: bool) -> Split:
    if whole := _whole_layout(folder):
        return _with_split(_open_part(whole), config.split)
    children = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    tables = _tables(children, config)
    if parts := {child.name: whole for child in children if child.is_dir() and (whole := _whole_layout(child))}:
        split = choose("split", config.split, parts, config.path)
        if tables and not config.split and not is_split_name(split):
            raise UserError(f"{folder} holds both {parts[split]} and {tables[0]}; set dataset.path to one of them")
        others = tuple(folder / name for name in parts if name != split)
        return replace(_named(_open_part(parts[split]), split), other_folders=others)
    if shards := [*folder.glob("*.parquet"), *folder.glob("*/*.parquet")]:
        if shards == [folder / shards[0].name] and not re.search(r"-of-\d|train|dev|val|test", shards[0].stem):
            return _with_split(_open_part(shards[0]), config.split)  # which `datasets` would call "train"
        return open_hub_style(str(folder), None, config.split, streaming=streaming)
    if any(folder.glob("*/*.trans.txt")):  # one LibriSpeech speaker
        return _with_split(_open_part(folder), config.split)
    if not tables and config.references and any(map(is_audio, walk(folder))):
        return open_pairs(folder, config)
    if tables := tables or [child for child in children if child.suffix.lower() in TIMED_SUFFIXES]:
        return _open_tables(folder, tables, config)
    if any(folder.glob("LibriSpeech/*/*/*/*.trans.txt")):  # where its archive was unpacked
        return _open_folder(folder / "LibriSpeech", config, streaming)
    names = {Path(file).name for file in walk(folder)}
    if names.isdisjoint(METADATA) and any(is_audio(name) or name.endswith(LABEL_SUFFIXES) for name in names):
        with_archives = any(name.endswith((".tar", ".arrow", ".zip", ".parquet")) for name in names)
        if any(map(is_audio, names)) or not with_archives:
            return open_pairs(folder, config)
    return open_hub_style(str(folder), None, config.split, streaming=streaming)


def _whole_layout(folder: Path) -> Path | None:
    """What to read if the folder is one Kaldi directory, audio folder or LibriSpeech subset."""
    if (folder / "wav.scp").is_file():
        return folder
    if table := next((folder / name for name in METADATA if (folder / name).is_file()), None):
        return table
    return folder if any(folder.glob("*.trans.txt")) or any(folder.glob("*/*/*.trans.txt")) else None


def _tables(files: list[Path], config: DatasetConfig) -> list[Path]:
    """The tables among a folder's files, less the references and what `draftbench transcribe` wrote."""
    references = Path(locate(config.references)).resolve() if config.references else None
    recordings = {file.stem for file in files if is_audio(file.name)}
    return [
        file
        for file in files
        if file.suffix.lower() in TABLE_SUFFIXES
        and file.resolve() != references
        and not (file.stem in recordings and _is_transcript(file))
    ]


def _is_transcript(file: Path) -> bool:
    with suppress(UserError):
        return any({"route", "truncated"} <= record.cells.keys() for record in read_records(file))
    return False


def _open_tables(folder: Path, tables: list[Path], config: DatasetConfig) -> Split:
    """Each of several tables is a split."""
    by_name = {table.stem: table for table in tables}
    if len(by_name) < len(tables):
        raise UserError(f"{folder} has several tables; set dataset.path to one of: {', '.join(map(str, tables))}")
    if len(tables) == 1 and tables[0].stem not in ("train", "dev", "validation"):
        return _with_split(_open_part(tables[0]), config.split)
    split = choose("split", config.split, by_name, config.path)
    return _named(_open_part(by_name[split]), split)


def _open_part(path: Path) -> Split:
    """All rows of one table, Kaldi directory or LibriSpeech tree."""
    suffix = path.suffix.lower()
    folder = Folder(path.parent, [path])
    if (path / "wav.scp").is_file():
        files = [path / name for name in KALDI_FILES if (path / name).is_file()]
        folder = Folder(path, files, bases=path.resolve().parents[:3])  # its paths start at the recipe's folder
        return Split(TextTable(kaldi_records(path)), folder, source=path, exact_times=True)
    if path.is_dir():
        files = sorted(Path(file) for file in walk(path) if file.endswith(".trans.txt"))
        records = (record for file in files for record in librispeech_records(path, file))
        return Split(TextTable(records), Folder(path, files, exact=True), source=path)
    if suffix in TIMED_SUFFIXES:
        return Split(TextTable(_recording_records(path)), folder, source=path, timed_file=str(path))
    if suffix == ".parquet":
        return Split(ParquetTable(folder, [str(path)]), folder, source=path, hub_style=True)
    if suffix in FILE_SUFFIXES:
        return Split(TextTable(read_records(path)), folder, source=path)
    raise UserError(f"{path} is not a data set; the kinds of file are {', '.join(FILE_SUFFIXES)}")


def _marks(part: Split) -> list[str | None]:
    table = part.table
    return [record.label("split") for record in table.records(["split"])] if "split" in table.columns else []


def _named(part: Split, name: str) -> Split:
    """A part that its file's or folder's name selected. If its rows are marked with several splits, one of those."""
    marked = {mark.casefold() for mark in _marks(part) if mark}
    if len(marked) < 2:
        return replace(part, split=name)
    return _with_split(part, name if name.casefold() in marked else None)


def _with_split(part: Split, wanted: str | None) -> Split:
    """The rows that the table's `split` column selects. Without one, only the table's own name is a split."""
    assert part.source
    table = part.table
    marks = _marks(part)
    if not any(marks):
        return replace(part, split=own_split(part.source, wanted))
    split, inside = choose_rows(marks, wanted, str(part.source))
    outside = [not is_inside for is_inside in inside]
    return replace(part, split=split, table=SomeRows(table, inside), others=SomeRows(table, outside))


def _recording_records(path: Path) -> Iterator[Record]:
    """A row for each recording that an STM or CTM file names. The nearest folder that has its audio wins."""
    found: dict[str, list[Path]] = {}
    for name in reversed((*AUDIO_FOLDERS, "sph", "../sph", "../wav", "../audio")):
        by_start = defaultdict(list)
        by_name = {}
        for file in audio_files(path.parent / name, deep=False):
            by_start[file.name.partition(".")[0]].append(file)
            by_name[file.stem] = by_name[file.name] = [file]
        found |= by_start | by_name
    for name, turns in read_turns(path).items():
        files = found.get(name, [])
        record = Record(str(path), turns[0].line, {"id": name, "audio": str(files[0].absolute()) if files else name})
        if len(files) > 1:
            raise record.error(f"{name!r} could be {files[0]} or {files[1]}; name the one that is meant")
        yield record
