"""A sweep's jobs through one of Hydra's launchers, such as submitit's for Slurm."""

import getpass
import os
import socket
import tempfile
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext

from bench.cli.arguments import configure_libraries
from bench.cli.settings import composed, hydra_session, search_path
from bench.config.overrides import literal
from bench.config.run import RunConfig
from bench.digest import digest
from bench.errors import UserError
from bench.runner.jobs import plan_jobs
from bench.runner.progress import say
from bench.runner.sweep import Outcome, Sweep


def launch(configs: list[RunConfig], hydra_arguments: list[str], config_dir: Path | None) -> Outcome:
    # Checked here as if for a CPU, since the machine that submits need not have the jobs' device.
    planned = plan_jobs(replace(config, device="cpu") for config in configs)
    placements = dict.fromkeys((config.device, config.dtype) for config in configs)
    distinct = [replace(job.config, device=device, dtype=dtype) for job in planned for device, dtype in placements]
    distinct = list({repr(config): config for config in distinct}.values())
    logs = configs[0].results_path.resolve() / "logs" / uuid.uuid4().hex[:8]
    line = [f"hydra.sweep.dir={literal(str(logs))}", "hydra.output_subdir=null", "hydra.job.name=draftbench"]
    with hydra_session():
        config = composed([*line, *hydra_arguments, *search_path(config_dir)])
        HydraConfig.instance().set_config(config)
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks())
        launcher = Plugins.instance().instantiate_launcher(context, partial(_work, distinct), config)
        say(f"Launching {len(distinct)} jobs; their logs are in {logs}")
        try:
            returned = launcher.launch([[] for _ in distinct], initial_job_idx=0)
        except Exception as error:  # each launcher has its own
            reason = " ".join(str(error).split())[:300]
            raise UserError(f"the launcher failed ({reason}); the same command goes on from what is stored") from error
    outcome = Outcome()
    for job in returned:
        done = job.return_value if job.status == JobStatus.COMPLETED else Outcome(failures=[str(job._return_value)])
        outcome.runs += done.runs
        outcome.failures += done.failures
    for failure in outcome.failures:
        say(f"FAILED: {failure}")
    return outcome


def _work(configs: list[RunConfig], _: object) -> Outcome:
    configure_libraries()
    jobs = plan_jobs([configs[HydraConfig.get().job.num]])
    # A local executor starts all jobs at once on the same device, where they would slow each other.
    with FileLock(Path(tempfile.gettempdir()) / f"draftbench-{_device_key(jobs[0].config.device)}.lock"):
        return Sweep().run_all(jobs)


def _device_key(device: str) -> str:
    if device != "cpu":
        return f"{getpass.getuser()}-{torch.cuda.get_device_properties(device).uuid}"
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return digest([getpass.getuser(), socket.gethostname(), cores])
