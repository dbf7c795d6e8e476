"""Labels for models from folders that have the same last name, such as two training runs' `checkpoint-500`."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from bench.text import distinct_tails


class Checkpoint(NamedTuple):
    """A model as a run or a tuning recorded it."""

    name: str
    revision: str
    path: str | None  # None for a model that is no user's folder, and in the records of releases up to 0.2.0


def model_labels(checkpoints: Sequence[Checkpoint]) -> list[str]:
    """Each one's name, after as many of its parent folders as tell it from the others of that name."""
    # The same weights under the same two names are one model, which another machine mounts elsewhere.
    places: dict[tuple[str, ...], str] = {}
    place_of: dict[Checkpoint, str] = {}
    for one in checkpoints:
        if one.path:
            place_of[one] = places.setdefault((one.revision, *PurePath(one.path).parts[-2:]), one.path)
            place_of.setdefault(one._replace(path=None), place_of[one])
    tails = distinct_tails(places.values())
    return [tails[place_of[one]] if one in place_of else one.name for one in checkpoints]
