"""`draftbench [-m] KEY=VALUE...`: one run or a sweep, then the report."""

import sys
import textwrap
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from bench import __version__
from bench.cli.arguments import configure_libraries, read_arguments, settings_parser
from bench.config.checks import KEYS_OF_METHOD, SEARCH_KEYS
from bench.config.choices import EngineName, Method
from bench.config.overrides import plain, scrubbed
from bench.errors import UserError
from bench.paths import CONFIGS

if TYPE_CHECKING:
    from bench.cli.settings import Settings
    from bench.config.run import RunConfig
    from bench.runner.sweep import Outcome
    from bench.runner.workers import Workers
    from bench.tuning.result import Tuning

DESCRIPTION = """Benchmark speech recognition: plain AR generation against self-speculative decoding.

  draftbench                       the demo, offline
  draftbench [-m] KEY=VALUE...     one run, or with -m a sweep over a,b,c; then the report
  draftbench tune KEY=VALUE...     a whole grid of thresholds from one pass
  draftbench transcribe FILE...    audio files to text, JSON, SRT or RTTM
  draftbench score PATH...         WER of manifests, ours or the leaderboard's
  draftbench report [RESULTS_DIR]  tables, figures and a page from stored runs
  draftbench compare OLD NEW       regression check: exit 0 fine, 1 regressed, 2 not comparable
  draftbench eval --model_id ...   the leaderboard runners' own flags and output
  draftbench submit [RESULTS_DIR]  the files of a leaderboard submission; uploads nothing
  draftbench check KEY=VALUE...    the packed engine against stock transformers"""
EXAMPLES = """examples:
  draftbench -m model=granite-4.0-1b dataset=librispeech_clean decoding=ar,speculative
  draftbench model.id=openai/whisper-tiny dataset.path=my/manifest.jsonl
  draftbench experiment=leaderboard model=granite-4.1-2b"""
REAL_THING = """
That was granite-mini, a miniature that knows only four synthetic voices. For the real thing, on a GPU:
  draftbench -m model=granite-4.0-1b dataset=librispeech_clean decoding=ar,speculative"""


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    parser = settings_parser("", DESCRIPTION, f"{EXAMPLES}\n\n{_presets()}")
    parser.add_argument(
        "settings", nargs="*", metavar="KEY=VALUE", help="or a YAML file of settings, such as best.yaml"
    )
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of the values")
    parser.add_argument("--dry-run", action="store_true", help="list the jobs, and which are done already")
    parser.add_argument("--fetch", action="store_true", help="download all that the jobs need, and stop")
    parser.add_argument("--cfg", action="store_true", help="print every key with its value, and stop")
    parser.add_argument("--version", action="version", version=__version__)
    args = parser.parse_intermixed_args(argv)

    if args.cfg and "job" in args.settings:  # as Hydra spells it
        args.settings.remove("job")
    arguments = args.settings or ([] if args.cfg else ["experiment=demo"])
    settings = read_arguments(args, arguments, can_launch=True)
    if args.cfg:
        import yaml

        print(yaml.safe_dump_all([scrubbed(plain(one)) for one in settings], sort_keys=False), end="")
        return 0
    configure_libraries()
    configs = [one.run for one in settings]
    _note_ignored_keys(arguments, configs)
    if args.dry_run:
        return _list(settings)
    if args.fetch:
        return _fetch(configs)
    status = _run(settings, arguments)
    if "experiment=demo" in arguments and configs[0].model.id == "bundled:granite-mini":
        print(REAL_THING)
    return status


def _note_ignored_keys(arguments: list[str], configs: list["RunConfig"]) -> None:
    methods = {config.decoding.method for config in configs}
    used = {key for method in methods for key in KEYS_OF_METHOD.get(method, SEARCH_KEYS)}
    typed = (argument.partition("=")[0].partition("decoding.")[2] for argument in arguments)
    if ignored := [key for key in typed if key in KEYS_OF_METHOD[Method.speculative] and key not in used]:
        print(f"Note: decoding.{ignored[0]} changes nothing here: did you mean decoding=speculative?", file=sys.stderr)


def _run(settings: list["Settings"], arguments: list[str]) -> int:
    from bench.report.build import build_report
    from bench.runner.workers import Workers

    workers = Workers.join()
    outcome, tunings = run_sweep(settings, arguments, workers)
    if workers.leads:
        for folder in outcome.results_dirs:
            build_report(folder, [run.name for run in outcome.runs])
        for tuning in tunings:
            tuning.show()
    return 1 if outcome.failures else 0


def run_sweep(settings: list["Settings"], arguments: list[str], workers: "Workers") -> tuple["Outcome", list["Tuning"]]:
    """Run and store the jobs, and the tunings that close an experiment. `arguments` are what the user typed."""
    from bench.runner.jobs import plan_sweep
    from bench.runner.progress import say
    from bench.runner.sweep import Outcome, Sweep, fail_unavailable
    from bench.runner.workers import Workers
    from bench.tuning.tune import plan_tunings, run_tunings

    by_launcher = defaultdict(list)
    for one in settings:
        if one.launcher:
            by_launcher[one.launcher].append(one.run)
    local = [one.run for one in settings if not one.launcher]
    tune = settings[0].tune
    plan = plan_sweep(local)
    typed = {argument.partition("=")[0] for argument in arguments}
    ignored = {(job.model.source.name, key) for job in plan.jobs for key in job.model.ignored_keys & typed}
    for name, key in sorted(ignored) if workers.leads else ():
        say(f"Note: {key} changes nothing for {name}, and is left out of its signature.")
    planned = plan_tunings(_tuned_after(local), tune) if tune.after_sweep and not plan.unavailable else []

    outcome = Outcome(failures=fail_unavailable(plan.unavailable) if workers.leads else [])
    for launcher, configs in by_launcher.items():
        from bench.cli.launcher import launch

        outcome.extend(launch(configs, launcher))
    sweep = Sweep(workers)
    outcome.extend(sweep.run_all(plan.jobs))
    workers.leave()
    tunings: list[Tuning] = []
    if workers.leads and outcome.runs:
        sweep.workers = Workers()  # the others are done
        tunings, failed = run_tunings([] if outcome.failures else planned, sweep)
        if tune.after_sweep and (by_launcher or outcome.failures):
            reason = "a job failed" if outcome.failures else "the jobs ran elsewhere"
            say(f"The closing tuning is left out, since {reason}: `draftbench tune` makes it.")
        outcome.failures += failed
    return outcome, tunings


def _tuned_after(configs: list["RunConfig"]) -> list["RunConfig"]:
    """The first speculative setting, on each data set. It stands for all: its thresholds are what a tuning varies."""
    tunable = [one for one in configs if one.decoding.method == Method.speculative and one.engine == EngineName.packed]
    return [
        one
        for one in tunable
        if replace(one, dataset=tunable[0].dataset, language_named=tunable[0].language_named) == tunable[0]
    ]


def _list(settings: list["Settings"]) -> int:
    from bench.runner.jobs import plan_sweep
    from bench.runner.sweep import Sweep, describe, describe_unavailable, reason_of

    plan = plan_sweep(replace(one.run, streaming=True) for one in settings)  # the same runs, with no audio fetched
    sweep = Sweep()
    for job in plan.jobs:
        folder, _ = sweep.locate(job)
        print(f"{sweep.state(job, folder):5}  {describe(job)}  ({sweep.rows(job).selection.account})  {folder}")
    for unavailable in plan.unavailable:
        print(f"fails  {describe_unavailable(unavailable)}  ({reason_of(unavailable.error)})")
    return 1 if plan.unavailable else 0


def _fetch(configs: list["RunConfig"]) -> int:
    from bench.runner.jobs import plan_sweep
    from bench.runner.prefetch import prefetch
    from bench.runner.progress import say
    from bench.runner.sweep import describe_unavailable, reason_of

    if any(config.streaming for config in configs):
        raise UserError("streaming=true keeps no audio, so there is nothing for --fetch to keep: leave one of them out")
    plan = plan_sweep(replace(config, device="cpu") for config in configs)  # this machine need not have their device
    prefetch(plan.jobs)
    for unavailable in plan.unavailable:
        say(f"{describe_unavailable(unavailable)}: FAILED: {reason_of(unavailable.error)}")
    return 1 if plan.unavailable else 0


def _presets() -> str:
    lines = ["presets:"]
    for group in ("model", "dataset", "suite", "decoding", "task", "experiment"):
        names = ", ".join(sorted(path.stem for path in (CONFIGS / group).glob("*.yaml")))
        lines.append(
            textwrap.fill(
                names, 80, initial_indent=f"  {group + '=':12}", subsequent_indent=" " * 14, break_on_hyphens=False
            )
        )
    return "\n".join(lines)
