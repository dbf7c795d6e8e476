"""Layouts whose lines are an id and its value: Kaldi's and ESPnet's data directories, and LibriSpeech."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.data.listing import audio_files
from bench.data.record import Record
from bench.data.tables import read_lines

KALDI_FILES = ("wav.scp", "text", "segments", "utt2spk", "reco2file_and_channel")


def _keyed_lines(path: Path) -> Iterator[Record]:
    for number, line in read_lines(path):
        if fields := line.split(maxsplit=1):
            yield Record(str(path), f"line {number}", {"id": fields[0], "text": "".join(fields[1:]).strip()})


def _index(path: Path) -> dict[str, Record]:
    index: dict[str, Record] = {}
    for record in _keyed_lines(path) if path.is_file() else ():
        if index.setdefault(record.cells["id"], record).cells != record.cells:
            raise record.error(f"{record.cells['id']!r} was already given another value")
    return index


def librispeech_records(root: Path, transcripts: Path) -> Iterator[Record]:
    """A row for each line of a chapter's `.trans.txt`, with its audio's path from `root`."""
    audio = {file.stem: file.name for file in audio_files(transcripts.parent, deep=False)}
    chapter = transcripts.parent.relative_to(root)
    for record in _keyed_lines(transcripts):
        name = record.cells["id"]
        record.cells["audio"] = str(chapter / audio.get(name, f"{name}.flac"))
        record.cells["speaker"] = name.partition("-")[0]
        yield record


def kaldi_records(folder: Path) -> Iterator[Record]:
    """A row for each line of `text`, then one with no text for each segment or recording that it leaves out."""
    recordings = _index(folder / "wav.scp")
    segments = _index(folder / "segments")
    speakers = _index(folder / "utt2spk")
    channels = _channels(recordings, _index(folder / "reco2file_and_channel"))
    for record in recordings.values():
        if record.cells["text"].endswith("|") or record.cells["text"].startswith("|"):
            raise record.error("this is a command, and commands are never run; give the audio file's path")
        if re.search(r"\.ark:\d+$", record.cells["text"]):
            raise record.error("Kaldi archives are not read; give the audio file's path")

    records = list(_keyed_lines(folder / "text"))
    named = {record.cells["id"] for record in records}
    for name, record in (segments or recordings).items():
        if name not in named:
            records.append(Record(record.file, record.line, {"id": name, "text": ""}))
    for record in records:
        name = record.cells["id"]
        recording = None if segments else name
        if name in segments:
            recording, cells = _segment(segments[name])
            record.cells |= cells
        if recording in channels:
            record.cells.setdefault("channel", channels[recording])
        if recording in recordings:
            record.cells["audio"] = recordings[recording].cells["text"]
        else:
            record.cells["audio"] = None
            record.missing = f"{recording!r} is not in wav.scp" if recording else f"{name!r} is not in segments"
        record.cells["speaker"] = speakers[name].cells["text"] if name in speakers else None
        yield record


def _segment(line: Record) -> tuple[str, dict[str, object]]:
    """The recording that a line of `segments` names, and the cells that select its part."""
    fields = line.cells["text"].split()
    if len(fields) < 3:
        raise line.error("expected an utterance, a recording, a start and an end")
    to_the_end = re.fullmatch(r"-1(\.0*)?", fields[2])
    times = Record(line.file, line.line, {"start": fields[1], "end": None if to_the_end else fields[2]})
    start_s, end_s = times.span("start", "end")
    cells: dict[str, object] = {"start": start_s, "end": end_s}
    if len(fields) > 3:  # Kaldi counts this one from 0, and a letter leaves no doubt about that
        cells["channel"] = chr(ord("A") + int(fields[3])) if re.fullmatch("[0-7]", fields[3]) else fields[3]
    return fields[0], cells


def _channels(recordings: dict[str, Record], stated: dict[str, Record]) -> dict[str, str]:
    """Each recording's channel. Recordings that share a file are its channels, even if nothing says which."""
    uses = Counter(record.cells["text"] for record in recordings.values())
    channels = {name: f"recording {name}" for name, record in recordings.items() if uses[record.cells["text"]] > 1}
    for name, line in stated.items():
        fields = line.cells["text"].split()
        if len(fields) != 2:
            raise line.error("expected a recording, a file and a channel")
        channels[name] = fields[1]
    return channels
