"""Clips through the model, window by window. It sees no reference."""

import time
from collections.abc import Iterable, Iterator, Sequence

from bench.config.choices import Scenario
from bench.config.run import RunConfig
from bench.data.clips import Clip
from bench.records import SAMPLE_RATE
from bench.runner.pieces import Piece, failure_of
from bench.runner.scenarios import MOST_SERVER_HOURS, check_server_audio, planned_arrivals
from bench.runner.timing import Advance, Schedule, Timer
from bench.runner.windows import in_windows
from bench.store.decodes import DecodedClip, Window
from bench.systems.base import System


def decode_windows(
    system: System, config: RunConfig, clips: Iterable[Clip], keys: Sequence[str], advance: Advance
) -> Iterator[Window]:
    """Each window as soon as it is decoded. `keys` has the key for each clip's index."""
    timer = Timer(system, config)
    is_server = config.scenario.name == Scenario.server
    since = time.perf_counter()
    for together in in_windows(clips, MOST_SERVER_HOURS * 3600 if is_server else system.window_s(config), config):
        if is_server:
            check_server_audio(len(clip.audio) / SAMPLE_RATE for clip in together)
        read_s = time.perf_counter() - since
        window = _decode(timer, together, keys, advance)
        window.untimed_s["read"] = read_s
        yield window
        since = time.perf_counter()


def _decode(timer: Timer, clips: list[Clip], keys: Sequence[str], advance: Advance) -> Window:
    waves = [clip.audio for clip in clips]
    schedule = _schedule(clips, timer.config)
    repeats = [timer.decode(waves, advance, schedule=schedule) for _ in range(timer.config.repeats)]
    decoded = [
        _decoded(clip, keys[clip.index], [timed.pieces[at] for timed in repeats]) for at, clip in enumerate(clips)
    ]
    for at in repeats[0].latency_s:
        decoded[at].latency_s = [timed.latency_s[at] for timed in repeats]
        decoded[at].arrival_s = schedule.planned_s[at] if schedule and schedule.planned_s else None
    return Window(
        clips=decoded,
        repeats=[timed.stage_s for timed in repeats],
        untimed_s={"warm_up": sum(timed.warm_up_s for timed in repeats)},
        batch_size=repeats[-1].batch_size,
        peak_memory_bytes=max(timed.peak_memory_bytes for timed in repeats),
        shrunk=timer.shrunk and bool(repeats[-1].batch_size),
        waited_s=sum(timed.waited_s for timed in repeats),
        notes=timer.notes,
    )


def _schedule(clips: list[Clip], config: RunConfig) -> Schedule | None:
    """A clip that cannot be read is never sent."""
    if config.scenario.name != Scenario.server:
        return None if config.offline else Schedule()
    sent = [at for at, clip in enumerate(clips) if len(clip.audio)]
    return Schedule(dict(zip(sent, planned_arrivals(len(sent), config.scenario).tolist(), strict=True)))


def _decoded(clip: Clip, key: str, repeats: list[list[Piece]]) -> DecodedClip:
    """A clip that any repeat left unanswered adds no audio, so that failing never raises an RTFx."""
    if failure := next(filter(None, map(failure_of, repeats)), None):
        return DecodedClip(key=key, samples=0, pieces=[], failure=failure, unanswered=True)
    pieces = [(piece.start, piece.stop, piece.transcript) for piece in repeats[0]]
    return DecodedClip(key=key, samples=len(clip.audio), pieces=pieces, failure=clip.failure)
