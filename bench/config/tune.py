"""The settings of `draftbench tune`. docs/tuning.md describes each key."""

from dataclasses import dataclass


@dataclass
class TuneConfig:
    """The grid of thresholds, and the target to choose by."""

    ctc_thresholds: list[float] | None = None  # by default, drawn from the observed values
    confidence_thresholds: list[float] | None = None
    max_wer_rise: float | None = None  # in percent of AR's WER; 2 unless `min_rtfx` is the target
    confidence: float = 0.9  # that the choice keeps `max_wer_rise` on new data; 0 chooses without a margin
    min_rtfx: float | None = None
    validation_split: str | None = None
    trace: str | None = None  # a file to tune from, even if other code made it
    confirm: int = 4  # how many settings are really run, the chosen one first
    after_sweep: bool = False  # an experiment's way to ask for a tuning of its speculative runs

    @property
    def wer_rise(self) -> float:
        """`max_wer_rise`, or its default."""
        return 2.0 if self.max_wer_rise is None else self.max_wer_rise

    def allows(self, wer: float, ar_wer: float) -> bool:
        """Whether a WER meets the target. A target of speed allows any."""
        return self.min_rtfx is not None or wer <= ar_wer * (1 + self.wer_rise / 100) + 1e-9
