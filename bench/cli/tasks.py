"""The task functions that Hydra calls for each job of a run, a grid or a search."""

import getpass
import json
import os
import shutil
import socket
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import cast

import torch
from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn
from omegaconf import DictConfig, OmegaConf

from bench.cli.application import JOB_RECORD
from bench.cli.arguments import configure_libraries
from bench.cli.schema import settings_of
from bench.cli.search import objective_values
from bench.digest import digest
from bench.errors import UserError
from bench.records import Run
from bench.runner.jobs import Job, plan_jobs
from bench.runner.progress import say
from bench.runner.sweep import Outcome, Sweep, describe, reason_of
from bench.store.runs import RECORD, read_run


class JobFailedError(UserError):
    """Tells Hydra of a failure that is already printed and stored."""


class Task:
    """Runs jobs in this process, where one `Sweep` keeps the model and the audio from each job for the next.

    `lines` holds the overrides of a grid's jobs, in the order in which `PlannedSweeper` launches them.
    """

    def __init__(self, sweep: Sweep, lines: Sequence[Sequence[str]] = ()) -> None:
        self.sweep = sweep
        self.lines = lines
        self.outcome = Outcome()

    def run(self, job: Job, label: str) -> Run:
        """The job's run, which also joins `outcome`. A failure raises `JobFailedError`."""
        title = f"[{label}] {describe(job)}"
        try:
            run = self.sweep.run(job, title)
        except Exception as error:
            reason = reason_of(error)
        else:
            self.outcome.runs.append(run)
            return run
        raise self.fail(title, reason)  # Hydra keeps it; outside the handler it holds none of the job's tensors

    def fail(self, title: str, reason: str) -> JobFailedError:
        """Print a failure, add it to `outcome`, and give the error that tells Hydra."""
        self.outcome.failures.append(reason)
        say(f"{title}: FAILED: {reason}")
        return JobFailedError(reason)

    def collect(self, returns: Sequence[JobReturn]) -> None:
        """Take what a launcher returns. Jobs that ran in this process have told all."""


class PlannedTask(Task):
    """A grid's jobs, which were found and checked together."""

    def __init__(self, sweep: Sweep, lines: Sequence[Sequence[str]], jobs: Sequence[Job], has_folders: bool) -> None:
        super().__init__(sweep, lines)
        self._jobs = jobs
        self._has_folders = has_folders

    def __call__(self, _: DictConfig) -> Run:
        """Run the job that Hydra has come to."""
        run = self.run_number(_job_number())
        if self._has_folders:
            _copy_record(run)
        return run

    def run_number(self, number: int) -> Run:
        """Run the job at this place in the plan, counted from 0."""
        return self.run(self._jobs[number], f"{number + 1}/{len(self._jobs)}")


class ComposedTask(Task):
    """Jobs that are known only by their configs: those that a search chooses, and those in another process."""

    def __init__(
        self, sweep: Sweep, lines: Sequence[Sequence[str]], launched: bool, objective: list[str] | None = None
    ) -> None:
        super().__init__(sweep, lines)
        self._launched = launched
        self._objective = objective
        self._outcome_file = f"outcome-{uuid.uuid4().hex[:8]}.json"  # a folder may hold those of earlier commands

    def __call__(self, config: DictConfig) -> Run | float | tuple[float, ...]:
        """Run the job. A search gets the values of its objective, and a grid the run."""
        if self._launched:
            configure_libraries()
        try:
            return self._run(config)
        finally:
            if self._launched and self._objective:
                runs = [str(_folder_of(run)) for run in self.outcome.runs]
                told = json.dumps({"runs": runs, "failures": self.outcome.failures})
                (_job_folder() / self._outcome_file).write_text(told)

    def _run(self, config: DictConfig) -> Run | float | tuple[float, ...]:
        label = f"{'trial' if self._objective else 'job'} {_job_number() + 1}"
        try:
            (job,) = plan_jobs([settings_of(config).run])
            # A local executor starts all jobs at once on the same device, where they would slow each other.
            with _device_lock(job.config.device) if self._launched else nullcontext():
                run = self.run(job, label)
            _copy_record(run)
            return objective_values(run, self._objective) if self._objective else run
        except JobFailedError:
            raise
        except UserError as error:  # a search can combine values that passed one at a time
            raise self.fail(f"[{label}]", reason_of(error)) from error

    def collect(self, returns: Sequence[JobReturn]) -> None:
        """Add the runs and failures of other processes to `outcome`."""
        for job in returns:
            try:
                self.outcome.runs.append(job.return_value)
            except Exception as error:
                self.fail("A launched job", reason_of(error))

    def collect_trials(self, folder: Path) -> None:
        """The same for a search, where only the sweeper sees what the jobs return, from their folders."""
        for file in sorted(folder.rglob(self._outcome_file)):
            told = json.loads(file.read_text())
            self.outcome.runs += [read_run(Path(name)) for name in told["runs"]]
            for reason in told["failures"]:
                self.fail("A launched job", reason)


def _job_number() -> int:
    return OmegaConf.select(cast(DictConfig, HydraConfig.get()), "job.num", default=0)  # a lone run has none


def _copy_record(run: Run) -> None:
    """Callbacks find the record in the job's folder, wherever the job ran and whatever it returns."""
    shutil.copyfile(_folder_of(run) / RECORD, _job_folder() / JOB_RECORD)


def _folder_of(run: Run) -> Path:
    return Path(run.config["results_dir"]).expanduser() / "runs" / run.name


def _job_folder() -> Path:
    return Path(HydraConfig.get().runtime.output_dir)


def _device_lock(device: str) -> FileLock:
    if device == "cpu":
        cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
        key = digest([getpass.getuser(), socket.gethostname(), cores])
    else:
        key = f"{getpass.getuser()}-{torch.cuda.get_device_properties(device).uuid}"
    return FileLock(Path(tempfile.gettempdir()) / f"draftbench-{key}.lock")
