"""Running what a command line asks for: every job is checked, and then Hydra calls each."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hydra.errors import HydraException

from bench.cli import application
from bench.cli.grammar import key_of
from bench.cli.schema import Settings
from bench.cli.search import check_storage, objective_of
from bench.cli.settings import Request, masked
from bench.cli.tasks import ComposedTask, JobFailedError, PlannedTask
from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.errors import UserError
from bench.runner.jobs import Job, Unavailable, plan_sweep
from bench.runner.progress import say
from bench.runner.scenarios import check_rate_is_read
from bench.runner.sweep import Outcome, Sweep, fail_unavailable, reason_of
from bench.runner.workers import Workers
from bench.text import counted
from bench.tuning.result import Tuning
from bench.tuning.tune import plan_tunings, run_tunings


def run_request(
    request: Request, arguments: Sequence[str], workers: Workers, under_hydra: bool = True
) -> tuple[Outcome, list[Tuning]]:
    """Run and store the jobs, and the tunings that close an experiment. `arguments` are what the user typed.

    Without `under_hydra`, a grid in this process is run with no call of `hydra.main`.
    """
    check_rate_is_read(request.jobs)
    if not (request.launches or request.searches):
        return _run_grid(request, arguments, workers, under_hydra)
    if workers.count > 1:
        raise UserError("torchrun's workers share each job, so they take no launcher and no search")
    outcome = _search(request) if request.searches else _launch(request)
    if request.jobs[0].tune.after_sweep and outcome.runs:
        _say_no_tuning("a sweeper chose the jobs" if request.searches else "the jobs ran elsewhere")
    return outcome, []


def _run_grid(
    request: Request, arguments: Sequence[str], workers: Workers, under_hydra: bool
) -> tuple[Outcome, list[Tuning]]:
    configs = [one.run for one in request.jobs]
    tune = request.jobs[0].tune
    plan = plan_sweep(configs)
    if workers.leads:
        _note_ignored_keys(plan.jobs, arguments)
    planned = plan_tunings(_tuned_after(configs), tune) if tune.after_sweep and not plan.unavailable else []

    lines = [_line(request.jobs[job.position]) for job in plan.jobs]
    task = PlannedTask(Sweep(workers), lines, plan.jobs, has_folders=request.needs_hydra)
    outcome = task.outcome
    if workers.leads:
        outcome.failures += fail_unavailable(plan.unavailable)
    if under_hydra and workers.leads:  # callbacks and folders are for one worker only
        _run_under_hydra(request, task)
    else:
        for number in range(len(plan.jobs)):
            with suppress(JobFailedError):
                task.run_number(number)
    workers.leave()
    if not (workers.leads and outcome.runs):
        return outcome, []
    if tune.after_sweep and outcome.failures:
        _say_no_tuning("a job failed")
    task.sweep.workers = Workers()  # the others are done
    tunings, failed = run_tunings([] if outcome.failures else planned, task.sweep)
    outcome.failures += failed
    return outcome, tunings


def _launch(request: Request) -> Outcome:
    distinct, unavailable = _checked_without_devices(request.jobs)
    task = ComposedTask(Sweep(), [_line(one) for one in distinct], launched=True)
    task.outcome.failures += fail_unavailable(unavailable)
    say(f"Launching {counted(len(distinct), 'job')}")
    _run_under_hydra(request, task)
    return task.outcome


def _search(request: Request) -> Outcome:
    objective = objective_of(request.jobs[0].objective, request.hydra.sweeper)
    check_storage(request.hydra.sweeper)
    if request.launches:
        _checked_without_devices(request.jobs)
    else:
        plan_sweep(one.run for one in request.jobs)
    task = ComposedTask(Sweep(), (), launched=request.launches, objective=objective)
    folder = _run_under_hydra(request, task)
    outcome = task.outcome
    if request.launches and folder:
        task.collect_trials(folder)
    outcome.runs = list({run.name: run for run in outcome.runs}.values())  # a search can come to a setting twice
    return outcome


def _run_under_hydra(request: Request, task: PlannedTask | ComposedTask) -> Path | None:
    """Returns the folder of Hydra's files, if there are any."""
    folder = application.folder_of(request)
    if folder:
        say(f"Hydra's files go to {folder}")
    try:
        application.run(request, task, folder)
    except JobFailedError:  # it ends a lone run and a search, and the task has its reason
        pass
    except (UserError, HydraException):
        raise
    except Exception as error:  # each plugin has its own
        if not (request.launches or request.searches):
            raise
        plugin = "sweeper" if request.searches else "launcher"
        raise UserError(f"the {plugin} failed ({reason_of(error)}); the same command reuses what is stored") from error
    return folder


def _checked_without_devices(jobs: Sequence[Settings]) -> tuple[list[Settings], list[Unavailable]]:
    """The distinct jobs, checked as if for a CPU, since the machine that submits them need not have their device."""
    by_placement = defaultdict(list)
    for one in jobs:
        by_placement[one.device, one.dtype].append(one)
    distinct: list[Settings] = []
    unavailable: list[Unavailable] = []
    for group in by_placement.values():
        plan = plan_sweep(replace(one.run, device="cpu") for one in group)
        distinct += [group[job.position] for job in plan.jobs]
        unavailable += plan.unavailable
    return distinct, unavailable


def _line(job: Settings) -> list[str]:
    return masked(job.overrides, [job])


def _note_ignored_keys(jobs: Sequence[Job], arguments: Sequence[str]) -> None:
    typed = set(map(key_of, arguments))
    for name, key in sorted({(job.model.source.name, key) for job in jobs for key in job.model.ignored_keys & typed}):
        say(f"Note: {key} changes nothing for {name}, and is left out of its signature.")


def _say_no_tuning(reason: str) -> None:
    say(f"The closing tuning is left out, since {reason}: `draftbench tune` makes it.")


def _tuned_after(configs: list[RunConfig]) -> list[RunConfig]:
    """The first speculative setting, on each data set. It stands for all: its thresholds are what a tuning varies."""
    tunable = [one for one in configs if one.decoding.method == Method.speculative and one.engine == EngineName.packed]
    return [
        one
        for one in tunable
        if replace(one, dataset=tunable[0].dataset, language_named=tunable[0].language_named) == tunable[0]
    ]
