"""Greedy and beam search over sequences that come and go. A sequence has one cache row for each beam.

It gives what `generate` gives with length penalty 1 and early stopping. Greedy search is its one-beam case.
"""

from typing import NamedTuple

import numpy as np


class SearchResult(NamedTuple):
    """A finished sequence."""

    tokens: list[int]  # without the end token
    steps: int
    truncated: bool


class BeamSearch:
    """Keeps the books on the host. The device is asked only for each beam's best few successors."""

    def __init__(self, max_sequences: int, beams: int, max_steps: int, end_tokens: tuple[int, ...]) -> None:
        self.beams = beams
        self.end_tokens = end_tokens
        self.live = np.zeros(max_sequences, bool)
        self.position = np.zeros(max_sequences, np.int64)  # of the prompt's last token
        self.steps = np.zeros(max_sequences, np.int64)
        self.limit = np.zeros(max_sequences, np.int64)
        self.ended = np.zeros(max_sequences, np.int64)  # how many hypotheses
        self.scores = np.zeros((max_sequences, beams), np.float32)
        # At each step, each beam's token and the beam that it continues. Step 0 is the prompt's last token.
        self.tokens = np.zeros((max_sequences, max_steps + 1, beams), np.int32)
        self.parents = np.zeros(self.tokens.shape, np.int32)
        self.best_score = np.zeros(max_sequences, np.float32)
        self.best = np.zeros((max_sequences, 3), np.int64)  # the step and beam that it continues, and its last token

    def add(self, sequence: int, token: int, position: int, limit: int, hint: list[int]) -> None:
        """Begin with `token`, which is not yet in the cache. This search has no use for a hint."""
        self.live[sequence] = True
        self.position[sequence] = position
        self.limit[sequence] = limit
        self.steps[sequence] = 0
        self.ended[sequence] = 0
        self.tokens[sequence, 0] = token
        self.parents[sequence, 0] = 0
        self.scores[sequence] = -np.inf
        self.scores[sequence, 0] = 0
        self.best_score[sequence] = -np.inf
        self.best[sequence] = 0, 0, self.end_tokens[0]

    def inputs(self) -> np.ndarray:
        """The next step's, as `Passes.step` takes them."""
        live = np.flatnonzero(self.live)
        steps = self.steps[live]
        first_rows = live[:, None] * self.beams
        inputs = np.empty((4, len(live), self.beams), np.int64)
        inputs[0] = self.tokens[live, steps]
        inputs[1] = first_rows + np.arange(self.beams)
        inputs[2] = first_rows + self.parents[live, steps]
        inputs[3] = (self.position[live] + steps)[:, None]
        return inputs.reshape(4, -1)

    def advance(self, scores: np.ndarray, tokens: np.ndarray) -> list[int]:
        """Take the step's results, and return the sequences that have finished."""
        live = np.flatnonzero(self.live)
        beams = self.beams
        each = np.arange(len(live))[:, None]
        steps = self.steps[live] + 1

        # The best candidates of each sequence, over all of its beams.
        totals = (self.scores[live, :, None] + scores.reshape(len(live), beams, -1)).reshape(len(live), -1)
        order = np.argsort(-totals, 1, kind="stable")[:, : (1 + len(self.end_tokens)) * beams]
        totals = totals[each, order]
        parents = order // scores.shape[1]
        tokens = tokens.reshape(len(live), -1)[each, order]
        is_end = (tokens[..., None] == self.end_tokens).any(-1)

        # The first of those that end here may be the best hypothesis so far.
        at_limit = steps >= self.limit[live]
        ending = is_end[:, :beams] | at_limit[:, None]
        first = ending.argmax(1)[:, None]
        mean_score = np.where(ending.any(1), totals[each, first][:, 0] / steps.astype(np.float32), -np.inf)
        better = mean_score > self.best_score[live]
        self.best_score[live[better]] = mean_score[better]
        self.best[live[better]] = np.column_stack([steps - 1, parents[each, first], tokens[each, first]])[better]
        self.ended[live] += ending.sum(1)

        # The best of the others go on.
        going = np.argsort(is_end, 1, kind="stable")[:, :beams]
        self.steps[live] = steps
        self.scores[live] = totals[each, going]
        self.tokens[live, steps] = tokens[each, going]
        self.parents[live, steps] = parents[each, going]
        done = self.ended[live] >= beams
        if beams > 1:  # scores only fall, so a beam that would lose even at the limit's length cannot win
            done |= self.best_score[live] >= self.scores[live, 0] / self.limit[live]
        self.live[live[done]] = False
        return live[done].tolist()

    def result(self, sequence: int) -> SearchResult:
        """A finished sequence's best hypothesis."""
        step, beam, last = self.best[sequence].tolist()
        truncated = last not in self.end_tokens
        backwards = [last] if truncated else []
        choices = self.tokens[sequence, step:0:-1].tolist()
        for tokens, parents in zip(choices, self.parents[sequence, step:0:-1].tolist(), strict=True):
            backwards.append(tokens[beam])
            beam = parents[beam]
        return SearchResult(backwards[::-1], int(self.steps[sequence]), truncated)
