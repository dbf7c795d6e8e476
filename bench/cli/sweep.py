"""`draftbench [-m] KEY=VALUE...`: one run or a sweep, then the report."""

import sys
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench import __version__
from bench.cli.arguments import configure_libraries, read_arguments, settings_parser
from bench.config.checks import KEYS_OF_METHOD, SEARCH_KEYS
from bench.config.overrides import plain
from bench.paths import CONFIGS

if TYPE_CHECKING:
    from bench.config.run import RunConfig
    from bench.config.tune import TuneConfig

DESCRIPTION = """Benchmark speech recognition: plain AR generation against self-speculative decoding.

  draftbench                       the demo, offline
  draftbench [-m] KEY=VALUE...     one run, or with -m a sweep over a,b,c; then the report
  draftbench tune KEY=VALUE...     a whole grid of thresholds from one pass
  draftbench transcribe FILE...    audio files to text, JSON, SRT or RTTM
  draftbench score PATH...         WER of manifests, ours or the leaderboard's
  draftbench report [RESULTS_DIR]  tables, figures and a page from stored runs
  draftbench compare OLD NEW       regression check: exit 0 fine, 1 regressed, 2 not comparable
  draftbench eval --model_id ...   the leaderboard script's own flags and output
  draftbench check KEY=VALUE...    the packed engine against stock transformers"""
EXAMPLES = """examples:
  draftbench -m model=granite-4.0-1b dataset=librispeech_clean decoding=ar,speculative
  draftbench model.id=openai/whisper-tiny dataset.path=my/manifest.jsonl
  draftbench experiment=leaderboard model=granite-4.1-2b"""
REAL_THING = """
That was granite-mini, a miniature that knows only four synthetic voices. For the real thing, on a GPU:
  draftbench -m model=granite-4.0-1b dataset=librispeech_clean decoding=ar,speculative"""


def main(argv: list[str]) -> int:
    parser = settings_parser("", DESCRIPTION, f"{EXAMPLES}\n\n{_presets()}")
    parser.add_argument(
        "settings", nargs="*", metavar="KEY=VALUE", help="or a YAML file of settings, such as best.yaml"
    )
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of the values")
    parser.add_argument("--dry-run", action="store_true", help="list the jobs, and which are done already")
    parser.add_argument("--cfg", action="store_true", help="print every key with its value, and stop")
    parser.add_argument("--version", action="version", version=__version__)
    args = parser.parse_intermixed_args(argv)

    if args.cfg and "job" in args.settings:  # as Hydra spells it
        args.settings.remove("job")
    arguments = args.settings or ([] if args.cfg else ["experiment=demo"])
    settings = read_arguments(args, arguments)
    if args.cfg:
        import yaml

        print(yaml.safe_dump_all(map(plain, settings), sort_keys=False), end="")
        return 0
    configure_libraries()
    configs = [one.run for one in settings]
    _note_ignored_keys(arguments, configs)
    if args.dry_run:
        return _list(configs)
    hydra_arguments = [argument for argument in arguments if argument.lstrip("+").startswith(("hydra/", "hydra."))]
    status = _run(configs, settings[0].tune, hydra_arguments, args.config_dir)
    if "experiment=demo" in arguments and configs[0].model.id == "bundled:granite-mini":
        print(REAL_THING)
    return status


def _note_ignored_keys(arguments: list[str], configs: list["RunConfig"]) -> None:
    methods = {config.decoding.method for config in configs}
    used = {key for method in methods for key in KEYS_OF_METHOD.get(method, SEARCH_KEYS)}
    typed = (argument.partition("=")[0].partition("decoding.")[2] for argument in arguments)
    if ignored := [key for key in typed if key in KEYS_OF_METHOD["speculative"] and key not in used]:
        print(f"Note: decoding.{ignored[0]} changes nothing here: did you mean decoding=speculative?", file=sys.stderr)


def _run(configs: list["RunConfig"], tune: "TuneConfig", hydra_arguments: list[str], config_dir: Path | None) -> int:
    from bench.report.build import build_report
    from bench.runner.jobs import plan_jobs
    from bench.runner.sweep import Sweep
    from bench.runner.workers import Workers
    from bench.tuning.tune import plan_tunings, run_tuning

    workers, planned = Workers.join(), []
    sweep = Sweep(workers)
    if any(argument.startswith("hydra/launcher=") for argument in hydra_arguments):
        from bench.cli.launcher import launch

        outcome = launch(configs, hydra_arguments, config_dir)
    else:
        jobs = plan_jobs(configs)
        # The first speculative setting stands for all: its thresholds are what a tuning varies.
        tuned = [config for config in configs if config.decoding.method == "speculative" and tune.after_sweep]
        first = [one for one in tuned if replace(one, dataset=tuned[0].dataset) == tuned[0] and one.engine == "packed"]
        planned = plan_tunings(first, tune)
        outcome = sweep.run_all(jobs)
    workers.leave()
    if workers.leads and outcome.runs:
        sweep.workers = Workers()  # the others are done
        tunings = [run_tuning(*sets, tune, sweep) for sets in planned if not outcome.failures]
        for folder in dict.fromkeys(run.config["results_dir"] for run in outcome.runs):
            build_report(Path(folder).expanduser(), [run.name for run in outcome.runs])
        for tuning in tunings:
            tuning.show()
    return 1 if outcome.failures else 0


def _list(configs: list["RunConfig"]) -> int:
    from bench.runner.jobs import plan_jobs
    from bench.runner.sweep import Sweep, describe
    from bench.store.parts import read_parts
    from bench.store.runs import RECORD

    sweep = Sweep()
    for job in plan_jobs(replace(config, streaming=True) for config in configs):  # the same runs, with no audio fetched
        folder, _ = sweep.locate(job)
        state = "done" if (folder / RECORD).exists() else "begun" if read_parts(folder) else "to do"
        print(f"{state:5}  {describe(job)}  {folder}")
    return 0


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
