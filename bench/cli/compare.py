"""draftbench compare: a regression check for CI."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console

from bench.analysis.comparison import Comparison, Rules, compare
from bench.cli.scoring_flags import add_scoring_flags
from bench.errors import UserError
from bench.report.comparison_tables import RELIABILITY, as_json, as_markdown, print_comparison
from normalizer import VERSIONS


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_args(argv)
    rules = Rules(
        wer_tolerance=options.wer_tolerance,
        rtfx_tolerance=options.rtfx_tolerance,
        latency_tolerance=options.latency_tolerance,
        aas_tolerance=options.aas_tolerance,
        wer_only=options.wer_only,
        scoring=options.scoring,
        language=options.language,
        strict=options.strict,
        unit=options.unit,
        normalizer=options.normalizer,
        replacements=options.replacements,
    )
    outputs = [(options.markdown, as_markdown), (options.json, as_json)]
    try:
        comparison = compare(options.baseline.expanduser(), options.candidate.expanduser(), rules)
    except UserError as error:
        _write(Comparison(rules, problems=[str(error)]), outputs)  # or a pipeline would post an older summary
        raise
    if all(target != "-" for target, _ in outputs):
        print_comparison(Console(highlight=False), comparison)
    _write(comparison, outputs)
    return comparison.exit_status


def _write(comparison: Comparison, outputs: Sequence[tuple[str | None, Callable[[Comparison], str]]]) -> None:
    for target, render in outputs:
        if target == "-":
            print(render(comparison), end="")
        elif target:
            Path(target).expanduser().write_text(render(comparison), encoding="utf-8")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="draftbench compare",
        description="Check a candidate against a baseline. Each is a manifest, a run, or a folder of either.",
        epilog="Exit status: 1 if anything regressed, else 2 if anything cannot be compared, else 0. " + RELIABILITY,
    )
    add = parser.add_argument
    add("baseline", type=Path, metavar="BASELINE")
    add("candidate", type=Path, metavar="CANDIDATE")
    add("--wer-only", action="store_true", help="leave RTFx and latency out, as on shared CI machines")
    add("--strict", action="store_true", help="fail on any rise in errors above the tolerance, significant or not")
    tolerances = {
        "--wer-tolerance": ("POINTS", Rules.wer_tolerance, "the rise in WER, CER, WDER or cpWER that always passes"),
        "--aas-tolerance": ("MS", Rules.aas_tolerance, "the rise in the mean shift of word times that always passes"),
        "--rtfx-tolerance": ("PERCENT", Rules.rtfx_tolerance, "the fall in RTFx, beyond its spread, that passes"),
        "--latency-tolerance": ("PERCENT", Rules.latency_tolerance, "the same for a rise in a percentile of latency"),
    }
    for flag, (unit, default, meaning) in tolerances.items():
        add(flag, type=_tolerance, default=default, metavar=unit, help=f"{meaning}; default: {default:g}")
    add("--scoring", choices=VERSIONS, help="rescore both sides under this version; default: the baseline's")
    add("--language", metavar="L", help="rescore both sides by this language's rules, such as pt")
    add_scoring_flags(parser, owner="the baseline's")
    for flag, content in {"--markdown": "Markdown for a pull request", "--json": "JSON"}.items():
        add(flag, nargs="?", const="-", type=_target, metavar="FILE", help=f"write {content}; with no FILE, print it")
    return parser


def _tolerance(text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) < 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to below 100")


def _target(text: str) -> str:
    if text.endswith((".jsonl", ".jsonl.gz")) or Path(text).name == "run.json":
        raise argparse.ArgumentTypeError(f"{text} is named like a result, and would be overwritten")
    return text
