"""Traces: what each clip would give under any pair of thresholds."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from bench.errors import UserError
from bench.records import Row
from bench.store.files import read_record, write_atomically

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
    rows: list[Row]  # with AR's text and counts
    clips: list[TracedClip]
    stage_s: dict[str, float]
    batch_size: int
    lone_verify_s: float  # of one short clip alone: nearly all overhead
    lone_step_s: float


def write_trace(path: Path, trace: Trace) -> None:
    rows = [{key: value for key in Row.__slots__ if (value := getattr(row, key)) is not None} for row in trace.rows]
    clips = [vars(clip) | {"searches": list(clip.searches.items())} for clip in trace.clips]
    write_atomically(path, json.dumps({"format": FORMAT} | vars(trace) | {"rows": rows, "clips": clips}))


def read_trace(path: Path) -> Trace:
    try:
        stored = read_record(path, FORMAT)
        del stored["format"]
        clips = [TracedClip(**clip | {"searches": dict(clip["searches"])}) for clip in stored["clips"]]
        return Trace(**stored | {"rows": [Row(**row) for row in stored["rows"]], "clips": clips})
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{path} is not a trace ({error}): delete it, and it is made again") from error
