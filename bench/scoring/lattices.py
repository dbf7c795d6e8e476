"""References that list accepted spellings, and OIWER, by which the leaderboard scores Hindi against them."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from bench.scoring.alignment import Edits, Step, step

MAX_WORDS = 10_000  # on each side; the package keeps over 20 bytes for each pair of words

Lattice = list[list[str]]  # the accepted spellings of each slot; one may have several words


class LatticeAlignment(NamedTuple):
    """A hypothesis against the spellings that suit it best."""

    edits: Edits
    words: int  # of those spellings
    steps: list[Step]


def parse_lattice(reference: str) -> Lattice | None:
    """The lattice that a reference holds as JSON, or None if it is plain text."""
    if reference.lstrip().startswith("[["):
        with suppress(ValueError, RecursionError):
            slots = json.loads(reference)
            if all(isinstance(slot, list) for slot in slots):
                spellings = ([one for one in slot if isinstance(one, str) and one.strip()] for slot in slots)
                return list(filter(None, spellings))
    return None


def plain_reference(reference: str) -> str:
    """The first spelling of each slot of a lattice; any other reference as it is."""
    lattice = parse_lattice(reference)
    return reference if lattice is None else " ".join(slot[0] for slot in lattice)


def normalize_hindi(text: str) -> str:
    """The words that OIWER makes of a text."""
    import voi_oiwer  # an extra

    return " ".join(voi_oiwer.standardize_hypothesis(text, "hi"))


def align_hindi(reference: str, hypothesis: str, prepare: Callable[[str], str]) -> LatticeAlignment:
    """voi-oiwer's alignment. It normalizes each text itself, after `prepare`."""
    import voi_oiwer

    lattice = parse_lattice(reference)
    if lattice is None:
        lattice = [[word] for word in prepare(reference).split()]
    else:
        lattice = [list(map(prepare, slot)) for slot in lattice]
    _, heard, said, _, edits, words, _, _ = voi_oiwer.oiwer(prepare(hypothesis), lattice, "hindi")
    steps = [step(one.strip(), other.strip()) for one, other in zip(said, heard, strict=True)]  # a gap is a space
    return LatticeAlignment(edits, words, steps)
