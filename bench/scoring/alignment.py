"""Word alignments: plain ones from jiwer, and the leaderboard's, in which compounds match for free."""

from collections import Counter
from enum import StrEnum
from itertools import pairwise, zip_longest

import jiwer
import kaldialign

from bench.errors import UserError
from bench.scoring import long_alignment


class Operation(StrEnum):
    """What one step of an alignment does."""

    equal = "equal"
    substitute = "substitute"
    insert = "insert"
    delete = "delete"


Step = tuple[Operation, str, str]  # with the reference's words and the hypothesis's
Edits = tuple[int, int, int]  # insertions, deletions, substitutions

# kaldialign keeps 20 bytes for each pair of words. Past this many pairs it is also the slower.
KALDIALIGN_CELLS = 100_000
MAX_WORDS = 100_000  # on each side; about ten hours of speech


def check_size(reference: list[str], hypothesis: list[str]) -> None:
    """Refuse a pair that is too long to align."""
    if len(reference) * len(hypothesis) > MAX_WORDS**2:
        raise UserError(
            f"cannot align {len(reference):,} words with {len(hypothesis):,}: "
            f"the limit is {MAX_WORDS:,} by {MAX_WORDS:,}, so split the recording"
        )


def plain_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
    """jiwer's alignment, a word at a time."""
    chunks = jiwer.process_words(" ".join(reference), " ".join(hypothesis)).alignments[0]
    return [
        _step(said, heard)
        for chunk in chunks
        for said, heard in zip_longest(
            reference[chunk.ref_start_idx : chunk.ref_end_idx],
            hypothesis[chunk.hyp_start_idx : chunk.hyp_end_idx],
            fillvalue="",
        )
    ]


def plain_edits(reference: list[str], hypothesis: list[str]) -> Edits:
    """The edits of jiwer's alignment of words."""
    found = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    return found.insertions, found.deletions, found.substitutions


def character_edits(reference: str, hypothesis: str) -> Edits:
    """The edits of jiwer's alignment of characters."""
    found = jiwer.process_characters(reference, hypothesis)
    return found.insertions, found.deletions, found.substitutions


def merging_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
    """The leaderboard's alignment, in which several words may match one."""
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        pairs = kaldialign.align(reference, hypothesis, "", merge_compounds=True)
    else:
        pairs = long_alignment.align(reference, hypothesis)
    return [_step(said, heard) for said, heard in pairs]


def merging_edits(reference: list[str], hypothesis: list[str]) -> Edits:
    """The edits of the leaderboard's alignment."""
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        # Without merging, the recurrence and its ties are the same, at a quarter of the cost.
        merge = _may_merge(reference, hypothesis) or _may_merge(hypothesis, reference)
        found = kaldialign.edit_distance(reference, hypothesis, merge_compounds=merge)
        return found["ins"], found["del"], found["sub"]
    operations = Counter(step[0] for step in merging_steps(reference, hypothesis))
    return operations[Operation.insert], operations[Operation.delete], operations[Operation.substitute]


def _may_merge(words: list[str], others: list[str]) -> bool:
    """Whether two neighbours in `words`, joined, begin one of `others`."""
    text = " " + " ".join(others)
    return any(f" {first}{second}" in text for first, second in pairwise(words))


def _step(said: str, heard: str) -> Step:
    if not said:
        return Operation.insert, said, heard
    if not heard:
        return Operation.delete, said, heard
    if said.replace(" ", "") == heard.replace(" ", ""):
        return Operation.equal, said, heard
    return Operation.substitute, said, heard
