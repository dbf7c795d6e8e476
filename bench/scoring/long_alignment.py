"""kaldialign's compound-merging alignment, ties included, without its full table.

Row i, column j of the table is the cost of the first i reference words against the first j hypothesis
words, less j. An insertion then adds nothing, and a row is one running minimum. The forward pass keeps only
checkpoints; the way back recomputes one block of rows at a time.
"""

from bisect import bisect_left
from collections import defaultdict
from math import isqrt

import numpy as np

Rows = dict[int, np.ndarray]


def align(reference: list[str], hypothesis: list[str]) -> list[tuple[str, str]]:
    """Pairs of reference and hypothesis words. A gap is empty; a compound's parts are joined by spaces."""
    table = Table(reference, hypothesis)
    i, j = len(reference), len(hypothesis)
    pairs = []
    for start, known in reversed(table.checkpoints(0, np.zeros(j + 1, np.int32), i)):
        rows = table.extend(start, known, i, j)
        while i > start:
            said, heard = table.last_move(rows, i, j)
            pairs.append((" ".join(reference[i - said : i]), " ".join(hypothesis[j - heard : j])))
            i, j = i - said, j - heard
    return [("", word) for word in hypothesis[:j]] + pairs[::-1]


class Table:
    def __init__(self, reference: list[str], hypothesis: list[str]) -> None:
        self.reference, self.hypothesis = reference, hypothesis
        self.reference_compounds = _compounds(reference, set(hypothesis))
        self.hypothesis_compounds = _compounds(hypothesis, set(reference))
        # How many rows up a move can start.
        self.reach = max((max(ending.values()) for ending in self.reference_compounds.values()), default=1)
        spans = defaultdict(list)
        for j, word in enumerate(hypothesis, 1):
            spans[word].append((j, 1))
            for compound, parts in self.hypothesis_compounds.get(j, {}).items():
                spans[compound].append((j, parts))
        # For a word, [2, places]: the columns at which it ends in the hypothesis, and in how many parts.
        self.places = {word: np.array(found).T for word, found in spans.items()}

    def checkpoints(self, start: int, first: np.ndarray, end: int) -> list[tuple[int, Rows]]:
        """From the row `first` at `start` to the row at `end`, those that `extend` can go on from."""
        block, kept = isqrt((end - start) * self.reach) + 1, [(start, {start: first})]
        for stop in (*range(start + block, end, block), end):
            rows = self.extend(*kept[-1], stop, len(first) - 1)
            kept.append((stop, {index: row for index, row in rows.items() if index > stop - self.reach}))
        return kept

    def extend(self, start: int, known: Rows, end: int, width: int) -> Rows:
        """The rows up to `end` and the columns up to `width`, from a checkpoint at row `start`."""
        rows = {index: row[: width + 1] for index, row in known.items()}
        for i in range(start + 1, end + 1):
            above = rows[i - 1]
            row = above + 1  # delete
            np.minimum(row[1:], above[:-1], out=row[1:])  # substitute
            for word, said in [(self.reference[i - 1], 1), *self.reference_compounds.get(i, {}).items()]:
                if (places := self.places.get(word)) is not None:
                    columns, heard = places[:, : places[0].searchsorted(width, "right")]
                    if said > 1:  # never many words against many
                        columns, heard = columns[heard == 1], 1
                    row[columns] = np.minimum(row[columns], rows[i - said][columns - heard] - heard)
            rows[i] = np.minimum.accumulate(row, out=row)
        return rows

    def last_move(self, rows: Rows, i: int, j: int) -> tuple[int, int]:
        """How many words of each side the best path takes to reach a cell. The first of equals wins."""
        if j == 0:
            return 1, 0
        said, heard = self.reference[i - 1], self.hypothesis[j - 1]
        costs = {(0, 1): 1, (1, 0): 1, (1, 1): int(said != heard)}
        if parts := self.reference_compounds.get(i, {}).get(heard):
            costs[parts, 1] = 0
        if parts := self.hypothesis_compounds.get(j, {}).get(said):
            costs[1, parts] = 0
        return min(costs, key=lambda move: rows[i - move[0]][j - move[1]] - move[1] + costs[move])


def _compounds(words: list[str], others: set[str]) -> dict[int, dict[str, int]]:
    """For each end position, the words of `others` that several of `words` spell there, and how many."""
    ordered = sorted(others)
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for start, joined in enumerate(words):
        for end in range(start + 1, len(words)):
            joined += words[end]
            index = bisect_left(ordered, joined)
            if index == len(ordered) or not ordered[index].startswith(joined):
                break
            if ordered[index] == joined:
                found[end + 1][ordered[index]] = end + 1 - start
    return found
