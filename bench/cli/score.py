"""draftbench score: WERs, suite means and the leaderboard's CSV rows, from manifests."""

import argparse
import json
import sys
from pathlib import Path

from bench.cli.scoring_flags import add_scoring_flags
from bench.errors import UserError
from bench.text import printable
from normalizer import VERSIONS


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    args = _parser().parse_intermixed_args(argv)

    from bench.analysis.scores import ScoreOptions, score_paths
    from bench.analysis.suite_scores import suite_scores
    from bench.report.score_tables import as_json, csv_tables, summary

    options = ScoreOptions(
        scoring=args.scoring,
        language=args.language,
        normalized=args.normalized,
        model=args.model,
        plain=args.plain,
        cer=args.cer,
        worst=args.worst,
        unit=args.unit,
        normalizer=args.normalizer,
        replacements=args.replacements,
    )
    found = score_paths([path.expanduser() for path in args.paths], options)
    scores = found.scores
    problems = found.problems
    suites = suite_scores(scores)
    messages = [f"note: {path}: skipped, as it has no pred_text" for path in found.skipped]
    messages += [f"draftbench: {problem}" for problem in problems]
    messages += [f"note: {score.manifest.path}: {note}" for score in scores for note in score.notes]
    if args.json:
        lines = [json.dumps([as_json(score, suites) for score in scores], indent=2)]
    elif args.csv:
        lines = ["\n\n".join("\n".join(table) for table in csv_tables(suites).values())]
    else:
        lines = list(map(printable, summary(scores, suites))) if scores else []
    if scores or problems:
        sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stderr.writelines(f"{printable(message)}\n" for message in messages)
    if not scores and not problems:
        wanted = f" of {args.model}" if args.model else ""
        raise UserError(f"found no manifest{wanted} in {', '.join(map(str, args.paths))}")
    if not problems:
        return 0
    return 1 if scores else 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="draftbench score",
        description="Score manifests, ours or any leaderboard runner's.",
        epilog="Exit status: 0 if every file was scored, 1 if only some were, 2 if none was.",
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a .jsonl or .jsonl.gz file, or a folder of them")
    add("--scoring", metavar="V", help=f"{', '.join(VERSIONS)}; default: the run's own, or by data set")
    add("--language", metavar="L", help="such as de, or auto for a mix; default: the run's own, the file name's, or en")
    add_scoring_flags(parser, owner="the run's own")
    add("--normalized", action="store_true", help="the texts are normalized already, as before June 2026")
    add("--model", metavar="ID", help="score only this model's manifests, and print its id as given")
    add("--plain", action="store_true", help="add jiwer's WER, in which compounds do not merge")
    add("--cer", action="store_true", help="add jiwer's character error rate")
    add("--worst", type=int, default=0, metavar="N", help="show the N worst rows of each, as normalized text")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print a list with an object for each manifest")
    output.add_argument("--csv", action="store_true", help="print only the leaderboard's CSV rows")
    return parser
