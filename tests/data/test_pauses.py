import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.data.pauses import cut_at_pauses
from bench.errors import UserError


@given(st.integers(0, 200_000), st.floats(0.1, 5), st.sampled_from([0, 1]))
def test_pieces_cover_the_audio_without_scraps(length, max_s, level):
    audio = level * np.random.default_rng(length).standard_normal(length, np.float32)
    pieces = cut_at_pauses(audio, max_s)
    assert pieces[0][0] == 0 and pieces[-1][1] == length
    assert all(a[1] == b[0] for a, b in itertools.pairwise(pieces))
    assert all(end - start <= max_s * 16_000 for start, end in pieces)
    assert len(pieces) == 1 or all(end - start >= max_s * 4_000 for start, end in pieces)


def test_the_middle_of_a_pause_beats_a_quieter_stop_consonant():
    audio = np.random.default_rng(0).standard_normal(14 * 16_000, np.float32)
    audio[80_000:88_000] *= 0.03
    audio[140_000:140_800] *= 0.001
    (_, cut), _ = cut_at_pauses(audio, 10)
    assert cut == pytest.approx(84_000, abs=500)


def test_cuts_in_speech_fall_between_words():
    selection = Corpus(DatasetConfig("bundled:demo", "meetings")).select(bool, None, 0)
    for utterance, clip in zip(selection.utterances, selection.clips(), strict=True):
        turn_ends = [a.end_s for a, b in itertools.pairwise(utterance.words) if a.speaker != b.speaker]
        cuts = [start / 16_000 for start, _ in cut_at_pauses(clip.audio, 5)[1:]]
        assert cuts and all(any(0 < cut - end < 0.4 for end in turn_ends) for cut in cuts)


@pytest.mark.parametrize("max_s", [0, -1, float("nan")])
def test_an_impossible_length_is_refused(max_s):
    with pytest.raises(UserError, match=r"the least is 0\.1 s"):
        cut_at_pauses(np.zeros(16_000, np.float32), max_s)
