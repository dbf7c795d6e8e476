"""Transcripts and times as they were measured, apart from any reference or score: decodes/NAME/ID/.

NAME stands for all that can change a transcript or a time. Each ID under it is one measurement of some rows.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.digest import digest
from bench.evidence import packed_evidence, unpacked_evidence
from bench.records import Transcript
from bench.store.files import DAMAGED, from_known_keys, now, read_record, without_defaults, write_atomically

FORMAT = 1
DECODES = "decodes"
PARTS = ".parts"
RECORD = "measurement.json"


@dataclass(slots=True)
class DecodedClip:
    """What a system made of one row's audio."""

    key: str  # names the waveform
    samples: int
    pieces: list[tuple[int, int, Transcript]]  # with the first sample and the one past the last
    failure: str | None = None  # why the audio could not be read, or the system had no answer
    unanswered: bool = False  # the failure is the system's
    arrival_s: float | None = None  # as planned, in a server run
    latency_s: list[float] | None = None  # in each repeat; None in an offline run, or if the clip was never sent


@dataclass
class Window:
    """Clips that were decoded together, and what that took."""

    clips: list[DecodedClip]
    repeats: list[dict[str, float]]  # each repeat's seconds by stage
    untimed_s: dict[str, float] = field(default_factory=dict)
    batch_size: int = 0
    peak_memory_bytes: int = 0
    shrunk: bool = False  # memory ran out, and the batch was halved
    waited_s: float = 0.0  # for a core, in all repeats
    worker: int = 0
    parameters: int = 0  # of the model
    notes: list[str] = field(default_factory=list)  # the loaded models' own

    @property
    def samples(self) -> int:
        """The length of all its audio."""
        return sum(clip.samples for clip in self.clips)


@dataclass
class Measurement:
    """One pass of a system over some rows. Folders of progress are named relative to `results`."""

    results: Path
    name: str  # NAME/ID
    created: str
    keys: list[str]  # of the rows that it was begun for
    begun_in: str  # the folder of progress of the job that began it
    open_in: str | None  # that of the job that is adding windows, or was interrupted at it

    @classmethod
    def begin(cls, results: Path, decode_name: str, keys: list[str], progress: Path) -> "Measurement":
        """Store a new measurement, with no windows yet."""
        place = progress.relative_to(results).as_posix()
        name = f"{decode_name}/{uuid.uuid4().hex[:8]}"
        measurement = cls(results=results, name=name, created=now(), keys=keys, begun_in=place, open_in=place)
        measurement._write()
        return measurement

    @classmethod
    def read(cls, results: Path, name: str) -> "Measurement":
        """The stored measurement NAME/ID."""
        stored = read_record(results / DECODES / name / RECORD, FORMAT)
        return from_known_keys(cls, stored, results=results, name=name)

    @property
    def folder(self) -> Path:
        """Where it is stored."""
        return self.results / DECODES / self.name

    def is_unfinished_work_of(self, progress: Path) -> bool:
        """Whether the job with this folder of progress began it and was interrupted."""
        return self.begun_in == self.open_in == progress.relative_to(self.results).as_posix()

    def open(self, progress: Path) -> None:
        """Have new windows go to `progress`. Those that another job left unfinished are kept."""
        place = progress.relative_to(self.results).as_posix()
        if self.open_in != place:
            self._gather()
            self.open_in = place
            self._write()

    def add(self, window: Window) -> None:
        """Store a window of an open measurement."""
        clips = [_stored_clip(clip) for clip in window.clips]
        path = self.results / str(self.open_in) / f"{self.folder.name}-{uuid.uuid4().hex[:12]}.json"
        write_checked(path, vars(window) | {"clips": clips})

    def close(self) -> None:
        """Move the new windows to the measurement's own folder."""
        self._gather()
        self.open_in = None
        self._write()

    def clear(self) -> None:
        """Forget all windows."""
        for path in self._window_files():
            path.unlink()

    def windows(self) -> list[Window]:
        """All whole windows, in no particular order. A damaged one is as good as absent."""
        found = filter(None, map(read_checked, self._window_files()))
        return [from_known_keys(Window, stored, clips=list(map(_clip, stored["clips"]))) for stored in found]

    def _window_files(self) -> list[Path]:
        return sorted([*self.folder.glob(self._pattern), *self._open_files()])

    def _open_files(self) -> list[Path]:
        return list((self.results / self.open_in).glob(self._pattern)) if self.open_in else []

    @property
    def _pattern(self) -> str:
        return f"{self.folder.name}-*.json"

    def _gather(self) -> None:
        for path in self._open_files():
            path.replace(self.folder / path.name)
        if self.open_in:
            progress = self.results / self.open_in
            with suppress(OSError):  # only if they are empty
                progress.rmdir()
                progress.parent.rmdir()

    def _write(self) -> None:
        stored = {key: value for key, value in vars(self).items() if key not in ("results", "name")}
        write_atomically(self.folder / RECORD, json.dumps({"format": FORMAT} | stored))


def measurements(results: Path, decode_name: str) -> list[Measurement]:
    """All readable measurements under one name."""
    found = []
    for path in (results / DECODES / decode_name).glob(f"*/{RECORD}"):
        with suppress(*DAMAGED):
            found.append(Measurement.read(results, f"{decode_name}/{path.parent.name}"))
    return found


def write_checked(path: Path, content: dict[str, Any]) -> None:
    """Write JSON with a checksum, for `read_checked`."""
    write_atomically(path, json.dumps({"checksum": digest(content), "content": content}))


def read_checked(path: Path) -> dict[str, Any] | None:
    """What `write_checked` wrote, or None if the file is absent or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        return stored["content"] if digest(stored["content"]) == stored["checksum"] else None
    except (FileNotFoundError, *DAMAGED):
        return None


def added_seconds(seconds: Iterable[dict[str, float]]) -> dict[str, float]:
    """The sum for each key."""
    total: dict[str, float] = defaultdict(float)
    for some in seconds:
        for key, value in some.items():
            total[key] += value
    return dict(total)


def _stored_clip(clip: DecodedClip) -> dict[str, Any]:
    pieces = [
        (start, stop, without_defaults(transcript) | packed_evidence(transcript))
        for start, stop, transcript in clip.pieces
    ]
    return without_defaults(clip) | {"pieces": pieces}


def _clip(stored: dict[str, Any]) -> DecodedClip:
    pieces = [
        (start, stop, from_known_keys(Transcript, found, **unpacked_evidence(found)))
        for start, stop, found in stored["pieces"]
    ]
    return from_known_keys(DecodedClip, stored, pieces=pieces)
