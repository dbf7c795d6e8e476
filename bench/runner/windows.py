"""Audio in windows of bounded length, so that memory stays flat however large the data set is."""

from collections.abc import Iterable, Iterator, Sequence

from bench.config.run import RunConfig
from bench.data.clips import Clip
from bench.data.corpus import Selection
from bench.engine.stock import BATCH_SIZE
from bench.records import SAMPLE_RATE

KEPT_S = 7 * 3600  # 1.6 GB: a set up to this long is read once for all of a sweep's jobs


def in_windows(clips: Iterable[Clip], window_s: float, config: RunConfig) -> Iterator[list[Clip]]:
    """The caller's list is emptied when it asks for the next, so that only one window is ever held."""
    # The leaderboard's batches are consecutive rows, and its results depend on which rows share one.
    multiple = (config.batch_limit or BATCH_SIZE) if config.engine == "transformers" else 1
    window, samples = list[Clip](), 0
    for clip in clips:
        window.append(clip)
        samples += len(clip.audio)
        if samples >= window_s * SAMPLE_RATE and len(window) % multiple == 0:
            yield window
            window.clear()
            samples = 0
    if window:
        yield window


class Rows:
    """The selected rows of a data set, and their audio."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self._kept: dict[int, Clip] = {}
        self._too_long = False

    def windows(self, indices: Sequence[int], window_s: float, config: RunConfig) -> Iterator[list[Clip]]:
        return in_windows(self._clips(indices), window_s, config)

    def _clips(self, indices: Sequence[int]) -> Iterator[Clip]:
        if all(index in self._kept for index in indices):
            yield from (self._kept[index] for index in indices)
            return
        samples = 0
        for clip in self.selection.clips(indices):
            samples += len(clip.audio)
            self._too_long |= samples > KEPT_S * SAMPLE_RATE
            if self._too_long:
                self._kept.clear()
            else:
                self._kept[clip.index] = clip
            yield clip
