"""The threshold grids that `draftbench tune` leaves under tune/."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bench.errors import UserError
from bench.report import traits
from bench.store.files import read_record
from bench.store.tunings import FORMAT, GRID, RECORD

THRESHOLDS = ["ctc_threshold", "confidence_threshold"]
_COLUMNS = [*THRESHOLDS, "wer", "rtfx_estimated", "rtfx_measured", "gate", "verify", "fallback"]


@dataclass(frozen=True)
class Grid:
    name: str
    title: str
    signature: str
    notes: list[str]
    cells: pd.DataFrame
    flattered: list[str]  # the confirming runs, if the choice saw some of their rows


def read_grids(tune_dir: Path) -> tuple[list[Grid], list[str]]:
    """The grids, and a line for each that cannot be read."""
    grids, problems = [], []
    for record in sorted(tune_dir.glob(f"*/{RECORD}")):
        try:
            grids.append(_read_grid(record.parent))
        except (OSError, ValueError, TypeError, KeyError, UserError) as error:
            problems.append(f"cannot read the grid in {record.parent}: {error}")
    return grids, problems


def _read_grid(folder: Path) -> Grid:
    facts = read_record(folder / RECORD, FORMAT)
    cells = pd.read_csv(folder / GRID, usecols=_COLUMNS, dtype=float)[_COLUMNS]
    needed = cells[[*THRESHOLDS, "wer", "rtfx_estimated"]]
    if cells.empty or not np.isfinite(needed).all(axis=None) or (cells.rtfx_estimated <= 0).any():
        raise ValueError("a threshold, WER or estimated RTFx is missing")
    datasets = facts["datasets"]
    title = ", ".join(datasets) if len(datasets) < 3 else f"{len(datasets)} data sets"
    signature = ", ".join(traits.phrase(key, str(facts[key])) for key in ("model", "hardware", "scoring"))
    notes = [f"From the tuning {facts['label']}.", *map(str, facts["notes"])]
    flattered = facts.get("runs", []) if facts.get("tuned_on", "").startswith("half") else []
    return Grid(folder.name, title, signature, notes, cells.drop_duplicates(THRESHOLDS), flattered)
