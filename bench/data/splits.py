"""The part of a data set that is read, and how it is chosen."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data.repository import Repository
from bench.data.tables import Table
from bench.errors import UserError

ALL = "all"  # as `dataset.split`: every row, whatever split it is marked with
_WORD = r"(?:train(?:ing)?|dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?|test(?:ing)?|eval(?:uation)?)"
SPLIT_NAME = re.compile(rf"{_WORD}(?:[-_ ]?set)?\d*(?:[-_.].*)?|.*[-_.]{_WORD}", re.IGNORECASE)


@dataclass(frozen=True)
class Split:
    """The rows that a path, a name and a split select."""

    table: Table
    repository: Repository
    name: str = ""  # empty if the data set has no names
    split: str = ""  # empty if it has no splits
    hub_style: bool = False
    timed_file: str | None = None  # the STM or CTM file that the rows came from
    exact_times: bool = False  # the format itself says that times select part of a file, in seconds
    listed: bool = True  # a table lists the rows; otherwise they are the audio files of a folder
    others: Table | None = None  # the rows that are marked with another split, or with none
    source: Path | None = None  # the file or folder that the rows were read from
    folder: Path | None = None  # the folder that was asked for, all of whose audio must be accounted for
    other_folders: tuple[Path, ...] = ()  # those of its other splits
    skipped_references: int = 0
    drafts: int = 0  # references that are a model's unedited output


def is_split_name(name: str) -> bool:
    """Whether a folder or table is named as splits are: `test`, `TRAIN`, `dev-clean`, `eval2000`, `cv_valid`."""
    return bool(SPLIT_NAME.fullmatch(name))


def is_other_split(folder: Path, split: str) -> bool:
    """Whether the first part of this relative path that is named as a split names another than `split`."""
    return bool(split) and next(filter(is_split_name, folder.parts), split).casefold() != split.casefold()


def choose(key: str, wanted: str | None, choices: Collection[str], owner: str) -> str:
    """The name or split that was asked for, in any case; without a wish, `test` or the only one."""
    if not wanted and len(choices) == 1:
        return next(iter(choices))
    sought = wanted or ("test" if key == "split" else "")
    if sought in choices:
        return sought
    if same := [choice for choice in choices if choice.casefold() == sought.casefold()]:
        return same[0]
    problem = f"has no {key} {wanted!r}" if wanted else f"has several {key}s"
    raise UserError(f"{owner} {problem}; set dataset.{key} to one of: {', '.join(choices)}")


def choose_rows(marks: Sequence[str | None], wanted: str | None, owner: str) -> tuple[str, list[bool]]:
    """The split that is meant, in lower case, and for each row's mark whether it is that split."""
    plain = {mark: unicodedata.normalize("NFKC", mark or "").strip(" .,;").casefold() for mark in set(marks)}
    names = sorted(set(plain.values()) - {""})
    if wanted == ALL and ALL not in names:
        return "", [True] * len(marks)
    try:
        split = choose("split", wanted, names, owner)
    except UserError as error:
        raise UserError(f"{error}, {ALL}") from None
    return split, [plain[mark] == split for mark in marks]


def own_split(path: Path, wanted: str | None) -> str:
    """For data that has no splits: `wanted` if the file or folder is itself named so, and otherwise a refusal."""
    if not wanted or wanted == ALL:
        return ""
    path = path.absolute()
    names = [path.name]
    if path.is_file():
        names = [path.stem, *re.split(r"[-_. ]", path.stem)]
        if not is_split_name(path.stem):
            names.append(path.parent.name)
    if wanted.casefold() not in map(str.casefold, names):
        raise UserError(f"{path} has no splits, so no split {wanted!r}; leave dataset.split out to score all of it")
    return wanted
