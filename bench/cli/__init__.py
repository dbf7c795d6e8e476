"""The command line. A command's module is imported only when it runs, so that light ones start at once."""

import gc
import sys
from importlib import import_module

from bench.errors import UserError

COMMANDS = ("score", "report", "compare", "eval", "transcribe", "tune", "check")


def run(argv: list[str]) -> int:
    """Run a command line and return its exit status."""
    if argv[:1] in (["-m"], ["--multirun"]) and argv[1:2] == ["tune"]:
        argv = ["tune", argv[0], *argv[2:]]
    command, arguments = (argv[0], argv[1:]) if argv and argv[0] in COMMANDS else ("sweep", argv)
    try:
        return import_module(f"bench.cli.{command}").main(arguments)
    except (UserError, OSError) as error:
        print(f"draftbench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("draftbench: interrupted", file=sys.stderr)
        return 130


def main() -> None:
    gc.set_threshold(100_000)  # the libraries make a million objects, and collecting as they load takes a second
    sys.exit(run(sys.argv[1:]))
