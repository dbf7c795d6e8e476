"""A Hydra callback that logs runs to an MLflow store on this machine."""

import json
import os
import time
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from bench.cli.application import JOB_RECORD
from bench.cli.search import FIGURES
from bench.config.overrides import NOT_SETTINGS, flattened
from bench.errors import UserError

if TYPE_CHECKING:
    from mlflow import MlflowClient

LIBRARIES = ("mlflow", "sqlalchemy", "alembic")
DATABASE = "mlflow.db"
RUN_TAG = "draftbench.run"
BREAKDOWNS = ("routes.", "stage_s.")


class MLflowCallback(Callback):
    """Logs each finished run once: its settings as parameters, its figures as metrics, and its signature as tags."""

    def __init__(self, folder: str, experiment: str) -> None:
        if not all(map(find_spec, LIBRARIES)):
            raise UserError("the MLflow callback needs MLflow: pip install 'draftbench[mlflow]'")
        self.folder = Path(folder).expanduser().resolve()
        self.experiment = str(experiment)
        # Hydra makes a warning of any error in a hook, so a store that cannot be opened has to fail here.
        try:
            with self._lock():
                self._open()
        except Exception as error:
            raise UserError(
                f"the MLflow store in {self.folder} cannot be used: {str(error).splitlines()[0]}"
            ) from error

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **_: Any) -> None:
        """Log the job's run, unless it failed or the experiment has it already."""
        if job_return.status != JobStatus.COMPLETED:
            return
        file = Path(config.hydra.runtime.output_dir) / JOB_RECORD
        record = json.loads(file.read_bytes())
        with self._lock():
            client, experiment_id = self._open()
            logged = f"tags.`{RUN_TAG}` = '{record['name']}' and attributes.status = 'FINISHED'"
            if not client.search_runs([experiment_id], logged, max_results=1):
                _log(client, experiment_id, record, file)

    def _lock(self) -> FileLock:
        """Launched jobs end side by side, and SQLite has one writer."""
        return FileLock(self.folder / ".lock")

    def _open(self) -> tuple["MlflowClient", str]:
        """A client and the experiment's id. Neither is kept, since launchers pickle their callbacks."""
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
        from mlflow import MlflowClient

        address = f"sqlite:///{self.folder / DATABASE}"
        client = MlflowClient(tracking_uri=address, registry_uri=address)
        found = client.get_experiment_by_name(self.experiment)
        if found is None:
            return client, client.create_experiment(self.experiment, (self.folder / "artifacts").as_uri())
        if found.lifecycle_stage != "active":
            raise UserError(f"its experiment {self.experiment} is deleted; restore it, or name another")
        return client, found.experiment_id


def _log(client: "MlflowClient", experiment_id: str, record: dict[str, Any], file: Path) -> None:
    from mlflow.entities import Metric, Param

    tags = {RUN_TAG: record["name"], "draftbench.command": record["command"], "draftbench.metric": record["metric"]}
    tags |= {key: str(value) for key, value in flattened(record["signature"], "signature.") if value is not None}
    if record["notes"]:
        tags["mlflow.note.content"] = "\n\n".join(record["notes"])  # the run's description
    settings = [(key, value) for key, value in flattened(record["config"]) if key not in NOT_SETTINGS]
    figures = {key: value for key, value in flattened(record) if key in FIGURES or key.startswith(BREAKDOWNS)}
    figures["wer_low"], figures["wer_high"] = record["wer_interval"]
    now_ms = round(time.time() * 1000)

    run_id = client.create_run(experiment_id, tags=tags, run_name=record["name"]).info.run_id
    client.log_batch(
        run_id,
        metrics=[Metric(key, float(value), now_ms, 0) for key, value in figures.items() if value is not None],
        params=[Param(key, str(value)) for key, value in settings if value is not None],
    )
    client.log_artifact(run_id, str(file))
    client.set_terminated(run_id)
