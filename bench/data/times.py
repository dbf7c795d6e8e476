"""Which part of its file a row means: the headings and units of times, and whether they cut."""

import datetime
import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bench.config.dataset import DatasetConfig, TimeUnit
from bench.data import columns
from bench.data.audio import PADDING_S
from bench.data.columns import first_present, listed, require, shown
from bench.data.entries import Entry
from bench.data.record import Record
from bench.errors import UserError
from bench.records import SAMPLE_RATE

SLACK_S = 0.1  # rounding, and what a lossy encoder adds
OVERSHOOT_S = 1.0  # corpora let a last segment end this far after its recording
SHORT_S = 2.0  # a file up to this long holds no more than one utterance
PER_SECOND = {TimeUnit.s: 1, TimeUnit.ms: 1e3, TimeUnit.cs: 100, TimeUnit.us: 1e6, TimeUnit.min: 1 / 60}

# A heading is one of these words, with any of the fillers and at most one unit: `Segment Start (ms)`.
START = re.compile(r"(start|begin)(time)?|beg|beginning|onset|from|t(beg|begin|start|min|0)|xmin|stime")
END = re.compile(r"(end|stop)(time)?|finish|to|until|t(end|stop|max|1)|xmax|etime")
DURATION = re.compile(r"duration|t?dur|length|len")
OFFSET = re.compile("offset")
FILLER = re.compile(r"time|timestamp|timecode|ts|tc|t|at|in|pos|position|seg|segment|utt|utterance|audio|clip|turn|cue")
UNITS = {
    TimeUnit.s: re.compile(r"s|secs?|seconds?"),
    TimeUnit.ms: re.compile(r"ms|msecs?|millis|millisec(ond)?s?"),
    TimeUnit.cs: re.compile(r"cs|centisec(ond)?s?"),
    TimeUnit.us: re.compile(r"us|usecs?|micros|microsec(ond)?s?"),
    TimeUnit.min: re.compile(r"mins?|minutes?"),
    TimeUnit.samples: re.compile(r"samples?|samp"),
}
FRAMES = re.compile(r"frames?")  # samples in some libraries, and 10 ms in others
DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")


@dataclass(frozen=True)
class TimeColumns:
    """The columns that hold a table's times, and the unit that was set or found for those that state none."""

    start: str | None = None
    end: str | None = None
    duration: str | None = None
    is_offset: bool = False  # NeMo's `offset` and `duration`
    unit: TimeUnit | None = None

    @property
    def names(self) -> list[str]:
        """The columns to read."""
        return [name for name in (self.start, self.end, self.duration) if name]

    def unit_of(self, column: str | None) -> TimeUnit | None:
        """What the column's bare numbers count; None for frames, whose length nothing states."""
        words = _words(column or "")
        stated = next((unit for unit, pattern in UNITS.items() if any(map(pattern.fullmatch, words))), None)
        if stated or self.unit:
            return stated or self.unit
        return None if any(map(FRAMES.fullmatch, words)) else TimeUnit.s

    def reader(self) -> "SpanReader":
        """Something that reads these columns from each row."""
        return SpanReader(self)


class SpanReader:
    """Reads a row's start and end in seconds."""

    def __init__(self, times: TimeColumns) -> None:
        self._times = times
        self._units = {name: times.unit_of(name) for name in times.names}

    def _seconds(self, record: Record, column: str | None, rate: int | None) -> float | None:
        if column is None or record.cells.get(column) in (None, ""):
            return None
        unit = self._units[column]
        if unit is None:
            raise record.error(f"{column!r} counts frames; set dataset.time_unit to samples, or to cs for 10 ms")
        if unit != TimeUnit.samples:
            return record.seconds(column, PER_SECOND[unit])
        if rate is None:
            raise record.error(f"{column!r} counts samples, whose rate is not known here; give it in seconds")
        return record.seconds(column, rate)

    def span(self, record: Record, rate: int | None) -> tuple[float, float | None]:
        """With half of its times, a row would be scored against the wrong audio, so that is refused."""
        times = self._times
        start_s = self._seconds(record, times.start, rate)
        end_s = None
        order = (times.duration, times.end) if times.is_offset else (times.end, times.duration)
        for column in order:
            if end_s is None and (value := self._seconds(record, column, rate)) is not None:
                end_s = value if column == times.end else (start_s or 0.0) + value
        if start_s is None and end_s is not None and times.start in record.cells:
            raise record.error(f"{times.start!r} is empty; write 0 for the start of the file")
        blank = next((column for column in order if record.cells.get(column or "") == ""), None)
        if start_s is not None and end_s is None and blank:
            raise record.error(f"{blank!r} is empty")
        record.check_order(start_s or 0.0, end_s)
        return start_s or 0.0, end_s


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", heading)


def _headed(role: re.Pattern[str], present: Collection[str]) -> str | None:
    for heading in present:
        words = [word for word in _words(heading) if not FILLER.fullmatch(word) and not FRAMES.fullmatch(word)]
        words = [word for word in words if not any(unit.fullmatch(word) for unit in UNITS.values())]
        if len(words) == 2 and "offset" in words:  # as in `end_offset`
            words.remove("offset")
        if len(words) == 1 and role.fullmatch(words[0]):
            return heading
    return None


def find_time_columns(present: Collection[str], config: DatasetConfig, owner: str | None = None) -> TimeColumns:
    """The table's time columns. It must have those that the config gives only if its `owner` is named."""

    def given(role: str, name: str | None) -> str | None:
        if name and (owner or columns.column_key(name) in present):
            return require(role, name, (), present, owner or "")
        return None

    start = first_present(columns.START, present) or _headed(START, present)
    end = first_present(columns.END, present) or _headed(END, present)
    offset = "offset" if "offset" in present else _headed(OFFSET, present)
    if offset and start and "onset" in _words(start):
        end, offset = end or offset, None
    if chosen := given("start", config.start_column):
        start, offset = chosen, None
    duration = given("duration", config.duration_column)
    end = given("end", config.end_column) or (None if duration else end)
    duration = duration or first_present(("duration", *columns.DURATION), present)
    if not duration and (start or offset):
        duration = _headed(DURATION, present)
    return TimeColumns(offset or start, end, duration, is_offset=bool(offset), unit=config.time_unit)


def holding_times(times: TimeColumns, records: Sequence[Record]) -> TimeColumns:
    """Without a start and an end that hold something else: dates, lists of turns, or names under `from`."""
    value = next((cell for record in records if (cell := record.cells.get(times.start or "")) not in (None, "")), None)
    is_other = (value is None and not times.is_offset) or isinstance(value, list | dict | datetime.date)
    if isinstance(value, str):
        is_other = bool(DATE.match(value)) or (times.start == "from" and not re.fullmatch(r"[\d:.,]+s?", value))
    return replace(times, start=None, end=None) if is_other else times


def stated_length_s(record: Record, column: str | None) -> float | None:
    """A length that selects no audio is only a hint, so a bad one is no reason to stop."""
    with suppress(UserError):
        return record.seconds(column) or None
    return None


def place_rows(
    rows: Sequence[tuple[Entry, Record]], times: TimeColumns, cut: bool | None, local: bool, defer: bool
) -> None:
    """Gives each entry the part of its file that the times in its record select.

    Times either select part of a file or say where a ready-cut clip came from. Rows that share a file are parts.
    For the others the files' lengths tell: now if they are `local`, or else with `defer` when they are decoded.
    """
    if cut is False or not times.start:
        return
    starts = defaultdict(set)
    for entry, record in rows:
        starts[entry.source].add(str(record.cells.get(times.start)))
    shared = {source for source, found in starts.items() if source and len(found) > 1}
    if local and times.unit is None:
        times = replace(times, unit=_confirmed_unit(rows, times))
    reader = times.reader()
    alone = []
    for entry, record in rows:
        is_part = cut or entry.source in shared or (times.is_offset and not local)
        try:
            entry.start_s, entry.end_s = reader.span(record, _rate(entry) if local else None)
        except UserError:
            if local or is_part:
                raise
            continue  # clips on the Hub are ready cut unless their times show otherwise
        entry.duration_s = None if entry.end_s is None else entry.end_s - entry.start_s
        if is_part:
            continue
        if (entry.parent_id is not None and not times.is_offset) or not (local or defer):
            _take_whole(entry)
        elif local:
            alone.append(entry)
        else:
            entry.maybe_cut = True
    _find_ready_cut(alone)


def _rate(entry: Entry) -> int:
    return entry.info.rate if entry.info else SAMPLE_RATE  # a row with no readable audio fails at any rate


def _take_whole(entry: Entry) -> None:
    entry.start_s = 0.0
    entry.end_s = None


def _confirmed_unit(rows: Sequence[tuple[Entry, Record]], times: TimeColumns) -> TimeUnit | None:
    """The unit in which most spans equal their row's `duration` or their file's length, as in SpeechBrain."""
    measured = [(entry, record) for entry, record in rows if entry.info][:100]
    for unit in (TimeUnit.s, TimeUnit.ms, TimeUnit.samples):
        reader = replace(times, unit=unit).reader()
        matches = 0
        for entry, record in measured:
            assert entry.info
            start_s, end_s = reader.span(record, entry.info.rate)
            lengths_s = [entry.info.length_s]
            if times.end and not times.is_offset and start_s < entry.info.length_s:
                lengths_s.append(stated_length_s(record, times.duration) or math.inf)
            matches += end_s is not None and any(abs(end_s - start_s - length) <= SLACK_S for length in lengths_s)
        if matches > len(measured) / 2:
            return unit
    return None


def _find_ready_cut(entries: Sequence[Entry]) -> None:
    """A file that is as long as its span, and too short to hold it, is ready cut. So then are the others."""
    measured = [(entry, entry.end_s, entry.info.length_s) for entry in entries if entry.info and entry.end_s]
    spare_s = {id(entry): length_s - (end_s - entry.start_s) for entry, end_s, length_s in measured}
    ready = [
        entry
        for entry, end_s, length_s in measured
        if end_s > length_s + SLACK_S and -SLACK_S <= spare_s[id(entry)] <= PADDING_S
    ]
    if not ready:
        return
    for entry, _, length_s in measured:
        if spare_s[id(entry)] > PADDING_S and entry.start_s < length_s < math.inf:
            raise entry.record.error(
                f"its file lasts {length_s:.1f} s, far longer than its times span, but that of {ready[0].record.line} "
                "is already cut; set dataset.cut to true if times select part of each file, or to false if they do not"
            )
    for entry, _, _ in measured:
        _take_whole(entry)


def is_past_the_end(entry: Entry, start_s: float, end_s: float | None) -> bool:
    """Whether most of this span lies after the end of the entry's file."""
    if not entry.info:
        return False
    if end_s is None:
        return start_s > entry.info.length_s
    return end_s > entry.info.length_s + OVERSHOOT_S and (start_s + end_s) / 2 > entry.info.length_s


def fail_past_the_end(late: Sequence[tuple[Entry, float]], measured: int) -> None:
    """Fails each row whose time, in seconds, is after its file's end. If most are, the times are misread."""
    for entry, time_s in late:
        assert entry.info
        problem = f"it reaches {time_s:g} s, but its audio lasts {entry.info.length_s:.1f} s"
        if len(late) > measured / 2:
            raise entry.record.error(
                f"{problem}; if the times are not seconds, set dataset.time_unit to one of {', '.join(TimeUnit)}, "
                "and if the clips are already cut, set dataset.cut=false"
            )
        entry.fail(problem)


def refuse_shared_audio(entries: Sequence[Entry], present: Collection[str]) -> None:
    """Different references cannot all be the whole of one recording, or all run to its end."""
    first: dict[tuple[str, int | None], Entry] = {}
    for entry in entries:
        length_s = entry.info.length_s if entry.info else math.inf
        is_open = entry.end_s is None or (entry.start_s == 0 and entry.end_s >= length_s - SLACK_S)
        if not (entry.source and is_open and length_s > SHORT_S and entry.text.strip()) or entry.other_channel:
            continue
        other = first.setdefault((entry.source, entry.channel), entry)
        if other is not entry and _content(other) != _content(entry):
            raise entry.record.error(
                f"{shown(entry.audio or 'its audio')} is also the audio of {other.record.line or other.record.file}, "
                "which has other text, and no times or channel tell them apart; set dataset.start_column and "
                f"dataset.end_column or duration_column to some of: {listed(present)}; "
                "or set dataset.cut=false to score each row against the whole file"
            )


def _content(entry: Entry) -> tuple[list[str], int | None]:
    return re.findall(r"\w+", entry.text.casefold()), entry.chunk_index
