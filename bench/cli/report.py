"""draftbench report: tables, figures and a page from stored runs."""

import argparse
from pathlib import Path

from bench.errors import UserError
from bench.store.tunings import RECORD


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="draftbench report", description="Write tables, figures and a page to RESULTS_DIR/report."
    )
    parser.add_argument(
        "results_dir", nargs="?", default="results", type=Path, metavar="RESULTS_DIR", help="default: ./results"
    )
    parser.add_argument(
        "--run",
        action="append",
        metavar="NAME",
        help="print only this run (a folder under runs/) and list its utterances on the page; repeatable",
    )
    options = parser.parse_args(argv)
    results_dir = options.results_dir.expanduser()
    names = [Path(name).name for name in options.run] if options.run else None
    if not any(results_dir.glob("runs/*/*.json")) and not any(results_dir.glob(f"tune/*/{RECORD}")):
        raise UserError(f"{results_dir} has no finished runs: give the folder that holds runs/")
    for name in names or ():
        if not (results_dir / "runs" / name).is_dir():
            raise UserError(f"{results_dir / 'runs'} has no run named {name}")

    from bench.report.build import build_report  # matplotlib and pandas, which --help need not wait for

    build_report(results_dir, names)
    return 0
