"""difflib's matching of two lists of words, with the same result and far less work on long ones."""

from bisect import bisect_left
from collections import defaultdict
from difflib import Match, SequenceMatcher
from itertools import pairwise

import numpy as np


class LongMatcher(SequenceMatcher[str]):
    """Finds the runs of matching words once, where difflib finds them again for each part of the texts.

    As in difflib, the hypothesis's most frequent words make no run, and are only added at the ends of one.
    """

    b2j: dict[str, list[int]]  # the hypothesis's positions of each word but the most frequent

    def __init__(self, reference: list[str], hypothesis: list[str]) -> None:
        super().__init__(None, reference, hypothesis)
        self._reference = reference
        self._hypothesis = hypothesis
        self._starts, self._other_starts, self._sizes = self._runs().T
        self._longest = int(self._sizes.max(initial=0))

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        """The longest match within these bounds; of equals, the first in the reference and then in the hypothesis."""
        reference = self._reference
        hypothesis = self._hypothesis
        ahi = len(reference) if ahi is None else ahi
        bhi = len(hypothesis) if bhi is None else bhi
        i, j, size = self._longest_run(alo, ahi, blo, bhi) or self._first_word(alo, ahi, blo, bhi)
        while i > alo and j > blo and reference[i - 1] == hypothesis[j - 1]:
            i -= 1
            j -= 1
            size += 1
        while i + size < ahi and j + size < bhi and reference[i + size] == hypothesis[j + size]:
            size += 1
        return Match(i, j, size)

    def _runs(self) -> np.ndarray:
        """[runs, 3]: the start in each text and the size of every run of two words or more, by the first start."""
        places = defaultdict(list)
        for j, pair in enumerate(pairwise(self._hypothesis)):
            if pair[0] in self.b2j and pair[1] in self.b2j:
                places[pair].append(j)
        runs: list[list[int]] = []
        open_runs: dict[int, list[int]] = {}  # by where their last pair starts in the hypothesis
        for i, pair in enumerate(pairwise(self._reference)):
            continued = {}
            for j in places.get(pair, ()):
                run = open_runs.get(j - 1)
                if run is None:
                    run = [i, j, 1]
                    runs.append(run)
                run[2] += 1
                continued[j] = run
            open_runs = continued
        return np.array(runs, int).reshape(-1, 3)

    def _longest_run(self, alo: int, ahi: int, blo: int, bhi: int) -> Match | None:
        near = slice(bisect_left(self._starts, alo - self._longest), bisect_left(self._starts, ahi))
        shifts = self._other_starts[near] - self._starts[near]
        starts = np.maximum(np.maximum(self._starts[near], alo), blo - shifts)
        ends = np.minimum(np.minimum(self._starts[near] + self._sizes[near], ahi), bhi - shifts)
        size = int((ends - starts).max(initial=0))
        if size < 2:
            return None
        longest = ends - starts == size
        i, shift = min(zip(starts[longest].tolist(), shifts[longest].tolist(), strict=True))
        return Match(i, i + shift, size)

    def _first_word(self, alo: int, ahi: int, blo: int, bhi: int) -> Match:
        for i in range(alo, ahi):
            places = self.b2j.get(self._reference[i], [])
            index = bisect_left(places, blo)
            if index < len(places) and places[index] < bhi:
                return Match(i, places[index], 1)
        return Match(alo, blo, 0)
