import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.speed import workloads

SPEECH = [(np.random.default_rng(n).random(8000 * n, np.float32), f"clip{n}") for n in (3, 1, 2)]


def test_excerpts_have_their_stated_lengths_however_little_speech_there_is():
    lengths_s = np.array([len(wave) for wave in workloads.short(SPEECH, 400).waves]) / 16_000
    assert (np.median(lengths_s), lengths_s.min()) == (pytest.approx(1.7, abs=0.01), 0.04)
    assert {len(wave) for wave in workloads.long(SPEECH, 3).waves} == {480_000}


@given(st.integers(1, 20))
def test_a_standard_workload_has_so_many_distinct_clips_longest_first(count):
    waves = workloads.standard(SPEECH, count).waves
    assert len({wave.tobytes() for wave in waves}) == count
    assert list(map(len, waves)) == sorted(map(len, waves), reverse=True)


def test_repeating_reaches_the_amount():
    assert workloads.repeated(SPEECH, 20).audio_s == pytest.approx(21, abs=0.2)


@given(st.floats(0.1, 60))
def test_a_recording_is_whole_clips_with_their_text(audio_s):
    recording = workloads.recording(SPEECH, audio_s)
    assert audio_s <= recording.audio_s <= audio_s + 1.5
    said_s = sum(int(word.removeprefix("clip")) / 2 for word in recording.texts[0].split())
    assert recording.audio_s == pytest.approx(said_s, rel=0.05)
