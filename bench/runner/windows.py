"""Audio in windows of bounded length, so that memory stays flat however large the data set is."""

from collections.abc import Iterable, Iterator

from bench.config.choices import EngineName
from bench.config.run import RunConfig
from bench.data.clips import Clip
from bench.decoding.batchwise import LEADERBOARD_BATCH_SIZE
from bench.records import SAMPLE_RATE


def rows_together(config: RunConfig) -> int:
    """How many consecutive rows must never be parted: the leaderboard's results depend on which share a batch."""
    return (config.batch_limit or LEADERBOARD_BATCH_SIZE) if config.engine == EngineName.transformers else 1


def in_windows(clips: Iterable[Clip], window_s: float, config: RunConfig) -> Iterator[list[Clip]]:
    """The clips, about `window_s` at a time. Each list is emptied when the next is asked for, so one is ever held."""
    multiple = rows_together(config)
    window: list[Clip] = []
    samples = 0
    for clip in clips:
        window.append(clip)
        samples += len(clip.audio)
        if samples >= window_s * SAMPLE_RATE and len(window) % multiple == 0:
            yield window
            window.clear()
            samples = 0
    if window:
        yield window
