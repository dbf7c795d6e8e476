"""`draftbench [-m] KEY=VALUE...`: one run or a sweep, then the report."""

import argparse
import re
import sys
import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING

from bench import __version__
from bench.cli.arguments import PRIMARY_CONFIG, ConfigFiles, configure_libraries, settings_parser
from bench.config.checks import KEYS_OF_METHOD, SEARCH_KEYS
from bench.config.choices import Method
from bench.errors import UserError
from bench.paths import CONFIGS

if TYPE_CHECKING:
    from bench.cli.settings import Request
    from bench.config.run import RunConfig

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
  draftbench experiment=leaderboard model=granite-4.1-2b
  draftbench experiment=search model=granite-4.0-1b dataset=ami hydra/callbacks=mlflow"""
REAL_THING = """
That was granite-mini, a miniature that knows only four synthetic voices. For the real thing, on a GPU:
  draftbench -m model=granite-4.0-1b dataset=librispeech_clean decoding=ar,speculative"""
CFG_PARTS = ("job", "hydra", "all")
INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
OPTIONAL_VALUES = {"--cfg": CFG_PARTS, "-c": CFG_PARTS, "--info": INFO_TOPICS, "-i": INFO_TOPICS}  # the default first


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    args = _parser().parse_intermixed_args(_with_default_values(argv))
    if (args.resolve or args.package) and not args.cfg:
        raise UserError("--resolve and --package go with --cfg")

    from bench.cli import application  # Hydra would slow --help down
    from bench.cli.completion import complete
    from bench.cli.settings import read_request

    files = ConfigFiles.of(args)
    if args.shell_completion:
        complete(args.settings)
        return 0
    if args.hydra_help:
        application.hydra_main(application.no_task, files, ["--hydra-help"])
    is_demo = not (args.settings or args.cfg or args.info or files.config_path or files.config_name != PRIMARY_CONFIG)
    arguments = ["experiment=demo"] if is_demo else args.settings
    request = read_request(arguments, args.multirun, files)
    if args.cfg:
        application.show_config(request, args.cfg, args.package, args.resolve)
        return 0
    if args.info:
        application.show_info(request, args.info)
        return 0
    application.check_request(request)
    configure_libraries()
    configs = [one.run for one in request.jobs]
    _note_ignored_keys(arguments, configs)
    if args.dry_run:
        return _list(configs, request.searches)
    if args.fetch:
        return _fetch(configs)
    status = _run(request, arguments)
    if "experiment=demo" in arguments and configs[0].model.id == "bundled:granite-mini":
        print(REAL_THING)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = settings_parser("", DESCRIPTION, f"{EXAMPLES}\n\n{_presets()}")
    add = parser.add_argument
    add("settings", nargs="*", metavar="KEY=VALUE", help="or a YAML file of settings, such as best.yaml")
    add("-m", "--multirun", action="store_true", help="run every combination of the values")
    add("--resolve", action="store_true", help="with --cfg: fill in each ${...}")
    add("-p", "--package", metavar="KEY", help="with --cfg: print only this part, such as decoding")
    add("--version", action="version", version=__version__)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--dry-run", action="store_true", help="list the jobs, and which are done already")
    add("--fetch", action="store_true", help="download all that the jobs need, and stop")
    add("-c", "--cfg", nargs="?", choices=CFG_PARTS, help="print every key with its value, or Hydra's own, and stop")
    add("-i", "--info", nargs="?", choices=INFO_TOPICS, metavar="TOPIC", help=f"ask Hydra: {', '.join(INFO_TOPICS)}")
    add("-sc", "--shell-completion", action="store_true", help='tab completion: eval "$(draftbench -sc install=bash)"')
    add("--hydra-help", action="store_true", help="Hydra's own help")
    return parser


def _with_default_values(argv: list[str]) -> list[str]:
    """argparse would take the setting after a bare --cfg for its value."""
    filled = []
    for argument, following in zip(argv, [*argv[1:], ""], strict=False):
        filled.append(argument)
        if argument in OPTIONAL_VALUES and not re.fullmatch(r"[a-z][a-z-]*", following):
            filled.append(OPTIONAL_VALUES[argument][0])
    return filled


def _note_ignored_keys(arguments: list[str], configs: list["RunConfig"]) -> None:
    methods = {config.decoding.method for config in configs}
    used = {key for method in methods for key in KEYS_OF_METHOD.get(method, SEARCH_KEYS)}
    typed = (argument.partition("=")[0].partition("decoding.")[2] for argument in arguments)
    if ignored := [key for key in typed if key in KEYS_OF_METHOD[Method.speculative] and key not in used]:
        print(f"Note: decoding.{ignored[0]} changes nothing here: did you mean decoding=speculative?", file=sys.stderr)


def _run(request: "Request", arguments: list[str]) -> int:
    from bench.cli.running import run_request
    from bench.report.build import build_report
    from bench.runner.workers import Workers

    workers = Workers.join()
    outcome, tunings = run_request(request, arguments, workers)
    if workers.leads:
        for folder in outcome.results_dirs:
            build_report(folder, [run.name for run in outcome.runs])
        for tuning in tunings:
            tuning.show()
    return 1 if outcome.failures else 0


def _list(configs: list["RunConfig"], searches: bool) -> int:
    from bench.runner.jobs import plan_sweep
    from bench.runner.sweep import Sweep, describe, describe_unavailable, reason_of

    plan = plan_sweep(replace(config, streaming=True) for config in configs)  # the same runs, with no audio fetched
    if searches:
        print("The sweeper chooses its jobs as it goes. These have each of its choices and the ends of its ranges:")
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
    for group in ("model", "dataset", "suite", "decoding", "task", "scenario", "experiment"):
        names = ", ".join(sorted(path.stem for path in (CONFIGS / group).glob("*.yaml")))
        lines.append(
            textwrap.fill(
                names, 80, initial_indent=f"  {group + '=':12}", subsequent_indent=" " * 14, break_on_hyphens=False
            )
        )
    return "\n".join(lines)
