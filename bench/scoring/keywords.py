"""Recall and precision of keywords, under a scorer's normalization."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.scoring.alignment import exact_steps
from bench.scoring.ratio import Ratio
from bench.scoring.wer import Scorer
from normalizer.locales import pieces

NEAR_STEPS = 20  # of the alignment: how far from its place a keyword may be heard

Places = dict[str, list[int]]  # where each keyword starts


@dataclass(frozen=True, slots=True)
class KeywordCounts:
    """How often keywords are in the references, in the hypotheses, and in both at one place. Counts can be added."""

    said: int = 0
    heard: int = 0
    correct: int = 0

    @property
    def recall(self) -> float | None:
        """In percent; None if no reference has a keyword."""
        return Ratio(100 * self.correct, self.said).value

    @property
    def precision(self) -> float | None:
        """In percent; None if no hypothesis has a keyword."""
        return Ratio(100 * self.correct, self.heard).value

    def __add__(self, other: "KeywordCounts") -> "KeywordCounts":
        return KeywordCounts(self.said + other.said, self.heard + other.heard, self.correct + other.correct)

    def __radd__(self, zero: int) -> "KeywordCounts":
        """Lets `sum` start from its default."""
        return self if zero == 0 else NotImplemented


def keyword_counts(pairs: Iterable[tuple[str, str]], keywords: Sequence[str], scorer: Scorer) -> KeywordCounts:
    """The counts over pairs of a reference and a hypothesis.

    A keyword is one or more whole words. As in the WER, spaces inside it do not matter.
    """
    finder = _Finder(scorer.normalize(keyword) for keyword in keywords)
    total = KeywordCounts()
    for reference, hypothesis in pairs:
        said = pieces(scorer.normalize_reference(reference, hypothesis))
        heard = pieces(scorer.normalize(hypothesis))
        total += _count(said, heard, finder)
    return total


class _Finder:
    """Finds keywords in lists of words."""

    def __init__(self, keywords: Iterable[str]) -> None:
        self._keywords = {"".join(keyword.split()) for keyword in keywords}
        self._beginnings = {keyword[:end] for keyword in self._keywords for end in range(1, len(keyword) + 1)}

    def places(self, words: list[str]) -> Places:
        found = defaultdict(list)
        for start, joined in enumerate(words):
            end = start + 1
            while joined in self._beginnings:
                if joined in self._keywords:
                    found[joined].append(start)
                if end == len(words):
                    break
                joined += words[end]
                end += 1
        return found


def _count(said: list[str], heard: list[str], finder: _Finder) -> KeywordCounts:
    said_places = finder.places(said)
    heard_places = finder.places(heard)
    correct = 0
    if in_both := said_places.keys() & heard_places.keys():
        steps = exact_steps(said, heard)
        said_steps = [at for at, (_, word, _) in enumerate(steps) if word]
        heard_steps = [at for at, (_, _, word) in enumerate(steps) if word]
        for keyword in in_both:
            correct += _near_pairs(
                [said_steps[at] for at in said_places[keyword]], [heard_steps[at] for at in heard_places[keyword]]
            )
    return KeywordCounts(sum(map(len, said_places.values())), sum(map(len, heard_places.values())), correct)


def _near_pairs(said: list[int], heard: list[int]) -> int:
    """How many of two rising lists of places can be paired. This uses the lists up."""
    paired = 0
    while said and heard:
        if abs(said[-1] - heard[-1]) <= NEAR_STEPS:
            paired += 1
            said.pop()
            heard.pop()
        elif said[-1] > heard[-1]:
            said.pop()
        else:
            heard.pop()
    return paired
