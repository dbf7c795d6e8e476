"""The rows of a job, and their audio, which is kept for the next job if it is short enough."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from bench.data.clips import Clip
from bench.data.corpus import Selection
from bench.digest import digest
from bench.records import SAMPLE_RATE

KEPT_S = 7 * 3600  # 1.6 GB: a set up to this long is read once for all of a sweep's jobs


class Rows:
    """The selected rows of a data set."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self._kept: dict[int, Clip] = {}
        self._too_long = False

    @cached_property
    def keys(self) -> list[str]:
        """A name for each row's waveform. Rows with the same audio differ in it, since each is decoded and timed."""
        seen: Counter[str] = Counter()
        keys = []
        for key in self.selection.audio_keys():
            keys.append(f"{key}-{seen[key]}" if seen[key] else key)
            seen[key] += 1
        return keys

    @cached_property
    def digest(self) -> str:
        """Of all that is known of the rows: their audio, references, speakers and sessions, and what was left out."""
        return digest([self.keys, self.selection.utterances, self.selection.account])

    def clips(self, indices: Sequence[int]) -> Iterator[Clip]:
        """The audio of these rows, whose indices must ascend."""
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
