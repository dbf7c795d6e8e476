"""A search by a sweeper such as Optuna's: what it optimizes, and what it needs."""

from dataclasses import asdict, fields
from importlib.metadata import version

from omegaconf import DictConfig, OmegaConf

from bench.config.overrides import flattened
from bench.errors import UserError
from bench.records import Run

BY_DIRECTION = {"minimize": "wer", "maximize": "rtfx"}
NUMBERS = (int, float, int | None, float | None)
FIGURES = (
    *(key.name for key in fields(Run) if key.type in NUMBERS and key.name != "format"),
    *(f"latency_s.{percentile}" for percentile in ("p50", "p95", "p99")),
)


def objective_of(named: list[str] | None, sweeper: DictConfig) -> list[str]:
    """The figures that `objective` names; by default WER for a direction that minimizes, and RTFx for the other."""
    direction = sweeper.get("direction")  # only Optuna's sweeper has one
    directions = [getattr(one, "name", one) for one in (direction if OmegaConf.is_list(direction) else [direction])]
    if direction is not None and not set(directions) <= set(BY_DIRECTION):
        raise UserError(f"hydra.sweeper.direction takes {' or '.join(BY_DIRECTION)}, or a list of them")
    figures = named or [BY_DIRECTION.get(one, "wer") for one in directions]
    if unknown := [figure for figure in figures if figure not in FIGURES]:
        raise UserError(f"objective names {unknown[0]}, which is no figure of a run: choose from {', '.join(FIGURES)}")
    if direction is not None and len(figures) != len(directions):
        raise UserError("hydra.sweeper.direction needs one of minimize and maximize for each figure in objective")
    return figures


def objective_values(run: Run, figures: list[str]) -> float | tuple[float, ...]:
    """A number for one figure and a tuple for several, as sweepers take them."""
    record = dict(flattened(asdict(run)))
    if not run.offline:
        del record["rtfx"]  # a system that waits for work has no throughput
    if absent := [figure for figure in figures if record.get(figure) is None]:
        raise UserError(f"objective names {absent[0]}, which this run does not measure")
    values = tuple(float(record[figure]) for figure in figures)
    return values if len(values) > 1 else values[0]


def check_storage(sweeper: DictConfig) -> None:
    """Optuna 2, which is the one for Hydra 1.3, fails on a database with a bare assertion under SQLAlchemy 2."""
    stores = "Optuna" in sweeper._target_ and sweeper.storage
    if stores and version("optuna").startswith("2.") and not version("sqlalchemy").startswith("1."):
        raise UserError("hydra.sweeper.storage needs an older SQLAlchemy with this Optuna: pip install 'sqlalchemy<2'")
