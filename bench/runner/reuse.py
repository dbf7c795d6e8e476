"""Which stored measurement serves a job's rows, and what their time is if it was made for slightly other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.store.decodes import DecodedClip, Measurement, Window, added_seconds, measurements

# Speed depends on how many rows there are to batch, so a measurement serves only rows that are mostly its own.
LEAST_SHARED = 0.5
LEAST_FILLED = 0.5  # of the batch; a later window with fewer rows has timed little but overhead


@dataclass
class Decoded:
    """The transcripts and times of exactly a job's rows."""

    measurement: Measurement
    clips: list[DecodedClip]  # in the rows' order
    windows: list[Window]  # each with only these clips, and the time that falls to them
    left_out: int  # rows that shared a window with them, whose share of its time was taken off
    untimed: int  # later rows that were too few to time, and are charged at the others' speed
    reused: int = 0  # rows that were stored before this job began


def find_measurement(
    results: Path, decode_name: str, keys: Sequence[str], progress: Path, rerun: bool
) -> Measurement | None:
    """The measurement that leaves the fewest rows to decode; among equals, the closest and then the latest.

    With `rerun`, only one that the job with this folder of progress began and did not finish.
    """
    wanted = set(keys)

    def shared(measurement: Measurement) -> float:
        return len(wanted.intersection(measurement.keys)) / max(len(wanted), len(measurement.keys))

    stored = measurements(results, decode_name)
    if rerun:
        stored = [one for one in stored if one.is_unfinished_work_of(progress)]
    candidates = [one for one in stored if shared(one) >= LEAST_SHARED]
    candidates.sort(key=lambda one: (shared(one), one.created), reverse=True)
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    missing = []
    for candidate in candidates:
        missing.append(len(wanted - clips_by_key(candidate.windows()).keys()))
        if not missing[-1]:
            break
    return candidates[missing.index(min(missing))]


def clips_by_key(windows: Sequence[Window]) -> dict[str, DecodedClip]:
    """One clip for each key. A transcript takes the place of an earlier failure to read its audio."""
    clips = [clip for window in windows for clip in window.clips]
    return {clip.key: clip for clip in sorted(clips, key=lambda clip: clip.failure is None)}


def decoded_rows(measurement: Measurement, windows: Sequence[Window], keys: Sequence[str]) -> Decoded:
    """The part of a measurement's windows that belongs to these rows, all of which they must hold."""
    stored = clips_by_key(windows)
    position = {key: at for at, key in enumerate(keys)}
    first_keys = set(measurement.keys)
    first: list[Window] = []
    later: list[Window] = []
    left_out = 0
    for window in windows:
        clips = [clip for clip in window.clips if clip.key in position and stored[clip.key] is clip]
        if not clips:
            continue
        kept = replace(window, clips=clips)
        if kept.samples < window.samples:
            left_out += _readable(window) - _readable(kept)
            kept = _timed_as(kept, [window])
        is_first = any(clip.key in first_keys for clip in window.clips)
        (first if is_first else later).append(kept)
    least_batch = LEAST_FILLED * max((window.batch_size for window in first if window.samples), default=0)
    small = [window for window in later if window.batch_size < least_batch]
    timed = first + [window for window in later if window.batch_size >= least_batch]
    counted = timed + [_timed_as(window, timed) for window in small]
    return Decoded(
        measurement=measurement,
        clips=[stored[key] for key in keys],
        windows=sorted(counted, key=lambda window: min(position[clip.key] for clip in window.clips)),
        left_out=left_out,
        untimed=sum(map(_readable, small)),
    )


def _readable(window: Window) -> int:
    return sum(clip.failure is None for clip in window.clips)


def _timed_as(window: Window, measured: Sequence[Window]) -> Window:
    """The window, with the times that its audio takes at the speed of the `measured` ones."""
    share = window.samples / sum(one.samples for one in measured)
    repeats = [added_seconds(stages) for stages in zip(*(one.repeats for one in measured), strict=True)]
    return replace(
        window,
        repeats=[{stage: share * time_s for stage, time_s in stage_s.items()} for stage_s in repeats],
        waited_s=share * sum(one.waited_s for one in measured),
    )
