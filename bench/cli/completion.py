"""Tab completion: Hydra's for keys and presets, and ours for the commands."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from hydra.core.utils import env_override

from bench.cli import COMMANDS
from bench.cli.application import hydra_main, no_task
from bench.cli.arguments import ConfigFiles
from bench.errors import UserError

SHELLS = ("bash", "zsh", "fish")
ACTIONS = ("install", "uninstall", "query")
WITHOUT_KEYS = {"score", "report", "compare", "eval", "submit"}  # their arguments are flags and paths


def complete(arguments: Sequence[str]) -> None:
    """`--shell-completion ACTION=SHELL`: print a shell's script, or the words that can end the line in COMP_LINE."""
    action, _, shell = "".join(arguments).partition("=")
    if action not in ACTIONS or shell not in SHELLS:
        raise UserError(f"--shell-completion takes install=SHELL or uninstall=SHELL, for {', '.join(SHELLS)}")
    argv = ["--shell-completion", *arguments]
    if action != "query":
        hydra_main(no_task, ConfigFiles(), argv)
        return
    line = os.environ.get("COMP_LINE", "draftbench ")
    *before, word = [*line.split(), ""] if line.endswith(" ") else line.split()
    if word.startswith("-") or WITHOUT_KEYS.intersection(before):
        return
    if len(before) == 1:
        print(*(command for command in COMMANDS if command.startswith(word)), sep="\n")
    folders = [Path(name).expanduser() for flag, name in pairwise(before) if flag in ("-cd", "--config-dir")]
    files = ConfigFiles(config_dir=next(filter(Path.is_dir, folders), None))
    # Hydra would stop at our commands and flags, and the keys do not depend on the earlier words.
    with env_override({"COMP_LINE": f"draftbench {word}"}):
        hydra_main(no_task, files, argv)
