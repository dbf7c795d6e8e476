"""What a stored tuning aimed at, what it chose, and how the choice did on rows that had no say in it."""

from pathlib import Path

from pydantic import TypeAdapter
from pydantic.dataclasses import dataclass

from bench.errors import UserError
from bench.scoring.statistics import Difference
from bench.store.files import DAMAGED, read_record
from bench.store.tunings import FORMAT, RECORD


@dataclass(frozen=True)
class Chosen:
    """The pair of thresholds that a tuning chose."""

    ctc_threshold: float
    confidence_threshold: float
    rtfx_estimated: float
    rtfx_measured: float | None = None
    p95_estimated_s: float | None = None  # these are of a tuning for latency
    p95_measured_s: float | None = None
    overloaded_estimated: bool | None = None
    overloaded_measured: bool | None = None


@dataclass(frozen=True)
class HeldOutSet:
    """The choice and AR on the held-out rows of one data set."""

    dataset: str
    rows: int
    wer: float
    interval: tuple[float, float]
    ar_wer: float
    difference: Difference
    metric: str = "WER"


@dataclass(frozen=True)
class TuningOutcome:
    """Its fields are keys of tune.json."""

    target: str
    target_met: bool
    tuned_on: str
    chosen: Chosen
    ar: Chosen
    held_out: list[HeldOutSet]
    min_rtfx: float | None = None  # set if the target is a speed
    max_p95_s: float | None = None  # set if it is a latency
    holds: bool | None = None  # the choice met the target on the held-out rows too; None if that was not stored


def read_outcome(folder: Path) -> TuningOutcome:
    """That of the tuning in `folder`. `UserError` if its record is damaged."""
    try:
        return TypeAdapter(TuningOutcome).validate_python(read_record(folder / RECORD, FORMAT))
    except (OSError, *DAMAGED) as error:
        raise UserError(f"{folder / RECORD} does not say what the tuning chose") from error
