"""What the commands that take KEY=VALUE settings share."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.cli.schema import Settings

PRIMARY_CONFIG = "config"


@dataclass(frozen=True)
class ConfigFiles:
    """Where Hydra finds presets, and which config it starts from. The names are those of its flags."""

    config_dir: Path | None = None  # searched after configs/
    config_path: Path | None = None  # searched before it
    config_name: str = PRIMARY_CONFIG

    @classmethod
    def of(cls, args: argparse.Namespace) -> "ConfigFiles":
        """From the options of a `settings_parser`."""
        return cls(args.config_dir, args.config_path, args.config_name.removesuffix(".yaml"))


def settings_parser(command: str, description: str, epilog: str = "") -> argparse.ArgumentParser:
    """A parser for `draftbench COMMAND`, with the options for presets of one's own."""
    parser = argparse.ArgumentParser(
        f"draftbench {command}".strip(),
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own presets")
    add("-cp", "--config-path", type=Path, metavar="DIR", help="the same, but they replace built-in ones of their name")
    add("-cn", "--config-name", default=PRIMARY_CONFIG, metavar="NAME", help="start from NAME.yaml in that folder")
    return parser


def read_arguments(args: argparse.Namespace, settings: list[str]) -> list["Settings"]:
    """The settings of each job, for a command that does its work in this process and is no Hydra job."""
    from bench.cli.settings import read_request  # Hydra would slow --help down

    request = read_request(settings, args.multirun, ConfigFiles.of(args))
    request.refuse_plugins()
    return request.jobs


def configure_libraries() -> None:
    """Call before torch is imported. transformers' notices would break up the progress bar and the tables."""
    # With OpenMP's own, longer spin, one busy core makes torch on the CPU forty times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    from transformers.utils import logging

    logging.set_tqdm_hook(lambda tqdm, arguments, options: tqdm(*arguments, **options | {"disable": True}))
