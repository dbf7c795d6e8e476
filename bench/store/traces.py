"""Traces: what each clip would give under any pair of thresholds."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from bench.errors import UserError
from bench.records import Row
from bench.store.files import DAMAGED, from_known_keys, read_record, without_defaults, write_atomically

FORMAT = 1


@dataclass
class TracedClip:
    """A row, or a piece of one that was cut."""

    row: int
    start: int  # in samples
    stop: int
    window: int  # clips of one window were decoded together
    draft: str
    entropy: float
    tokens: int  # in the draft; 0 if it cannot be verified
    # Each token that is less likely than all before it, with its place. The end token's place is `tokens`.
    lows: list[tuple[int, float]]
    draft_errors: int = 0
    # By the number of draft tokens kept: the text, its errors and the search's steps. 0 is plain AR.
    searches: dict[int, tuple[str, int, int]] = field(default_factory=dict)


@dataclass
class Trace:
    """One pass that drafted, verified and searched every clip of a data set, scored against its references."""

    rows: list[Row]  # with AR's text and counts
    clips: list[TracedClip]
    stage_s: dict[str, float]
    batch_size: int
    lone_verify_s: float  # of one short clip alone: nearly all overhead
    lone_step_s: float
    decode: str | None = None  # the folder under decodes/ that it was derived from
    contended: bool = False  # other work kept the pass waiting for the CPU


def write_trace(path: Path, trace: Trace) -> None:
    """Store a trace."""
    rows = [without_defaults(row) for row in trace.rows]
    clips = [vars(clip) | {"searches": list(clip.searches.items())} for clip in trace.clips]
    write_atomically(path, json.dumps({"format": FORMAT} | vars(trace) | {"rows": rows, "clips": clips}))


def read_trace(path: Path) -> Trace:
    """A stored trace. Unknown keys are ignored; a damaged file raises `UserError`."""
    try:
        stored = read_record(path, FORMAT)
        rows = [from_known_keys(Row, row) for row in stored["rows"]]
        clips = [from_known_keys(TracedClip, clip, searches=dict(clip["searches"])) for clip in stored["clips"]]
        return from_known_keys(Trace, stored, rows=rows, clips=clips)
    except DAMAGED as error:
        raise UserError(f"{path} is not a trace: {error}") from error
