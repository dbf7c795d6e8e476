"""A sweep's jobs through one of Hydra's launchers, such as submitit's for Slurm."""

import getpass
import os
import socket
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock
from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext

from bench.cli.arguments import configure_libraries
from bench.cli.settings import Launcher, composed, hydra_session, preset_loader
from bench.config.overrides import flattened, literal, plain, scrubbed
from bench.config.run import RunConfig
from bench.digest import digest
from bench.errors import UserError
from bench.runner.jobs import plan_jobs, plan_sweep
from bench.runner.progress import say
from bench.runner.sweep import Outcome, Sweep, fail_unavailable, reason_of


def launch(configs: Sequence[RunConfig], launcher: Launcher) -> Outcome:
    """Check all jobs here, hand the distinct ones to the launcher, and wait for them."""
    _refuse_credentials(configs)
    # As if for a CPU, since the machine that submits need not have the jobs' device.
    plan = plan_sweep(replace(config, device="cpu") for config in configs)
    placements = dict.fromkeys((config.device, config.dtype) for config in configs)
    placed = (replace(job.config, device=device, dtype=dtype) for job in plan.jobs for device, dtype in placements)
    distinct = list({repr(config): config for config in placed}.values())
    outcome = Outcome(failures=fail_unavailable(plan.unavailable))
    for job in _launched(distinct, launcher):
        done = job.return_value if job.status == JobStatus.COMPLETED else Outcome(failures=[str(job._return_value)])
        outcome.extend(done)
        for failure in done.failures:
            say(f"FAILED: {failure}")
    return outcome


def _refuse_credentials(configs: Sequence[RunConfig]) -> None:
    for config in configs:
        for key, value in flattened(plain(config)):
            if scrubbed(value) != value:
                raise UserError(f"{key} holds a credential, which a launcher would write to its files: take it out")


def _launched(configs: list[RunConfig], launcher: Launcher) -> Sequence[JobReturn]:
    logs = configs[0].results_path.resolve() / "logs" / uuid.uuid4().hex[:8]
    line = [f"hydra.sweep.dir={literal(str(logs))}", "hydra.output_subdir=null", "hydra.job.name=draftbench"]
    with hydra_session():
        config = composed([*line, *launcher.overrides])
        HydraConfig.instance().set_config(config)
        context = HydraContext(preset_loader(), Callbacks())
        plugin = Plugins.instance().instantiate_launcher(context, partial(_work, configs), config)
        say(f"Launching {len(configs)} jobs; their logs are in {logs}")
        try:
            return plugin.launch([[] for _ in configs], initial_job_idx=0)
        except Exception as error:  # each launcher has its own
            problem = f"the launcher failed ({reason_of(error)}); the same command goes on from what is stored"
            raise UserError(problem) from error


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
