"""The errors of many similar hypotheses of one long reference, as the thresholds of a tuning give them.

The texts are cut where all of them agree with the reference, so that each stretch is aligned once for each of its
few wordings. One pass over those wordings then proves that no alignment gains by avoiding a cut.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from bench.scoring.alignment import merging_edits
from bench.scoring.long_alignment import Block, CostMatrix

MARGINS = (2, 6, 20)  # words that must agree on each side of a cut; the next is tried if the proof fails
LEAST_STRETCH = 16  # words

Stretch = dict[tuple[str, ...], int]  # the errors of each wording


def merging_errors(reference: list[str], hypotheses: Sequence[list[str]]) -> list[int]:
    """The same as the sum of `merging_edits` for each."""
    for margin in MARGINS if len(hypotheses) > 2 else ():
        cuts, places = _cuts(reference, hypotheses, margin)
        if len(cuts) == 2:
            break
        stretches: list[Stretch] = []
        errors = [0] * len(hypotheses)
        for (start, end), (starts, ends) in zip(pairwise(cuts), pairwise(places), strict=True):
            heard = [tuple(words[a:b]) for words, a, b in zip(hypotheses, starts, ends, strict=True)]
            stretches.append({one: sum(merging_edits(reference[start:end], list(one))) for one in set(heard)})
            errors = [total + stretches[-1][one] for total, one in zip(errors, heard, strict=True)]
        if not _may_gain(reference, stretches):
            return errors
    return [sum(merging_edits(reference, words)) for words in hypotheses]


def _cuts(reference: list[str], hypotheses: Sequence[list[str]], margin: int) -> tuple[list[int], list[list[int]]]:
    """Places in the reference from its start to its end, and for each, its place in every hypothesis."""
    places = np.full((len(hypotheses), len(reference)), -1)
    for row, words in zip(places, hypotheses, strict=True):
        for said, heard, size in Levenshtein.editops(reference, words).as_matching_blocks():
            if size >= 2 * margin:
                row[said + margin : said + size - margin + 1] = range(heard + margin, heard + size - margin + 1)
    cuts = [0]
    vocabulary = " ".join(set(reference))
    for at in np.flatnonzero((places >= 0).all(0)).tolist():
        # The proof would miss a compound that the words on both sides of a cut are part of.
        if at - cuts[-1] >= LEAST_STRETCH and reference[at - 1] + reference[at] not in vocabulary:
            cuts.append(at)
    inner = places[:, cuts[1:]].T.tolist()
    return [*cuts, len(reference)], [[0] * len(hypotheses), *inner, list(map(len, hypotheses))]


def _may_gain(reference: list[str], stretches: list[Stretch]) -> bool:
    """Whether any choice of wordings has an alignment with fewer errors than those of its stretches."""
    matrix = CostMatrix([word for stretch in stretches for words in stretch for word in (*words, " ")], reference)
    best = np.zeros(len(reference) + 1, np.int32)
    start = 0
    for stretch in stretches:
        rows = []
        for words, errors in stretch.items():
            end = start + len(words)
            top = Block({start: best}, first_column=0, last_row=start)
            rows.append(matrix.checkpoints(top, end)[-1].rows[end] - errors)
            start = end + 1
        best = np.minimum.reduce(rows)
    return bool(best[-1] + len(reference) < 0)
