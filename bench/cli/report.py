"""draftbench report: tables, figures and a page from stored runs."""

import argparse
from pathlib import Path

from bench.errors import UserError
from bench.store.tunings import RECORD


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)

    # These import NumPy, pandas and matplotlib, which --help need not wait for.
    from bench.analysis.outside import outside_paths
    from bench.analysis.selection import ReportOptions

    results_dir = arguments.results_dir.expanduser()
    options = ReportOptions(
        runs=tuple(Path(name).name for name in arguments.run),
        only=tuple(arguments.only),
        baseline=arguments.baseline,
        by=tuple(column for columns in arguments.by for column in columns.split(",")),
        manifests=tuple(path.expanduser() for path in arguments.manifests),
        audio=arguments.audio,
        spec=arguments.spec and arguments.spec.expanduser(),
    )
    stored = any(results_dir.glob("runs/*/*.json")) or any(results_dir.glob(f"tune/*/{RECORD}"))
    if results_dir.is_file():
        raise UserError(f"{results_dir} is a file: give a results folder first, then any manifests")
    if not stored and not outside_paths(results_dir, options.manifests):
        raise UserError(f"{results_dir} has no finished runs: give the folder that holds runs/")

    from bench.report.build import build_report

    build_report(results_dir, None, options)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="draftbench report", description="Print the findings and tables, and write RESULTS_DIR/report."
    )
    add = parser.add_argument
    add("results_dir", nargs="?", default="results", type=Path, metavar="RESULTS_DIR", help="default: ./results")
    add(
        "manifests",
        nargs="*",
        default=[],
        type=Path,
        metavar="MANIFEST",
        help="another tool's manifest, or a folder of them, to set beside the runs; so is RESULTS_DIR/manifests",
    )
    add(
        "--baseline",
        metavar="TEXT",
        help="test every run against this model, method, system, run or KEY=VALUE; "
        "default: its own AR run, or else the first system run on its rows",
    )
    repeatable = {
        "--by": ("COLUMN", "give the WER for each value of a column of the data, of speaker, or of duration"),
        "--only": ("KEY=VALUE", "report only on such runs, as in model='whisper-*' or batch_size=4,8"),
        "--run": ("NAME", "report only on this run, a folder under runs/"),
    }
    for flag, (metavar, meaning) in repeatable.items():
        add(flag, action="append", default=[], metavar=metavar, help=f"{meaning}; repeatable")
    add("--audio", action="store_true", help="embed the listed clips in the page, for anyone who has the page to hear")
    add("--spec", type=Path, metavar="FILE", help="make the figures and tables of a paper, as this file lists them")
    return parser
