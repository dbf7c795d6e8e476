"""Text that one transcript has lost, repeats or garbles, where another transcript of the same audio has not."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby

from bench.scoring.alignment import Operation, Step

LEAST_LOST = 5  # consecutive words that are missing or added
LEAST_GARBLED = 10  # consecutive words that are wrong in any way


def lost_words(steps: Sequence[Step], other_steps: Sequence[Step], word_size: float = 1) -> int:
    """The errors of `steps`, beyond those of `other_steps`, in stretches too long to be misheard words.

    Both align one reference. A transcript that is empty has lost all that the other has right.
    `word_size` is the number of steps to a word, for an alignment of characters.
    """
    other_errors = [place for place, step in _placed(other_steps) if step[0] != Operation.equal]
    if all(step[0] == Operation.delete for step in steps):
        return max(0, len(steps) - len(other_errors))
    least_lost = LEAST_LOST * word_size
    lost = 0
    for correct, run in groupby(_placed(steps), key=lambda placed: placed[1][0] == Operation.equal):
        stretch = list(run)
        if correct or len(stretch) < least_lost:
            continue
        operations = [step[0] for _, step in stretch]
        missing_or_added = abs(operations.count(Operation.delete) - operations.count(Operation.insert))
        shared = bisect_right(other_errors, stretch[-1][0]) - bisect_left(other_errors, stretch[0][0])
        excess = len(stretch) - shared
        if excess >= (least_lost if missing_or_added >= least_lost else LEAST_GARBLED * word_size):
            lost += excess
    return lost


def _placed(steps: Sequence[Step]) -> list[tuple[int, Step]]:
    """Each step with its place in the reference. Letters are counted, since two alignments can join other words."""
    places = accumulate((len(said.replace(" ", "")) for _, said, _ in steps), initial=0)
    return list(zip(places, steps, strict=False))
