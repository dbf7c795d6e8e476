"""Alignments: plain ones from jiwer, the leaderboard's of words, with free compounds, and its exact one."""

from collections import Counter
from enum import StrEnum
from itertools import chain, pairwise, zip_longest

import jiwer
import kaldialign
from rapidfuzz.distance import Editops, Levenshtein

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
MAX_CHARACTERS = 1_000_000


def check_size(reference: list[str], hypothesis: list[str], units: str = "words", limit: int = MAX_WORDS) -> None:
    """Refuse a pair that is too long to align."""
    if len(reference) * len(hypothesis) > limit**2:
        raise UserError(
            f"cannot align {len(reference):,} {units} with {len(hypothesis):,}: "
            f"the limit is {limit:,} by {limit:,}, so split the recording"
        )


def plain_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
    """jiwer's alignment, a word at a time."""
    chunks = jiwer.process_words(" ".join(reference), " ".join(hypothesis)).alignments[0]
    return [
        step(said, heard)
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
    return [step(said, heard) for said, heard in pairs]


def merging_edits(reference: list[str], hypothesis: list[str]) -> Edits:
    """The edits of the leaderboard's alignment."""
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        # Without merging, the recurrence and its ties are the same, at a quarter of the cost.
        merge = _may_merge(reference, hypothesis) or _may_merge(hypothesis, reference)
        found = kaldialign.edit_distance(reference, hypothesis, merge_compounds=merge)
        return found["ins"], found["del"], found["sub"]
    operations = Counter(step[0] for step in merging_steps(reference, hypothesis))
    return operations[Operation.insert], operations[Operation.delete], operations[Operation.substitute]


def exact_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
    """An alignment with no free compounds, such as the leaderboard's of characters."""
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        return [step(said, heard) for said, heard in kaldialign.align(reference, hypothesis, "")]
    return [
        step(said, heard)
        for run in _long_edits(reference, hypothesis).as_opcodes()
        for said, heard in zip_longest(
            reference[run.src_start : run.src_end], hypothesis[run.dest_start : run.dest_end], fillvalue=""
        )
    ]


def exact_edits(reference: list[str], hypothesis: list[str]) -> Edits:
    """The edits of `exact_steps`."""
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        found = kaldialign.edit_distance(reference, hypothesis)
        return found["ins"], found["del"], found["sub"]
    operations = Counter(edit.tag for edit in _long_edits(reference, hypothesis))
    return operations["insert"], operations["delete"], operations["replace"]


def _long_edits(reference: list[str], hypothesis: list[str]) -> Editops:
    """As few edits as kaldialign's, though ties may go to another kind. The hint keeps the search to a band."""
    # rapidfuzz is fastest on codes below 256, so the most frequent tokens get those.
    by_frequency = Counter(chain(reference, hypothesis)).most_common()
    codes = {token: code for code, (token, _) in enumerate(by_frequency)}
    said = [codes[token] for token in reference]
    heard = [codes[token] for token in hypothesis]
    return Levenshtein.editops(said, heard, score_hint=len(said) // 16)


def _may_merge(words: list[str], others: list[str]) -> bool:
    """Whether two neighbours in `words`, joined, begin one of `others`."""
    text = " " + " ".join(others)
    return any(f" {first}{second}" in text for first, second in pairwise(words))


def step(said: str, heard: str) -> Step:
    """The step that pairs these; a gap is empty."""
    if not said:
        return Operation.insert, said, heard
    if not heard:
        return Operation.delete, said, heard
    if said.replace(" ", "") == heard.replace(" ", ""):
        return Operation.equal, said, heard
    return Operation.substitute, said, heard
