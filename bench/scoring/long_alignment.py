"""kaldialign's compound-merging alignment, ties included, without its full matrix.

Row i, column j of the matrix is the cost of the first i reference words against the first j hypothesis
words, less j. An insertion then adds nothing, and a row is one running minimum. The forward pass keeps only
checkpoints; the way back recomputes one block of rows at a time. No best path costs more than the plain edit
distance, so each block has only the columns that can be reached within it.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from math import isqrt

import numpy as np
from rapidfuzz.distance import Levenshtein


@dataclass(frozen=True)
class Block:
    """Consecutive rows of the matrix, from one column on."""

    rows: dict[int, np.ndarray]
    first_column: int
    last_row: int


def align(reference: list[str], hypothesis: list[str]) -> list[tuple[str, str]]:
    """Pairs of reference and hypothesis words. A gap is empty; a compound's parts are joined by spaces."""
    matrix = CostMatrix(reference, hypothesis)
    i = len(reference)
    j = len(hypothesis)
    most_errors = Levenshtein.distance(reference, hypothesis, score_hint=i // 16)
    top = Block({0: np.zeros(j + 1, np.int32)}, first_column=0, last_row=0)
    pairs = []
    for checkpoint in reversed(matrix.checkpoints(top, end=i, most_errors=most_errors)):
        if i <= checkpoint.last_row:
            continue
        block = matrix.extend(checkpoint, end=i, last_column=j)
        while i > checkpoint.last_row:
            said, heard = matrix.last_move(block, i, j)
            pairs.append((" ".join(reference[i - said : i]), " ".join(hypothesis[j - heard : j])))
            i -= said
            j -= heard
    return [("", word) for word in hypothesis[:j]] + pairs[::-1]


class CostMatrix:
    """The recurrence for one reference and one hypothesis."""

    def __init__(self, reference: list[str], hypothesis: list[str]) -> None:
        self.reference = reference
        self.hypothesis = hypothesis
        self.reference_compounds = _compounds(reference, set(hypothesis))
        self.hypothesis_compounds = _compounds(hypothesis, set(reference))
        self.most_rows = _most_parts(self.reference_compounds)  # that one move can cross
        self.most_columns = _most_parts(self.hypothesis_compounds)
        spans = defaultdict(list)
        for j, word in enumerate(hypothesis, 1):
            spans[word].append((j, 1))
            for compound, parts in self.hypothesis_compounds.get(j, {}).items():
                spans[compound].append((j, parts))
        # For a word, [2, places]: the columns at which it ends in the hypothesis, and in how many parts.
        self.places = {word: np.array(found).T for word, found in spans.items()}

    def checkpoints(self, top: Block, end: int, most_errors: int | None = None) -> list[Block]:
        """From `top` to the row `end`, blocks that `extend` can go on from.

        With `most_errors`, only the cells that cost no more than that are sure to be exact.
        """
        height = isqrt((end - top.last_row) * self.most_rows) + 1
        kept = [top]
        for stop in (*range(top.last_row + height, end, height), end):
            last_column = len(self.hypothesis)
            if most_errors is not None:
                by_insertions = most_errors - min(int(row[-1]) for row in kept[-1].rows.values())
                last_column = min(last_column, by_insertions + height * self.most_columns)
            block = self.extend(kept[-1], stop, last_column)
            rows = {index: row for index, row in block.rows.items() if index > stop - self.most_rows}
            checkpoint = Block(rows, block.first_column, last_row=stop)
            kept.append(checkpoint if most_errors is None else self._trimmed(checkpoint, most_errors))
        return kept

    def extend(self, checkpoint: Block, end: int, last_column: int) -> Block:
        """The rows up to `end` and the columns up to `last_column`."""
        first = checkpoint.first_column
        width = last_column + 1 - first
        rows = {index: _with_width(row, width) for index, row in checkpoint.rows.items()}
        bounds = np.array([first + self.most_columns if first else 0, last_column + 1])
        for i in range(checkpoint.last_row + 1, end + 1):
            above = rows[i - 1]
            row = above + 1  # delete
            np.minimum(row[1:], above[:-1], out=row[1:])  # substitute
            for word, said in [(self.reference[i - 1], 1), *self.reference_compounds.get(i, {}).items()]:
                places = self.places.get(word)
                if places is None:
                    continue
                left, right = places[0].searchsorted(bounds)
                columns = places[0, left:right] - first
                heard = places[1, left:right]
                if said > 1:  # never many words against many
                    columns = columns[heard == 1]
                    heard = heard[heard == 1]
                row[columns] = np.minimum(row[columns], rows[i - said][columns - heard] - heard)
            rows[i] = np.minimum.accumulate(row, out=row)
        return Block(rows, first, last_row=end)

    def last_move(self, block: Block, i: int, j: int) -> tuple[int, int]:
        """How many words of each side the best path takes to reach a cell. The first of equals wins."""
        if j == 0:
            return 1, 0
        said = self.reference[i - 1]
        heard = self.hypothesis[j - 1]
        costs = {(0, 1): 1, (1, 0): 1, (1, 1): int(said != heard)}
        if parts := self.reference_compounds.get(i, {}).get(heard):
            costs[parts, 1] = 0
        if parts := self.hypothesis_compounds.get(j, {}).get(said):
            costs[1, parts] = 0
        column = j - block.first_column
        return min(costs, key=lambda move: block.rows[i - move[0]][column - move[1]] - move[1] + costs[move])

    def _trimmed(self, block: Block, most_errors: int) -> Block:
        """Without the columns on the left that cost too much, but for a margin of one move."""
        cheapest = np.minimum.reduce(list(block.rows.values()))
        costs = cheapest + np.arange(block.first_column, block.first_column + len(cheapest))
        surplus = max(0, int(np.argmax(costs <= most_errors)) - self.most_columns)
        rows = {index: row[surplus:] for index, row in block.rows.items()}
        return Block(rows, block.first_column + surplus, block.last_row)


def _with_width(row: np.ndarray, width: int) -> np.ndarray:
    """Cut, or continued by insertions."""
    return row[:width] if len(row) >= width else np.pad(row, (0, width - len(row)), mode="edge")


def _most_parts(compounds: dict[int, dict[str, int]]) -> int:
    return max((max(ending.values()) for ending in compounds.values()), default=1)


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
