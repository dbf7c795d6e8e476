"""The settings of `draftbench tune`. docs/tuning.md describes each key."""

from dataclasses import dataclass


@dataclass
class TuneConfig:
    """The grid of thresholds, and the target to choose by."""

    ctc_thresholds: list[float] | None = None  # by default, drawn from the observed values
    confidence_thresholds: list[float] | None = None
    max_wer_rise: float | None = None  # in percent of AR's WER; 2 unless the target is a speed
    confidence: float = 0.9  # that the choice keeps `max_wer_rise` on new data; 0 chooses without a margin
    min_rtfx: float | None = None
    max_p95_s: float | None = None  # of latency, in the run's scenario
    validation_split: str | None = None
    trace: str | None = None  # a file to tune from, even if other code made it
    confirm: int = 4  # how many settings are really run, the chosen one first
    after_sweep: bool = False  # an experiment's way to ask for a tuning of its speculative runs

    @property
    def wer_rise(self) -> float:
        """`max_wer_rise`, or its default."""
        return 2.0 if self.max_wer_rise is None else self.max_wer_rise

    @property
    def aims_at_speed(self) -> bool:
        """Whether the target is a speed or a latency, and not a WER."""
        return self.min_rtfx is not None or self.max_p95_s is not None

    def allows(self, wer: float, ar_wer: float) -> bool:
        """Whether a WER meets the target. A target of speed allows any."""
        return self.aims_at_speed or wer <= ar_wer * (1 + self.wer_rise / 100) + 1e-9
