"""Which speech each row gets, and how much."""

import math
from functools import cache

from tools.speed import workloads
from tools.speed.options import CLIPS, VOICE_CLIPS, Options
from tools.speed.rows import Group, Row, Shape
from tools.speed.subject import Weights
from tools.speed.workloads import Spoken, Workload

LIBRISPEECH = "hf-audio/open-asr-leaderboard", "librispeech:test.clean"
MAX_ALONE = 64  # clips, which a GPU's peer takes over a minute for
LONG_SHARE = 4  # a clip of 30 s, or a meeting, stands for so many standard ones
SHORTEST_MEAN_S = 4  # a recording reads enough clips of this length; shorter ones are repeated


class Inputs:
    """Rows with the same input get the same `Workload` object."""

    def __init__(self, options: Options, device: str) -> None:
        self._options = options
        self._clips = options.clips or CLIPS[device]
        self._voice_clips = options.voice_clips or VOICE_CLIPS[device]
        self._read = cache(workloads.read_speech)
        self._made = cache(self._make)

    def for_row(self, row: Row, weights: Weights) -> Workload:
        """The miniatures know only their own voices. Random weights take those too, unless real speech is named."""
        is_granite = weights in (Weights.miniature, Weights.twin)
        is_real = weights == Weights.real or (weights == Weights.random and bool(self._options.data))
        count = self._voice_clips if is_granite else self._clips
        if row.shape == Shape.alone:
            count = min(count, MAX_ALONE)
        if row.shape == Shape.long or row.group == Group.tasks:
            count = math.ceil(count / LONG_SHARE)
        shape = Shape.standard if row.shape in (Shape.alone, Shape.beams) else row.shape
        return self._made(shape, count, is_real, row.group == Group.tasks)

    def _make(self, shape: Shape, count: int, is_real: bool, is_meetings: bool) -> Workload:
        if is_meetings:
            return workloads.standard(self._read(self._options.voices, "meetings"), count)
        if shape == Shape.recording:
            audio_s = 60 * self._options.recording_minutes
            return workloads.recording(self._speech(is_real, math.ceil(audio_s / SHORTEST_MEAN_S)), audio_s)
        return getattr(workloads, shape)(self._speech(is_real, self._clips), count)

    def _speech(self, is_real: bool, limit: int) -> list[Spoken]:
        options = self._options
        if not is_real:
            return [clip for name in options.voice_sets for clip in self._read(options.voices, name)]
        path, split = (options.data, options.split) if options.data else LIBRISPEECH
        return self._read(path, split, limit)
