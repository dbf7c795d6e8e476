"""What `draftbench tune` leaves under tune/: a grid of thresholds, and the runs that confirmed it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.analysis.model_labels import Checkpoint, model_labels
from bench.analysis.results import Result
from bench.analysis.settings import DRAFTER, GATE, HARDWARE, MODEL, RULES, SCORING
from bench.config.rules import DEFAULT_RULES
from bench.errors import UserError
from bench.store.files import read_record
from bench.store.tunings import FORMAT, GRID, RECORD

THRESHOLDS = ["ctc_threshold", "confidence_threshold"]
_COLUMNS = [*THRESHOLDS, "wer", "rtfx_estimated", "rtfx_measured", "gate", "verify", "fallback"]
_OF_HALVES = ["wer_tuning", "wer_held_out", "rtfx_tuning"]


@dataclass(frozen=True)
class StoredTuning:
    """One tuning's folder."""

    name: str
    label: str
    checkpoint: Checkpoint
    datasets: list[str]
    signature: dict[str, str]  # by the keys of a `Setting`
    notes: list[str]
    cells: pd.DataFrame  # a row for each pair of thresholds
    runs: list[str]  # the names of those that confirmed it
    tuned_on_same_rows: bool  # the thresholds were chosen on some of the rows that those runs are scored on
    metric: str = "WER"  # what the grid's `wer` is called
    chosen: tuple[float, ...] | None = None  # the cell's `THRESHOLDS`; None if no cell met the target
    acceptance: dict[str, str] = field(default_factory=DEFAULT_RULES.copy)  # what its gate and verifier are called
    basis: str | None = None  # equal for tunings of the same trace and split; only those that have it have the rest
    halves: pd.DataFrame = field(default_factory=pd.DataFrame)  # more columns of `cells`, for either side of the split
    ar: dict[str, float] = field(default_factory=dict)  # AR's values of those, and its estimated RTFx

    @property
    def data_name(self) -> str:
        """Its data sets, in a few words."""
        return ", ".join(self.datasets) if len(self.datasets) < 3 else f"{len(self.datasets)} data sets"


def read_tunings(tune_dir: Path) -> tuple[list[StoredTuning], list[str]]:
    """The tunings, and a line for each that cannot be read."""
    tunings = []
    problems = []
    for record in sorted(tune_dir.glob(f"*/{RECORD}")):
        try:
            tunings.append(_read_tuning(record.parent))
        except (OSError, ValueError, TypeError, KeyError, AttributeError, UserError) as error:
            problems.append(f"cannot read the grid in {record.parent}: {error}")
    for tuning, label in zip(tunings, model_labels([tuning.checkpoint for tuning in tunings]), strict=True):
        tuning.signature[MODEL] = label
    return tunings, problems


def note_tuned_runs(results: Sequence[Result], tunings: Sequence[StoredTuning]) -> None:
    """Add a note to each run whose WER is optimistic, because its thresholds were chosen on its own rows."""
    names = {name for tuning in tunings if tuning.tuned_on_same_rows for name in tuning.runs}
    for result in results:
        if result.name in names and result.setting[GATE] is not None:
            tuned = "These thresholds were tuned on half of these rows"
            result.run.notes.append(f"{tuned}, so this {result.run.metric} is not held out, and may be too low.")


def _read_tuning(folder: Path) -> StoredTuning:
    facts = read_record(folder / RECORD, FORMAT)
    cells = pd.read_csv(folder / GRID, usecols=_COLUMNS, dtype=float)[_COLUMNS]
    needed = cells[[*THRESHOLDS, "wer", "rtfx_estimated"]]
    if cells.empty or not np.isfinite(needed).all(axis=None) or (cells.rtfx_estimated <= 0).any():
        raise ValueError("a threshold, WER or estimated RTFx is missing")
    signature = {key: str(facts[key]) for key in (MODEL, HARDWARE, SCORING)}
    if drafter := facts.get("drafter") or facts.get("decoding", {}).get("drafter"):
        signature[DRAFTER] = str(drafter)
    if rules := facts.get(RULES):
        signature[RULES] = str(rules)
    acceptance = {role: str(facts.get(role, default)) for role, default in DEFAULT_RULES.items()}
    signature |= {role: label for role, label in acceptance.items() if label != DEFAULT_RULES[role]}
    return StoredTuning(
        name=folder.name,
        label=str(facts["label"]),
        checkpoint=Checkpoint(signature[MODEL], str(facts.get("model_revision")), str(facts.get("model_path") or "")),
        datasets=list(map(str, facts["datasets"])),
        signature=signature,
        notes=list(map(str, facts["notes"])),
        cells=cells.drop_duplicates(THRESHOLDS),
        runs=list(map(str, facts.get("runs", []))),
        tuned_on_same_rows=_tuned_on_same_rows(facts),
        metric=str(facts.get("metric", "WER")),
        acceptance=acceptance,
        **(_split(folder, facts) if "basis" in facts else {}),
        chosen=tuple(float(facts["chosen"][name]) for name in THRESHOLDS) if facts.get("target_met") else None,
    )


def _split(folder: Path, facts: dict[str, Any]) -> dict[str, Any]:
    halves = pd.read_csv(folder / GRID, usecols=_OF_HALVES, dtype=float)
    ar = {key: float(facts["ar"][key]) for key in (*_OF_HALVES, "rtfx_estimated")}
    if not np.isfinite(halves).all(axis=None) or not ar["rtfx_estimated"] > 0:
        raise ValueError("a figure of the tuning rows or of AR is missing")
    return {"basis": str(facts["basis"]), "halves": halves, "ar": ar}


def _tuned_on_same_rows(facts: dict[str, Any]) -> bool:
    if "tuned_on_same_rows" in facts:
        return bool(facts["tuned_on_same_rows"])
    return facts.get("tuned_on", "").startswith("half")  # all that releases up to 0.2.0 stored of it
