"""A finished tuning, on disk and in the terminal."""

import csv
import io
import json
import math
import shlex
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

import yaml
from rich import box
from rich.console import Console
from rich.table import Table

from bench.analysis.rescoring import rules_name
from bench.config.overrides import nested
from bench.config.rules import DEFAULT_RULES, rule_label, rules_label
from bench.records import Run
from bench.runner.identity import pinned_settings, stored_config
from bench.runner.jobs import Job
from bench.scoring.statistics import Difference
from bench.store.files import write_atomically
from bench.store.tunings import BEST, FORMAT, GRID, RECORD
from bench.tuning.choice import Choice
from bench.tuning.confirming import ar_job
from bench.tuning.grid import Point


@dataclass
class HeldOut:
    """The chosen setting on the rows of one set that had no say in the choice."""

    dataset: str
    metric: str
    rows: int
    wer: float
    interval: tuple[float, float]
    ar_wer: float
    difference: Difference


@dataclass
class Tuning:
    """A grid, the point chosen on it, and how that point did on other rows and in real runs."""

    folder: Path
    jobs: list[Job]
    basis: str  # equal for tunings that differ only in their rules, grids and targets
    metric: str  # what every `wer` is called
    hardware: str
    points: list[Point]
    ar: Point
    choice: Choice
    confidence: float  # of the choice's margin; 0 if it has none
    min_rtfx: float | None  # the target, if it is a speed
    max_p95_s: float | None  # or a latency
    holds: bool  # the choice meets the target on the held-out rows too
    validation_split: str | None  # None if the choice was made on half of the rows
    held_out: list[HeldOut]
    runs: list[Run]
    failed_rows: int  # unreadable or empty clips, which had no say
    notes: list[str]

    @property
    def tuned_on(self) -> str:
        """What the choice was made on, in words."""
        if self.validation_split:
            return f"the {self.validation_split} split"
        return f"half of the rows (seed {self.jobs[0].config.seed})"

    @property
    def chosen_job(self) -> Job:
        """The first data set's job at the chosen setting."""
        job = self.jobs[0]
        if self.choice.point is self.ar:
            return ar_job(job)
        return job.with_config(job.config.with_decoding(**self.choice.point.thresholds))

    def write(self) -> None:
        """Store grid.csv, best.yaml and, last, tune.json."""
        grid = io.StringIO()
        writer = csv.writer(grid, lineterminator="\n")
        writer.writerow(key.name for key in fields(self.ar))
        writer.writerows(map(astuple, self.points))
        write_atomically(self.folder / GRID, grid.getvalue())
        write_atomically(self.folder / BEST, self._best())
        job = self.jobs[0]
        drafter = job.model.drafter
        record = {
            "format": FORMAT,
            "label": self.folder.name.rpartition("-")[0],
            "model": job.model.source.name,
            "model_revision": job.model.source.revision,
            "model_path": str(job.model.path) if job.model.path else None,
            "drafter": drafter.source.name if drafter else None,
            "drafter_revision": drafter.source.revision if drafter else None,
            "datasets": [one.corpus.label for one in self.jobs],
            "scoring": job.config.scoring,
            "unit": "/".join(dict.fromkeys(one.scorer.unit for one in self.jobs)),
            "metric": self.metric,
            "rules": job.scorer.rules.signature if job.scorer.rules else None,
            "hardware": self.hardware,
            "notes": self.notes,
            "decoding": stored_config(self.chosen_job.config)["decoding"],
            **{role: rule_label(vars(job.config.decoding), role) for role in DEFAULT_RULES},
            "scenario": asdict(job.config.scenario),
            "basis": self.basis,
            "target": self.choice.target,
            "target_met": self.choice.met,
            "min_rtfx": self.min_rtfx,
            "max_p95_s": self.max_p95_s,
            "holds": self.holds,
            "confidence": self.confidence,
            "tuned_on": self.tuned_on,
            "tuned_on_same_rows": self.validation_split is None,
            "failed_rows": self.failed_rows,
            "ar": asdict(self.ar),
            "chosen": asdict(self.choice.point),
            "without_margin": self.choice.without_margin and asdict(self.choice.without_margin),
            "next_faster": self.choice.next_faster and asdict(self.choice.next_faster),
            "data_needed": self.choice.data_needed,
            "held_out": [asdict(one) for one in self.held_out],
            "runs": [run.name for run in self.runs],
        }
        write_atomically(self.folder / RECORD, json.dumps(record, indent=2) + "\n")

    def _best(self) -> str:
        settings = nested(pinned_settings(self.chosen_job))
        if self.choice.point is not self.ar:
            rules = {role: getattr(self.jobs[0].config.decoding, role) for role in DEFAULT_RULES}
            settings["decoding"] |= rules | self.choice.point.thresholds  # even those that are today's defaults
        groups = ["model", "decoding", "task", "scenario", "unit", "normalizer", "replacements"]
        if len(self.jobs) == 1:
            groups.append("dataset")
        best = {group: keys for group, keys in settings.items() if group in groups}
        choice = self.choice
        verdict = f"Chosen as {choice.target}" if choice.met else "The nearest to a target that no setting met"
        return f"# @package _global_\n# {verdict}.\n{yaml.safe_dump(best, sort_keys=False, allow_unicode=True)}"

    def show(self) -> None:
        """Print the choice, the confirmed points and the command that uses the choice."""
        console = Console(markup=False, highlight=False, emoji=False)
        job = self.jobs[0]
        system = job.model.source.name
        if job.model.drafter:
            system += f", drafted by {job.model.drafter.source.name},"
        console.print(f"\nTuned {system} on {self.tuned_on}, {len(self.points)} settings, for {self.choice.target}.")
        if (rules := rules_label(vars(job.config.decoding))) != rules_label({}):
            console.print(f"Gate and verifier: {rules}.")
        if not job.config.offline:
            rate = job.config.scenario.rate
            console.print(f"Requests arrive at {rate:g} a second." if rate else "Requests arrive one at a time.")
        if not self.choice.met:
            console.print("No setting meets that target; the nearest is shown.")
        console.print(self._table())
        if verdict := self._margin_verdict():
            console.print(verdict)
        for one in self.held_out if self.choice.point is not self.ar else ():
            console.print(
                f"Held out, {one.dataset}: {one.metric} {one.wer:.2f} "
                f"(95% {one.interval[0]:.2f} to {one.interval[1]:.2f}) "
                f"against AR's {one.ar_wer:.2f}, p = {one.difference.p_value:.3f}"
            )
        if self.choice.met and not self.holds:
            console.print("On the held-out rows the choice misses the target. A higher tune.confidence is safer.")
        console.print(f"Scoring {rules_name(job.scorer)}; {self.hardware}.")
        for note in self.notes:
            console.print(note, soft_wrap=True)
        console.print(f"To use it: draftbench {shlex.quote(str(self.folder / BEST))}", soft_wrap=True)

    def _margin_verdict(self) -> str:
        """What the margin ruled out, and what would change that."""
        choice = self.choice
        sentences = []
        if choice.point is self.ar and choice.met and self.confidence:
            reason = "can be shown to keep the target on new data" if choice.without_margin else "meets the target"
            sentences.append(f"No faster setting {reason}, so the choice is plain AR.")
        if choice.next_faster and choice.data_needed:
            times = math.ceil(10 * choice.data_needed) / 10
            sentences.append(f"Showing that {choice.next_faster.name} holds would take about {times:g} times the data.")
        elif choice.without_margin and choice.point is self.ar:
            sentences.append("These rows cannot tell how much more data would help.")
        if choice.without_margin:
            sentences.append("tune.confidence=0 chooses without a margin.")
        return " ".join(sentences)

    def _table(self) -> Table:
        table = Table("Setting", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for title in (self.metric, "Tuning", "Held out", *self.ar.speed_titles, "Routes"):
            table.add_column(title, justify="right")
        chosen = self.choice.point
        unsafe = self.choice.without_margin
        confirmed = [point for point in self.points if point.wer_measured is not None]
        shown = {id(point): point for point in (self.ar, chosen, unsafe, *confirmed) if point}
        remarks = {id(unsafe): " (no margin)", id(chosen): " (chosen)"}
        for key, point in shown.items():
            table.add_row(
                point.name + remarks.get(key, ""),
                f"{point.wer:.2f}",
                f"{point.wer_tuning:.2f}",
                f"{point.wer_held_out:.2f}",
                *point.speed_texts,
                f"{point.gate:.0f}/{point.verify:.0f}/{point.fallback:.0f}",
            )
        return table
