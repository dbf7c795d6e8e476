"""Real runs at some points of a grid, held row by row to what the grid says of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bench.config.checks import for_method
from bench.config.choices import Dtype, Method
from bench.errors import UserError
from bench.records import ROUTES, Route, Row, Run
from bench.runner.jobs import Job
from bench.runner.models import Model
from bench.runner.sweep import Sweep, describe
from bench.store.manifests import read_manifest
from bench.text import counted, printable
from bench.tuning.grid import Grid, Point, scored_units
from bench.tuning.outcomes import Outcomes


class Contradiction(UserError):
    """A float32 run did not give what the grid says, so no figure of that grid can be trusted."""


@dataclass
class Confirmation:
    """The real runs, and a note for each that differs from the grid below float32."""

    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def extend(self, other: "Confirmation") -> None:
        """Add further runs."""
        self.runs += other.runs
        self.notes += other.notes


def ar_job(job: Job) -> Job:
    """The same job with plain AR, which has no drafter."""
    config = replace(job.config, decoding=for_method(job.config.decoding, Method.ar))
    return replace(job, model=Model.of(config, job.model.source))


def confirm(jobs: list[Job], grid: Grid, ar: Point, points: list[Point], sweep: Sweep) -> Confirmation:
    """Really run these points, which may include `ar`, and fill in what was measured. Raises `Contradiction`."""
    runs: list[list[Run]] = [[] for _ in points]
    notes = []
    for job, share in zip(jobs, grid.held_out, strict=True):
        for point, of_point in zip(points, runs, strict=True):
            real = ar_job(job) if point is ar else job.with_config(job.config.with_decoding(**point.thresholds))
            run = sweep.run(real, f"confirming {describe(real)}")
            of_point.append(run)
            rows = read_manifest(job.config.results_path / "runs" / run.name / run.manifest)
            if found := differences(rows, share.outcomes, point):
                message = (
                    f"real run of {point.name} on {share.label} differs from the grid in "
                    f"{counted(len(found), 'row')}. The first is {found[0]}."
                )
                if run.signature.dtype == Dtype.float32:
                    raise Contradiction(
                        f"the {message} In float32 they must agree, so no setting is chosen. "
                        "If the decoding code was changed, rerun=true traces again"
                    )
                notes.append(f"The {message} Below float32, a near-tie can fall either way.")
    for point, of_point in zip(points, runs, strict=True):
        point.measure_speed(of_point)
        point.wer_measured = grid.mean([run.wer for run in of_point])
    return Confirmation(runs=[run for of_point in runs for run in of_point], notes=notes)


def differences(rows: Sequence[Row], outcomes: Outcomes, point: Point) -> list[str]:
    """A line for each row of a real run whose route or errors are not the grid's.

    Errors are compared, not rates, since OIWER's word count depends on the transcript. A session's are compared as
    a whole. A row with a score within rounding of a threshold may go either way.
    """
    cell = outcomes.cell(**point.thresholds)
    borderline = outcomes.borderline_rows(**point.thresholds)
    units = scored_units(rows)
    excused = {units[at] for at in borderline}
    real_errors: Counter[int | str] = Counter()
    grid_errors: Counter[int | str] = Counter()
    for unit, row, errors in zip(units, rows, cell.errors.tolist(), strict=True):
        real_errors[unit] += row.errors or 0
        grid_errors[unit] += errors
    found = []
    for at, (unit, row) in enumerate(zip(units, rows, strict=True)):
        name = printable(row.audio_filepath)
        route = ROUTES[cell.routes[at]] if cell.routes[at] >= 0 else None
        if row.route not in (route, Route.ar) and at not in borderline:
            found.append(f"{name}, whose route is {row.route or 'none'} where the grid has {route or 'none'}")
        elif real_errors[unit] != grid_errors[unit] and unit not in excused:
            found.append(f"{name}, with {counted(real_errors[unit], 'error')} where the grid has {grid_errors[unit]}")
            excused.add(unit)  # one line for a session
    return found
