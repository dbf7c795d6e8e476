"""The audio files that lie with a data set and that none of its rows names."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from bench.data.drafts import Drafts
from bench.data.layouts import METADATA
from bench.data.listing import is_audio, walk
from bench.data.pairs import label_beside
from bench.data.splits import Split, is_other_split, is_split_name
from bench.errors import UserError


def unused_audio(split: Split, named: Iterable[str]) -> list[Path]:
    """Audio beside the `named` files, or anywhere in the folder that was asked for, less that of its other splits."""
    real_folder = functools.cache(os.path.realpath)

    def real(file: str) -> tuple[str, str]:
        folder, name = os.path.split(file)
        return real_folder(folder), name

    used = set(map(real, named))
    found = {real(file): file for folder in {folder for folder, _ in used} for file in walk(folder, deep=False)}
    if split.folder:
        found |= {real(file): file for file in walk(split.folder)}
    unused = (Path(file) for place, file in found.items() if place not in used and is_audio(file))
    in_other_split = functools.cache(functools.partial(_in_other_split, split))
    return sorted(file for file in unused if not in_other_split(file.parent))


def _in_other_split(split: Split, folder: Path) -> bool:
    if not (split.folder and split.split and folder.is_relative_to(split.folder)):
        return False
    if any(map(folder.is_relative_to, split.other_folders)):
        return True
    return is_other_split(folder.relative_to(split.folder), split.split)


def refuse_part_for_whole(split: Split, unused: list[Path]) -> None:
    """For a folder whose layout was found and not named: audio outside the rows must not be a data set too."""
    if not (split.folder and split.source and split.listed):
        return
    folder = split.folder.resolve()
    source = split.source.resolve()
    home = source if source.is_dir() else source.parent
    # Such as `old/`: nothing says that the folder is meant as a split.
    by_chance = home != folder and home.is_relative_to(folder)
    by_chance = by_chance and not any(map(is_split_name, source.relative_to(folder).parts))
    drafts = Drafts()

    @functools.cache
    def is_apart(parent: Path) -> bool:
        parent = parent.resolve()
        if by_chance and not parent.is_relative_to(home):
            return True
        between = (one for one in (parent, *parent.parents) if one.is_relative_to(folder) and one != folder)
        return any((one / name).is_file() for one in between if one != home for name in (*METADATA, "wav.scp"))

    for file in unused:
        if file.is_relative_to(split.folder) and (is_apart(file.parent) or label_beside(file, drafts)):
            raise UserError(
                f"{split.folder} holds both {split.source} and audio that it does not list, such as {file}; "
                f"set dataset.path={split.source} to score only that, or move it away to score the rest"
            )
