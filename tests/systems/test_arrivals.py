"""Every family gives clips that arrive one by one the transcripts that it gives them all at once."""

import pytest

from bench.engine.scheduler import Scheduler
from bench.records import Transcript
from bench.runner.timing import Schedule, Timer
from bench.systems.granite.system import Granite
from tests.fake_time import FakeTime


def pieces(loaded, waves, settings, schedule=None):
    timed = Timer(loaded.system, loaded.config(settings)).decode(waves, schedule=schedule)
    assert len(timed.latency_s) == (len(waves) if schedule else 0)
    return [[(piece.transcript.text, piece.transcript.route) for piece in clip] for clip in timed.pieces]


def spaced(waves, ticks):
    return Schedule({clip: clip * ticks for clip in range(len(waves))})


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ["ar", "speculative", "lossless", "ar decoding.num_beams=2", "ar model.max_clip_s=2"]
)
def test_requests_join_a_running_search_and_keep_their_texts(mini, speech, monkeypatch, method):
    def admit(self, requests):
        searching.append(len(self._searching))
        return whole(self, requests)

    waves = speech[-5:]
    expected = pieces(mini, waves, f"decoding={method}")
    FakeTime.install(monkeypatch, tick_s=1)  # so that time passes with each of the decoder's passes
    searching = []
    whole = Scheduler._admit
    monkeypatch.setattr(Scheduler, "_admit", admit)
    server = f"decoding={method} scenario=server scenario.rate=1"
    assert pieces(mini, waves, server, spaced(waves, ticks=8)) == expected
    assert any(searching)
    assert pieces(mini, waves, f"decoding={method} scenario=single", Schedule()) == expected


def test_a_subclass_that_changes_transcribe_is_not_gone_around(mini, speech, monkeypatch):
    class Curt(Granite):
        def transcribe(self, waves, config, clock):
            return ((clip, Transcript("no", "ar")) for clip in range(len(waves)))

    monkeypatch.setattr(mini.system, "__class__", Curt)
    assert pieces(mini, speech[:1], "decoding=ctc scenario=single", Schedule()) == [[("no", "ar")]]
