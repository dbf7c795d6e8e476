"""The flags with which `score` and `compare` choose a unit and rules, as a run's keys of the same names do."""

import argparse


def add_scoring_flags(parser: argparse.ArgumentParser, owner: str) -> None:
    """`owner` is whose unit and rules are the default."""
    add = parser.add_argument
    add("--unit", choices=("word", "character"), help=f"character gives the CER; default: {owner}, or the language's")
    add(
        "--normalizer",
        metavar="N",
        help="none, or module:function; a run's own function is imported only if named here",
    )
    add("--replacements", metavar="FILE", help=f"words and phrases that count as others; default: {owner}")
