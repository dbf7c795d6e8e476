"""Clips through the model, window by window. It sees no reference."""

import time
from collections.abc import Iterable, Iterator, Sequence

from bench.config.run import RunConfig
from bench.data.clips import Clip
from bench.runner.pieces import Piece, failure_of
from bench.runner.timing import Advance, Timer
from bench.runner.windows import in_windows
from bench.store.decodes import DecodedClip, Window
from bench.systems.base import System


def decode_windows(
    system: System, config: RunConfig, clips: Iterable[Clip], keys: Sequence[str], advance: Advance
) -> Iterator[Window]:
    """Each window as soon as it is decoded. `keys` has the key for each clip's index."""
    timer = Timer(system, config)
    since = time.perf_counter()
    for together in in_windows(clips, system.window_s(config), config):
        read_s = time.perf_counter() - since
        window = _decode(timer, together, keys, advance)
        window.untimed_s["read"] = read_s
        yield window
        since = time.perf_counter()


def _decode(timer: Timer, clips: list[Clip], keys: Sequence[str], advance: Advance) -> Window:
    waves = [clip.audio for clip in clips]
    repeats = [timer.decode(waves, advance) for _ in range(timer.config.repeats)]
    decoded = [
        _decoded(clip, keys[clip.index], [timed.pieces[at] for timed in repeats]) for at, clip in enumerate(clips)
    ]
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


def _decoded(clip: Clip, key: str, repeats: list[list[Piece]]) -> DecodedClip:
    """A clip that any repeat left unanswered adds no audio, so that failing never raises an RTFx."""
    if failure := next(filter(None, map(failure_of, repeats)), None):
        return DecodedClip(key=key, samples=0, pieces=[], failure=failure, unanswered=True)
    pieces = [(piece.start, piece.stop, piece.transcript) for piece in repeats[0]]
    return DecodedClip(key=key, samples=len(clip.audio), pieces=pieces, failure=clip.failure)
