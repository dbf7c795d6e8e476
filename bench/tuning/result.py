"""A finished tuning, on disk and in the terminal."""

import csv
import io
import json
import shlex
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any

import yaml
from rich import box
from rich.console import Console
from rich.table import Table

from bench.config.overrides import changed
from bench.records import Run
from bench.runner.identity import pinned_config
from bench.runner.jobs import Job
from bench.scoring.statistics import Difference
from bench.store.files import write_atomically
from bench.store.tunings import BEST, FORMAT, GRID, RECORD
from bench.tuning.grid import Point


@dataclass
class HeldOut:
    """The chosen setting on the rows of one set that had no say in the choice."""

    dataset: str
    rows: int
    wer: float
    interval: tuple[float, float]
    ar_wer: float
    difference: Difference


@dataclass
class Tuning:
    folder: Path
    jobs: list[Job]
    hardware: str
    points: list[Point]
    ar: Point
    chosen: Point
    target: str
    met: bool
    holds: bool  # on the held-out rows too
    split: str  # what the choice was made on
    held_out: list[HeldOut]
    runs: list[Run]

    def write(self) -> None:
        grid = io.StringIO()
        csv.writer(grid, lineterminator="\n").writerows(
            [[key.name for key in fields(Point)], *map(astuple, self.points)]
        )
        write_atomically(self.folder / GRID, grid.getvalue())
        write_atomically(self.folder / BEST, self._best())
        job = self.jobs[0]
        record = {
            "format": FORMAT,
            "label": self.folder.name.rpartition("-")[0],
            "model": job.model.source.name,
            "model_revision": job.model.source.revision,
            "datasets": [one.corpus.label for one in self.jobs],
            "scoring": job.config.scoring,
            "hardware": self.hardware,
            "notes": job.model.source.notes,
            "decoding": asdict(job.config.decoding) | self.chosen.thresholds,
            "target": self.target,
            "target_met": self.met,
            "tuned_on": self.split,
            "ar": asdict(self.ar),
            "chosen": asdict(self.chosen),
            "held_out": [asdict(one) for one in self.held_out],
            "runs": [run.name for run in self.runs],
        }
        write_atomically(self.folder / RECORD, json.dumps(record, indent=2) + "\n")

    def _best(self) -> str:
        best: dict[str, Any] = {}
        settings = changed(pinned_config(self.jobs[0])) | {
            f"decoding.{k}": v for k, v in self.chosen.thresholds.items()
        }
        for key, value in settings.items():
            group, _, name = key.rpartition(".")
            if group in ("model", "decoding", "task") or (group == "dataset" and len(self.jobs) == 1):
                best.setdefault(group, {})[name] = value
        verdict = f"Chosen as {self.target}" if self.met else "The nearest to a target that no setting met"
        return f"# @package _global_\n# {verdict}.\n{yaml.safe_dump(best, sort_keys=False, allow_unicode=True)}"

    def show(self) -> None:
        console = Console(markup=False, highlight=False, emoji=False)
        job, chosen = self.jobs[0], self.chosen
        console.print(
            f"\nTuned {job.model.source.name} on {self.split}, {len(self.points)} settings, for {self.target}."
        )
        if not self.met:
            console.print("No setting meets that target; the nearest is shown.")
        table = Table("Setting", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for title in ("WER", "Tuning", "Held out", "RTFx est.", "Measured", "Routes"):
            table.add_column(title, justify="right")
        others = [point for point in self.points if point.rtfx_measured and point is not chosen]
        for point in (self.ar, chosen, *others):
            name = "AR" if point is self.ar else f"{point.ctc_threshold:g}/{point.confidence_threshold:g}"
            table.add_row(
                name + " (chosen)" * (point is chosen),
                *(f"{wer:.2f}" for wer in (point.wer, point.wer_tuning, point.wer_held_out)),
                *(f"{rtfx:.0f}" if rtfx else "-" for rtfx in (point.rtfx_estimated, point.rtfx_measured)),
                f"{point.gate:.0f}/{point.verify:.0f}/{point.fallback:.0f}",
            )
        console.print(table)
        for one in self.held_out:
            console.print(
                f"Held out, {one.dataset}: {one.wer:.2f} (95% {one.interval[0]:.2f} to {one.interval[1]:.2f}) "
                f"against AR's {one.ar_wer:.2f}, p = {one.difference.p_value:.3f}"
            )
        if self.met and not self.holds:
            console.print("On the held-out rows the choice misses the target. More rows make a safer choice.")
        console.print(f"Scoring {job.config.scoring}; {self.hardware}.", *job.model.source.notes)
        console.print(f"To use it: draftbench {shlex.quote(str(self.folder / BEST))}", soft_wrap=True)
