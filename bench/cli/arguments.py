"""What the commands that take KEY=VALUE settings share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from bench.errors import UserError

if TYPE_CHECKING:
    from bench.cli.settings import Settings


def settings_parser(command: str, description: str, epilog: str = "") -> argparse.ArgumentParser:
    """A parser for `draftbench COMMAND`, with the option for presets of one's own."""
    parser = argparse.ArgumentParser(
        f"draftbench {command}".strip(),
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own presets")
    return parser


def read_arguments(args: argparse.Namespace, settings: list[str], can_launch: bool = False) -> list["Settings"]:
    """The settings of each job. A command that cannot launch refuses a launcher, lest it run on a login node."""
    from bench.cli.settings import read_settings  # Hydra would slow --help down

    found = read_settings(settings, multirun=args.multirun, config_dir=args.config_dir)
    if not can_launch and any(one.launcher for one in found):
        raise UserError("only runs and sweeps go through a launcher: add hydra/launcher=basic to do this work here")
    return found


def configure_libraries() -> None:
    """Call before torch is imported. transformers' notices would break up the progress bar and the tables."""
    # With OpenMP's own, longer spin, one busy core makes torch on the CPU forty times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    from transformers.utils import logging

    logging.set_tqdm_hook(lambda tqdm, arguments, options: tqdm(*arguments, **options | {"disable": True}))
