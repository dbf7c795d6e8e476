"""Telling what a path holds, and reading the layouts that are not the Hub's."""

import re
from collections.abc import Iterator
from pathlib import Path

from bench.config.dataset import DatasetConfig
from bench.data.audio import audio_files
from bench.data.columns import Record, choose
from bench.data.hub import Split, open_hub_style, open_saved, read_card
from bench.data.repository import AUDIO_FOLDERS, Folder
from bench.data.shards import ParquetTable
from bench.data.tables import TABLE_SUFFIXES, TextTable, read_lines, read_records
from bench.data.turns import TIMED_SUFFIXES, read_turns
from bench.errors import UserError
from bench.paths import locate

FILE_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".parquet", *TIMED_SUFFIXES)
SPLIT_NAMES = {"train", "dev", "validation", "test"}
HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


def own_name(path: str) -> str:
    """The Hub id, or the name of the folder or file without what leads to it."""
    local = Path(locate(path))
    if not local.exists():
        return path
    local = local.absolute() if local.name not in ("", "..") else local.resolve()
    return local.name if local.is_dir() else local.parent.name if local.stem == "metadata" else local.stem


def open_split(config: DatasetConfig, streaming: bool) -> Split:
    if config.path in ("", "???"):
        raise UserError("Set dataset.path to a Hub id, a folder or a file")
    if "://" in config.path:  # not repeated, since an address can hold a password
        raise UserError("dataset.path is an address; give a Hub id such as org/name, a folder or a file")
    path, name = Path(locate(config.path)), config.name or None
    # The leaderboard labels a set that has no names with its repository's name.
    if name == own_name(config.path).rpartition("/")[2].lower().replace("-", "_") and name.endswith("_chunked"):
        name = None
    if not path.exists():
        if path.suffix.lower() in FILE_SUFFIXES or not HUB_ID.fullmatch(config.path):
            raise UserError(f"{config.path}: no such file or folder")
        return open_hub_style(config.path, name, config.split, config.revision, streaming)
    if path.is_dir() and read_card(path):
        return open_hub_style(str(path), name, config.split, None, streaming)
    if name:
        raise UserError(f"{config.path} has no names; leave dataset.name out")
    if (path / "state.json").is_file() or (path / "dataset_dict.json").is_file():
        return open_saved(path, config.split)
    parts = _parts(path, bool(config.references))
    if not parts:
        return open_hub_style(str(path), None, config.split, None, streaming)
    if "" in parts:
        return _open_part(parts[""], "", config.split, bool(config.references))
    split = choose("split", config.split, parts, config.path)
    return _open_part(parts[split], split, None, bool(config.references))


def _parts(path: Path, has_references: bool) -> dict[str, Path]:
    """The file or folder behind each split, or behind "" if there are no splits. Empty for other layouts."""
    if not path.is_dir():
        return {"": path.parent if path.name == "wav.scp" else path}
    if whole := _whole(path):
        return {"": whole}
    children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    if parts := {child.name: whole for child in children if child.is_dir() and (whole := _whole(child))}:
        return parts
    if any(path.glob("*.parquet")) or any(path.glob("*/*.parquet")):
        return {}
    if any(path.glob("*/*.trans.txt")):  # one LibriSpeech speaker
        return {"": path}
    tables = [child for child in children if child.suffix.lower() in TABLE_SUFFIXES]
    if not tables and has_references and any(audio_files(path)):
        return {"": path}
    tables = tables or [child for child in children if child.suffix.lower() in TIMED_SUFFIXES]
    if not tables and not any(path.rglob("metadata.*")) and (audio := audio_files(path)):
        if any(path.glob("LibriSpeech/*/*/*/*.trans.txt")):  # where its archive was unpacked
            return _parts(path / "LibriSpeech", has_references)
        if not any(map(_text_beside, audio)):
            raise UserError(
                f"{path} has audio but no references; put each file's text in a .txt file of the same name, "
                "add a metadata.csv or set dataset.references"
            )
        tops = sorted({file.relative_to(path).parts[0] for file in audio})
        return {top: path / top for top in tops} if SPLIT_NAMES.issuperset(tops) else {"": path}
    if len({table.stem for table in tables}) < len(tables):
        raise UserError(f"{path} has several tables; set dataset.path to one of: {', '.join(map(str, tables))}")
    if len(tables) == 1 and tables[0].stem not in SPLIT_NAMES - {"test"}:
        return {"": tables[0]}
    return {table.stem: table for table in tables}


def _whole(folder: Path) -> Path | None:
    """What to read if the folder is one Kaldi directory, audio folder or LibriSpeech subset."""
    if (folder / "wav.scp").is_file():
        return folder
    tables = [folder / f"metadata{suffix}" for suffix in (*TABLE_SUFFIXES, ".parquet")]
    if table := next(filter(Path.is_file, tables), None):
        return table
    return folder if any(folder.glob("*.trans.txt")) or any(folder.glob("*/*/*.trans.txt")) else None


def _open_part(path: Path, split: str, wanted: str | None, has_references: bool) -> Split:
    """`wanted` is a split that only a column of the table can select."""
    suffix = path.suffix.lower()
    files, root, bases = [path], path.parent, []
    if (path / "wav.scp").is_file():
        files = [file for name in ("wav.scp", "text", "segments", "utt2spk") if (file := path / name).is_file()]
        records, root = list(_kaldi_records(path)), path
        bases = list(path.resolve().parents[:3])  # its paths start at the recipe's folder
    elif path.is_dir() and (transcripts := sorted(path.rglob("*.trans.txt"))):
        files, root = transcripts, path
        records = [record for file in files for record in _librispeech_records(file)]
    elif path.is_dir():
        audio, root = audio_files(path), path
        records = [Record(str(path), file.name, {"audio": str(file.relative_to(path))}) for file in audio]
        files = [] if has_references else list(map(_add_text, records, audio))
    elif suffix in TIMED_SUFFIXES:
        records = list(_recording_records(path))
    elif suffix == ".parquet":
        folder = Folder(root, files)
        if wanted:
            choose("split", wanted, ["test"], str(path))
        return Split("", split or wanted or "", ParquetTable(folder, [str(path)]), folder, True)
    elif suffix in FILE_SUFFIXES:
        records = list(read_records(path))
    else:
        raise UserError(f"{path} is not a data set; the kinds of file are {', '.join(FILE_SUFFIXES)}")
    if not records:
        raise UserError(f"{path} has no rows")
    if not split and (splits := dict.fromkeys(filter(None, (record.label("split") for record in records)))):
        split = choose("split", wanted, splits, str(path))
        records = [record for record in records if record.text("split").strip() == split]
    elif wanted:
        split = choose("split", wanted, dict.fromkeys(["test", path.stem]), str(path))
    timed_file = str(path) if suffix in TIMED_SUFFIXES else None
    return Split("", split, TextTable(records), Folder(root, files, bases), timed_file=timed_file)


def _text_beside(audio: Path) -> Path | None:
    names = (stem + suffix for stem in (audio.stem, audio.name) for suffix in (".txt", ".TXT", ".lab"))
    return next(filter(Path.is_file, map(audio.with_name, names)), None)


def _add_text(record: Record, audio: Path) -> Path:
    """Returns the file that the text came from."""
    if not (text := _text_beside(audio)):
        raise UserError(f"{audio} has no text: write it in {audio.stem}.txt, or take the file out")
    record.cells["text"] = " ".join(word for _, line in read_lines(text) for word in line.split())
    return text


def _keyed_lines(path: Path) -> Iterator[Record]:
    """Lines of an id and then its value, as Kaldi and LibriSpeech write them."""
    for number, line in read_lines(path):
        if fields := line.split(maxsplit=1):
            yield Record(str(path), f"line {number}", {"id": fields[0], "text": "".join(fields[1:]).strip()})


def _librispeech_records(transcripts: Path) -> Iterator[Record]:
    audio = {file.stem: file.name for file in audio_files(transcripts.parent)}
    for record in _keyed_lines(transcripts):
        name = record.cells["id"]
        record.cells |= {"audio": audio.get(name, f"{name}.flac"), "speaker": name.partition("-")[0]}
        yield record


def _kaldi_index(path: Path) -> dict[str, Record]:
    index: dict[str, Record] = {}
    for record in _keyed_lines(path) if path.is_file() else ():
        if index.setdefault(record.cells["id"], record).cells != record.cells:
            raise record.error(f"{record.cells['id']!r} was already given another value")
    return index


def _kaldi_records(folder: Path) -> Iterator[Record]:
    recordings, segments, speakers = (_kaldi_index(folder / n) for n in ("wav.scp", "segments", "utt2spk"))
    for entry in recordings.values():
        if entry.cells["text"].endswith("|") or entry.cells["text"].startswith("|"):
            raise entry.error("this is a command, and commands are never run; give the audio file's path")
        if re.search(r"\.ark:\d+$", entry.cells["text"]):
            raise entry.error("Kaldi archives are not read; give the audio file's path")
    for record in _keyed_lines(folder / "text"):
        name = recording = record.cells["id"]
        if segments:
            if name not in segments:
                raise record.error(f"{name!r} is not in segments")
            fields = segments[name].cells["text"].split()
            if len(fields) < 3:
                raise segments[name].error("expected an utterance, a recording, a start and an end")
            recording, start, end = fields[:3]
            times = {"start": start, "end": None if re.fullmatch(r"-1(\.0*)?", end) else end}  # -1: to the end
            start_s, end_s = Record(segments[name].file, segments[name].line, times).span("start", "end")
            record.cells |= {"offset": start_s, "duration": None if end_s is None else end_s - start_s}
        if recording not in recordings:
            raise segments.get(name, record).error(f"{recording!r} is not in wav.scp")
        record.cells["audio"] = recordings[recording].cells["text"]
        record.cells["speaker"] = speakers[name].cells["text"] if name in speakers else None
        yield record


def _recording_records(path: Path) -> Iterator[Record]:
    """A row for each recording that an STM or CTM file names."""
    folders = [path.parent / folder for folder in (*AUDIO_FOLDERS, "../sph", "../wav", "../audio")]
    files = [file.absolute() for folder in reversed(folders) for file in audio_files(folder, "*")]
    audio = {file.name.partition(".")[0]: str(file) for file in files} | {file.stem: str(file) for file in files}
    for name, turns in read_turns(path).items():
        yield Record(str(path), turns[0].line, {"id": name, "audio": audio.get(name, name)})
