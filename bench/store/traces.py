"""Traces: what each clip would give under any pair of thresholds."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.errors import UserError
from bench.evidence import Frames, Tokens, packed_evidence, unpacked_evidence
from bench.records import Row
from bench.store.files import DAMAGED, from_known_keys, read_record, without_defaults, write_atomically

FORMAT = 2


@dataclass
class TracedClip:
    """A row, or a piece of one that was cut."""

    row: int
    start: int  # in samples
    stop: int
    window: int  # clips of one window were decoded together
    draft: str
    entropy: float
    tokens: Tokens | None  # the draft's, and then the end token; None if it cannot be verified
    draft_errors: int = 0
    # By the number of draft tokens kept: the text, its errors and the search's steps. 0 is plain AR.
    searches: dict[int, tuple[str, int, int]] = field(default_factory=dict)
    frames: Frames | None = None  # if the drafter gives them
    encoded_s: float | None = None  # the audio that the main model works on, padding included

    @property
    def draft_tokens(self) -> int:
        """How many were verified, without the end token."""
        return len(self.tokens.probability) - 1 if self.tokens else 0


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
    # Format 1 lacks these, and of the evidence it has only what the default rules read.
    config: dict[str, Any] | None = None
    signature: dict[str, Any] | None = None


def write_trace(path: Path, trace: Trace) -> None:
    """Store a trace."""
    rows = [without_defaults(row) for row in trace.rows]
    clips = [vars(clip) | packed_evidence(clip) | {"searches": list(clip.searches.items())} for clip in trace.clips]
    write_atomically(path, json.dumps({"format": FORMAT} | vars(trace) | {"rows": rows, "clips": clips}))


def read_trace(path: Path) -> Trace:
    """A stored trace. Unknown keys are ignored; a damaged file raises `UserError`."""
    try:
        stored = read_record(path, FORMAT)
        rows = [from_known_keys(Row, row) for row in stored["rows"]]
        clips = list(map(_clip, stored["clips"]))
        return from_known_keys(Trace, stored, rows=rows, clips=clips)
    except DAMAGED as error:
        raise UserError(f"{path} is not a trace: {error}") from error


def _clip(stored: dict[str, Any]) -> TracedClip:
    evidence = {"tokens": _from_lows(stored)} if "lows" in stored else unpacked_evidence(stored)
    return from_known_keys(TracedClip, stored, searches=dict(stored["searches"]), **evidence)


def _from_lows(stored: dict[str, Any]) -> Tokens | None:
    """Format 1 has each token that is less likely than all before it. The lowest so far decides as the token would."""
    if not stored["tokens"]:
        return None
    places, lows = zip(*stored["lows"], strict=True)
    return Tokens.of_probabilities(np.repeat(lows, np.diff([*places, stored["tokens"] + 1])))
