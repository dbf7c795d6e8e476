"""`draftbench submit`: from stored runs, the files that the Open ASR Leaderboard asks for. It uploads nothing."""

import argparse
import math
import re
from dataclasses import fields
from pathlib import Path

from bench.errors import UserError
from bench.text import printable

_BOARDS = ("shortform", "longform", "multilingual")


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    args = _parser().parse_args(argv)

    from bench.analysis.model_facts import ModelFacts, model_facts
    from bench.analysis.results import read_results
    from bench.analysis.submission import choose_runs
    from bench.report.submission.checklist import CHECKLIST, checklist, checklist_text
    from bench.report.submission.folder import write_folder
    from bench.report.submission.results import result_files
    from bench.report.submission.runner import runner_files
    from bench.scoring.suites import CURRENT, load_suite

    results_dir = args.results_dir.expanduser()
    folder = args.out.expanduser()
    results = read_results(results_dir / "runs")
    if not results.runs:
        raise UserError(results.problems[0] if results.problems else f"{results_dir} has no stored runs in runs/")
    if folder.resolve().is_relative_to((results_dir / "runs").resolve()):
        raise UserError(f"--out {folder} is among the stored runs: name another folder")
    suites = [load_suite(name) for name in CURRENT if name.startswith(args.board or _BOARDS)]
    only = dict(args.only) | ({"model": args.model} if args.model else {})
    submission = choose_runs(results.current, suites, only, rehearsal=args.rehearse)
    given = ModelFacts(**{fact.name: getattr(args, fact.name) or None for fact in fields(ModelFacts)})
    facts = model_facts(submission.first.run, given)
    sections = checklist(submission, facts, folder)
    if results.problems:
        sections.setdefault("Runs left out", []).extend(results.problems)
    files = dict(result_files(submission, facts)) | dict(runner_files(submission, facts))
    files[CHECKLIST] = checklist_text(submission, facts, sections)
    write_folder(folder, files)
    for heading, lines in sections.items():
        print(f"{heading}:", *(f"  - {printable(line)}" for line in lines), "", sep="\n")
    print(printable(f"Wrote {len(files)} files to {folder}, with this list as {CHECKLIST}. Nothing was uploaded."))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "draftbench submit",
        description="Write the files of a submission to the Open ASR Leaderboard, and list what is still missing. "
        "Nothing is uploaded.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("results_dir", nargs="?", type=Path, default=Path("results"), metavar="RESULTS_DIR", help="default: results")
    add("--out", type=Path, default=Path("submission"), metavar="DIR", help="where to write; default: submission")
    add("--board", choices=_BOARDS, help="only this one; default: each that has runs")
    add("--model", metavar="ID", help="whose runs to take, if there are several models")
    add("--only", type=_pair, action="append", default=[], metavar="KEY=VALUE", help="take the runs with this setting")
    add("--rehearse", action="store_true", help="take samples, partial copies and the miniature too, to see the files")
    add = parser.add_argument_group("facts of the model, in place of what its run and its card tell").add_argument
    add("--hub-id", type=_hub_id, metavar="ORG/NAME", help="where a model from a folder is published")
    add("--license", help="such as apache-2.0")
    add("--size-b", type=_positive, metavar="B", help="all parameters, in billions")
    add("--languages", type=_count, metavar="N", help="how many it transcribes")
    add("--encoder", help="such as FastConformer")
    add("--decoder", help="such as TDT")
    add("--training-data", metavar="URL", help="where its card discloses its training data")
    return parser


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return ("decoding.method" if key == "decoding" else key), value


def _hub_id(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not ORG/NAME")
    return text


def _positive(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,4}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
