import os

import numpy as np

from bench.data import clips
from bench.data.clips import Request, decode_ahead


def requests(count, duration_s, taken):
    for index in range(count):
        taken.append(index)
        yield Request(index, b"audio", 0, None, duration_s)


def test_the_look_ahead_is_bounded_and_keeps_the_order(monkeypatch):
    monkeypatch.setattr(clips, "read_audio", lambda *_: np.zeros(1, np.float32))
    taken, seen = [], []
    for clip in decode_ahead(requests(2000, 5, taken)):
        assert len(taken) - len(seen) <= clips.AHEAD_PER_CORE * os.cpu_count() + 1
        seen.append(clip.index)
    assert seen == list(range(2000))


def test_long_recordings_are_not_decoded_while_the_caller_works(monkeypatch):
    decoded = []
    monkeypatch.setattr(clips, "read_audio", lambda *_: decoded.append(1) or np.zeros(1, np.float32))
    taken = []
    for clip in decode_ahead(requests(7, 2 * 3600, taken)):
        assert len(decoded) == min(7, clip.index // 2 * 2 + 2)  # four hours at a time, all finished
