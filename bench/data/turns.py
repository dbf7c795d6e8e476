"""References with times: STM segments, CTM words or a table of turns, and the rows cut from them."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.data import columns
from bench.data.channels import channel_label
from bench.data.columns import first_present
from bench.data.record import Record
from bench.data.tables import Table, read_lines
from bench.data.times import TimeColumns
from bench.records import Word

TIMED_SUFFIXES = (".stm", ".ctm")
MARGIN_S = 2.0  # of audio kept before the first turn and after the last; the rest has no reference
ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of one speaker's words, or a single word, timed from the start of its recording."""

    text: str
    speaker: str | None
    start_s: float
    end_s: float
    line: str
    channel: str = ""
    is_word: bool = False  # the times are a word's own

    @property
    def middle_s(self) -> float:
        """The time that decides which row the turn belongs to."""
        return (self.start_s + self.end_s) / 2

    @property
    def ignored(self) -> bool:
        """Whether NIST's mark puts this stretch out of bounds."""
        return self.text.lower() == "ignore_time_segment_in_scoring"


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a recording that is decoded as one row."""

    start_s: float
    end_s: float
    words: tuple[Word, ...]  # timed from `start_s`
    turns: tuple[Turn, ...]


class Timeline:
    """A recording's turns, from which those of a stretch are found without a pass over all."""

    def __init__(self, turns: list[Turn]) -> None:
        self._turns = turns
        self._order = sorted(range(len(turns)), key=lambda number: turns[number].middle_s)
        self._middles_s = [turns[number].middle_s for number in self._order]

    def between(self, start_s: float, end_s: float | None) -> list[Turn]:
        """The turns whose middle lies in this stretch, in their first order."""
        first = bisect_left(self._middles_s, start_s)
        last = len(self._turns) if end_s is None else bisect_left(self._middles_s, end_s)
        return [self._turns[number] for number in sorted(self._order[first:last])]


def read_turns(path: Path) -> dict[str, list[Turn]]:
    """The turns of each recording in an STM or CTM file."""
    parse = _stm_turn if path.suffix.lower() == ".stm" else _ctm_turn
    recordings = defaultdict(list)
    for number, line in read_lines(path):
        if (fields := line.split()) and not fields[0].startswith(";;"):
            recordings[fields[0]].append(parse(Record(str(path), f"line {number}", {}), fields))
    for turns in recordings.values():
        if len({turn.channel for turn in turns}) > 1:  # as on a telephone call, each side is a speaker
            turns[:] = [replace(turn, speaker=turn.speaker or turn.channel) for turn in turns]
    return dict(recordings)


def _stm_turn(record: Record, fields: list[str]) -> Turn:
    if len(fields) < 5:
        raise record.error("expected a recording, a channel, a speaker, a start, an end and the text")
    record.cells = {"start": fields[3], "end": fields[4]}
    start_s, end_s = record.span("start", "end")
    labelled = len(fields) > 5 and fields[5].startswith("<") and fields[5].endswith(">")
    text = ALTERNATIVES.sub(r"\1", " ".join(fields[6:] if labelled else fields[5:]))
    text = " ".join(word for word in text.split() if word != "@")  # the empty alternative
    return Turn(text, fields[2], start_s, end_s or start_s, record.line, channel=fields[1])


def _ctm_turn(record: Record, fields: list[str]) -> Turn:
    if len(fields) < 5:
        raise record.error("expected a recording, a channel, a start, a duration and a word")
    record.cells = {"start": fields[2], "duration": fields[3]}
    start_s = record.seconds("start") or 0
    duration_s = record.seconds("duration") or 0
    speaker = fields[7] if len(fields) > 7 and fields[7].lower() not in ("na", "<na>", "null") else None
    return Turn(fields[4], speaker, start_s, start_s + duration_s, record.line, channel=fields[1], is_word=True)


def table_turns(
    table: Table, recording: str, text: str, times: TimeColumns, channel: str | None
) -> dict[str, list[Turn]]:
    """The turns of each recording, from a table with a turn in each row. The other arguments name its columns."""
    speaker = first_present(columns.SPEAKER, table.columns)
    reader = times.reader()
    recordings = defaultdict(list)
    for record in table.records([recording, text, *times.names, *filter(None, (speaker, channel))]):
        start_s, end_s = reader.span(record, rate=None)
        label = channel_label(record, channel) or ""
        turn = Turn(record.text(text), record.label(speaker), start_s, end_s or start_s, record.line, channel=label)
        recordings[record.text(recording)].append(turn)
    return dict(recordings)


def with_speakers(words: list[Turn], segments: list[Turn]) -> list[Turn]:
    """CTM words, each with the speaker of the STM segment that it lies in, and the segments to ignore."""
    waiting = sorted((s for s in segments if not s.ignored), key=lambda segment: -segment.start_s)
    running: list[Turn] = []
    named = []
    for word in sorted(words, key=lambda word: word.middle_s):
        while waiting and waiting[-1].start_s <= word.middle_s:
            running.append(waiting.pop())
        running = [segment for segment in running if segment.end_s >= word.middle_s] or running[-1:]
        # Where speakers overlap, the channel and then the text tell whose word it is.
        best = max(
            running or waiting[-1:] or [word],
            key=lambda s: (s.channel == word.channel, word.text.lower() in s.text.lower().split()),
        )
        named.append(replace(word, speaker=best.speaker))
    return named + [segment for segment in segments if segment.ignored]


def cut_pieces(turns: list[Turn], piece_s: float | None, start_s: float, end_s: float | None) -> Iterator[Piece]:
    """The range of a recording that has these turns, less its ignored segments, cut where nobody speaks.

    A piece runs past `piece_s` only into the pause that ends it, or if it has no such place.
    """
    end_s = math.inf if end_s is None else end_s
    turns = sorted(turns, key=lambda turn: turn.start_s)
    runs: list[list[Turn]] = []  # of turns that overlap, and so cannot be parted
    ends: list[float] = []
    for turn in turns:
        if runs and turn.start_s < ends[-1] - 1e-6:
            runs[-1].append(turn)
            ends[-1] = max(ends[-1], turn.end_s)
        else:
            runs.append([turn])
            ends.append(turn.end_s)
    held: list[Turn] = []
    first_s = last_s = start_s
    for run, run_end_s in zip(runs, ends, strict=True):
        spoken = [turn for turn in run if not turn.ignored]
        run_start_s = run[0].start_s
        if held and (not spoken or run_end_s - first_s > (piece_s or math.inf)):
            cut_s = (last_s + run_start_s) / 2 if spoken else run_start_s
            yield _piece(held, first_s, min(cut_s, last_s + MARGIN_S))
            held = []
            first_s = cut_s
        if not spoken:
            first_s = run_end_s
        elif not held:
            first_s = max(first_s, run_start_s - MARGIN_S)
        held += spoken
        last_s = run_end_s
    if held:
        yield _piece(held, first_s, min(end_s, last_s + MARGIN_S))


def _piece(turns: list[Turn], start_s: float, end_s: float) -> Piece:
    words = (
        Word(word, turn.speaker, max(0, round(turn.start_s - start_s, 6)), round(turn.end_s - start_s, 6))
        if turn.is_word
        else Word(word, turn.speaker)
        for turn in turns
        for word in turn.text.split()
    )
    return Piece(start_s, end_s, tuple(words), tuple(turns))
