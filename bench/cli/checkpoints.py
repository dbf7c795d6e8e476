"""`model.id=run/checkpoint-*`: the folders that a pattern stands for."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from bench.config.overrides import literal
from bench.errors import UserError
from bench.paths import locate
from bench.text import natural_order

MODEL_ID = "model.id"


def is_pattern(name: str) -> bool:
    """Whether a model's id has wildcards, and is not just a folder with an odd name."""
    return bool(re.search(r"[*?[]", name)) and "${" not in name and not Path(locate(name)).is_dir()


def matching_folders(pattern: str) -> list[str]:
    """In the order of their steps."""
    folders = [name for name in glob.glob(locate(pattern)) if Path(name).is_dir()]  # noqa: PTH207 (it may be absolute)
    if not folders:
        raise UserError(f"{MODEL_ID}={pattern} matches no folder")
    return sorted(folders, key=natural_order)


def with_expansion_joined(arguments: Sequence[str]) -> tuple[list[str], bool]:
    """A shell that expands the pattern leaves folders after `model.id=`. Makes them one sweep, and says if it did."""
    start = next((at for at, argument in enumerate(arguments) if argument.startswith(f"{MODEL_ID}=")), len(arguments))
    stop = start + 1
    while stop < len(arguments) and Path(arguments[stop]).is_dir():
        stop += 1
    if stop == start + 1:
        return list(arguments), False
    folders = filter(None, [arguments[start].partition("=")[2], *arguments[start + 1 : stop]])
    return [*arguments[:start], sweep_over(sorted(folders, key=natural_order)), *arguments[stop:]], True


def sweep_over(ids: Sequence[str]) -> str:
    """The argument that sweeps these models."""
    return f"{MODEL_ID}={','.join(map(literal, ids))}"
