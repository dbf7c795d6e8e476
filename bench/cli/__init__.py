"""The command line. A command's module is imported only when it runs, so that light ones start at once."""

import gc
import sys
import traceback
from importlib import import_module

from bench.errors import UserError
from bench.text import without_secrets

COMMANDS = ("score", "report", "compare", "eval", "transcribe", "tune", "check", "submit")


def run(argv: list[str]) -> int:
    """Run a command line and return its exit status."""
    if argv[:1] in (["-m"], ["--multirun"]) and argv[1:2] == ["tune"]:
        argv = ["tune", argv[0], *argv[2:]]
    if not argv or argv[0] not in COMMANDS:
        argv = ["sweep", *argv]
    try:
        return import_module(f"bench.cli.{argv[0]}").main(argv[1:])
    except (UserError, OSError) as error:
        print(f"draftbench: {without_secrets(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("draftbench: interrupted", file=sys.stderr)
        return 130


def main() -> None:
    """The `draftbench` program."""
    gc.set_threshold(100_000)  # the libraries make a million objects, and collecting as they load takes a second
    try:
        sys.exit(run(sys.argv[1:]))
    except Exception:  # a library's message can quote an address
        sys.exit(without_secrets(traceback.format_exc()).rstrip())
