"""draftbench as a Hydra application: its entry point, its folders, and the flags that Hydra answers itself."""

import io
import logging
import sys
import uuid
from collections.abc import Sequence
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path

import hydra
import yaml
from hydra.core.utils import env_override
from hydra.types import TaskFunction

from bench.cli.arguments import ConfigFiles
from bench.cli.composing import VERSION_BASE, hydra_session, primary_folder, replaced
from bench.cli.schema import Settings
from bench.cli.settings import Request, credentials, masked
from bench.config.overrides import literal
from bench.errors import UserError

JOB_RECORD = "result.json"  # a copy of run.json in a job's folder; under that name it would count as another run
# Hydra always makes a job's folder. A command that asks nothing of Hydra gets one that exists, and no files in it.
NO_FOLDERS = ("hydra.run.dir=.", "hydra.sweep.dir=.", "hydra.sweep.subdir=.", "hydra.output_subdir=null")


def hydra_main(task: TaskFunction, files: ConfigFiles, argv: Sequence[str]) -> None:
    """Run `task` under `hydra.main`, as if `argv` were the program's arguments."""
    # With HYDRA_FULL_ERROR Hydra raises its errors, which it would otherwise print with a traceback.
    with hydra_session(files), replaced(sys, "argv", [sys.argv[0], *argv]), env_override({"HYDRA_FULL_ERROR": "1"}):
        hydra.main(primary_folder(files), files.config_name, version_base=VERSION_BASE)(task)()


def run(request: Request, task: TaskFunction, folder: Path | None) -> None:
    """Have Hydra run the request's jobs, with its files in `folder`."""
    mode = ["--multirun"] if request.multirun else []
    overrides = masked(request.overrides, request.jobs)
    hydra_main(task, request.files, [*mode, *overrides, *_hydra_overrides(request, folder)])


def folder_of(request: Request) -> Path | None:
    """For Hydra's files: the folder that the request names, or a new one in the results if it needs any."""
    if request.folder:
        return request.folder
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"
    return request.jobs[0].results_path.resolve() / "logs" / name if request.needs_hydra else None


def check_request(request: Request) -> None:
    """Refuse settings of Hydra's with which the jobs could not be right."""
    if request.hydra.job.chdir:
        raise UserError("hydra.job.chdir would move results_dir and every relative path: set results_dir instead")
    most = request.hydra.sweeper.get("max_batch_size")
    if not request.searches and most is not None and not (isinstance(most, int) and most > 0):
        raise UserError(f"hydra.sweeper.max_batch_size={most} must be a whole number above 0, or null")
    if request.launches or request.searches:
        for key in (key for job in request.jobs for key in credentials(job)):
            raise UserError(f"{key} holds a credential, which a launcher or a sweeper would write to its files")


def show_config(request: Request, part: str, package: str | None, resolve: bool) -> None:
    """`--cfg`: Hydra's own settings once, or else a YAML document for each job."""
    if part == "hydra" and resolve and not package:
        # Hydra would drop the job's keys before it resolves its own settings, which may refer to them.
        with redirect_stdout(io.StringIO()) as printed:
            show_config(request, part, "hydra", resolve)
        own = {key: value for key, value in yaml.safe_load(printed.getvalue()).items() if not key.endswith("help")}
        print(yaml.safe_dump({"hydra": own}, sort_keys=False), end="")
        return
    flags = ["--cfg", "all", "--package", package] if package else ["--cfg", part]
    for number, job in enumerate(request.jobs[:1] if part == "hydra" or request.searches else request.jobs):
        if number:
            print("---")
        _show(request, job, [*flags, "--resolve"] if resolve else flags)


def show_info(request: Request, topic: str) -> None:
    """`--info`, for the first job."""
    level = logging.root.level
    try:
        with replaced(logging.root, "handlers", []):  # Hydra prints it through the root logger, and leaves that open
            _show(request, request.jobs[0], ["--info", topic])
    finally:
        logging.root.setLevel(level)


def _show(request: Request, job: Settings, flags: list[str]) -> None:
    language = [] if job.language_named else [f"dataset.language={job.dataset.language}"]  # not its interpolation
    overrides = [*masked(job.overrides, [job]), *language, *_hydra_overrides(request, folder_of(request))]
    hydra_main(no_task, request.files, [*flags, *overrides])


def no_task(_: object) -> None:
    """The task of a command that runs no job."""


def _hydra_overrides(request: Request, folder: Path | None) -> list[str]:
    """The user's, and what they leave open."""
    overrides = list(request.hydra_overrides)
    if not request.searches:  # also where Hydra's basic sweeper is named
        overrides.append("hydra/sweeper=planned")
    if folder is None:
        return [*overrides, *NO_FOLDERS]
    return [*overrides, f"hydra.{'sweep' if request.multirun else 'run'}.dir={literal(str(folder))}"]
