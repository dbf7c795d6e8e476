"""Time that passes only when a test says so."""

from bench.records import Transcript
from tests.families import Counter
from tests.models import MINI

SLOW = [f"model.id={MINI}", "model.family=tests.fake_time.Slow", "device=cpu"]


class FakeTime:
    """Stands for the `time` module. Each reading takes `tick_s`."""

    now_s = 0.0
    tick_s = 0.0

    @classmethod
    def install(cls, monkeypatch, tick_s=0.0):
        monkeypatch.setattr(cls, "now_s", 0.0)
        monkeypatch.setattr(cls, "tick_s", tick_s)
        for module in ("arrivals", "clock"):
            monkeypatch.setattr(f"bench.runtime.{module}.time", cls)
        monkeypatch.setattr("bench.runner.timing.waited_s", lambda: 0.0)

    @classmethod
    def perf_counter(cls):
        cls.now_s += cls.tick_s
        return cls.now_s

    @classmethod
    def sleep(cls, time_s):
        cls.now_s += max(time_s, 1e-9)


class Slow(Counter):
    """A batch takes a second for every 1,600 samples of its longest clip, times `slowness`."""

    slowness = 1.0

    def transcribe(self, waves, config, clock):
        clock.enter("generate")
        Counter.heard += len(waves)
        FakeTime.sleep(self.slowness * max(map(len, waves)) / 1600)
        for at, wave in enumerate(waves):
            yield at, Transcript(f"n{len(wave)}", "ar" if len(wave) % 20 else "gate")
