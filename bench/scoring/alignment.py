"""Word alignments: plain ones from jiwer, and the leaderboard's, in which compounds match for free."""

from collections import Counter
from itertools import pairwise, zip_longest

import jiwer
import kaldialign

from bench.errors import UserError
from bench.scoring import long_alignment

Step = tuple[str, str, str]  # equal, substitute, insert or delete; reference words; hypothesis words
Edits = tuple[int, int, int]  # insertions, deletions, substitutions

# kaldialign keeps 20 bytes for each pair of words. Past this many pairs it is also the slower.
KALDIALIGN_CELLS = 100_000
MAX_WORDS = 100_000  # on each side; about ten hours of speech


def check_size(reference: list[str], hypothesis: list[str]) -> None:
    if len(reference) * len(hypothesis) > MAX_WORDS**2:
        raise UserError(
            f"cannot align {len(reference):,} words with {len(hypothesis):,}: "
            f"the limit is {MAX_WORDS:,} by {MAX_WORDS:,}, so split the recording"
        )


def plain_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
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
    found = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    return found.insertions, found.deletions, found.substitutions


def character_edits(reference: str, hypothesis: str) -> Edits:
    found = jiwer.process_characters(reference, hypothesis)
    return found.insertions, found.deletions, found.substitutions


def merging_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        pairs = kaldialign.align(reference, hypothesis, "", merge_compounds=True)
    else:
        pairs = long_alignment.align(reference, hypothesis)
    return [_step(said, heard) for said, heard in pairs]


def merging_edits(reference: list[str], hypothesis: list[str]) -> Edits:
    if len(reference) * len(hypothesis) <= KALDIALIGN_CELLS:
        # Without merging, the recurrence and its ties are the same, at a quarter of the cost.
        merge = _may_merge(reference, hypothesis) or _may_merge(hypothesis, reference)
        found = kaldialign.edit_distance(reference, hypothesis, merge_compounds=merge)
        return found["ins"], found["del"], found["sub"]
    operations = Counter(step[0] for step in merging_steps(reference, hypothesis))
    return operations["insert"], operations["delete"], operations["substitute"]


def _may_merge(words: list[str], others: list[str]) -> bool:
    """Whether two neighbours in `words`, joined, begin one of `others`."""
    text = " " + " ".join(others)
    return any(f" {first}{second}" in text for first, second in pairwise(words))


def _step(said: str, heard: str) -> Step:
    if not said or not heard:
        return ("delete" if said else "insert", said, heard)
    return ("equal" if said.replace(" ", "") == heard.replace(" ", "") else "substitute", said, heard)
