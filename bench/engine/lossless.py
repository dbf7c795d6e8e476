"""Greedy search that checks many tokens of a hint in each step. The hint changes the cost, never the text."""

from dataclasses import dataclass, field

import numpy as np

from bench.engine.search import SearchResult

MAX_GUESSES = 31
GUESSES_WHEN_LOST = 3
REJOIN_REACH = 12  # how far ahead in the hint the model's own token is looked for


@dataclass
class _Sequence:
    last: int  # the token to feed next
    position: int
    limit: int
    hint: list[int]
    cursor: int = 0  # where the hint is expected to go on
    lost: bool = False
    steps: int = 0
    tokens: list[int] = field(default_factory=list)
    guesses: list[int] = field(default_factory=list)

    def rejoin(self) -> None:
        """Move past the last token, if the hint has it just ahead: best where the token before agrees too."""
        ahead = range(self.cursor, min(self.cursor + REJOIN_REACH, len(self.hint)))
        matches = [at for at in ahead if self.hint[at] == self.last]
        around = range(max(1, self.cursor - REJOIN_REACH), len(self.hint))
        pairs = [at for at in around if self.hint[at] == self.last and self.hint[at - 1 : at + 1] == self.tokens[-2:]]
        self.lost = not (matches or pairs)
        if not self.lost:  # else the token may be an insertion, such as a comma or a tag: stay
            self.cursor = min(pairs or matches, key=lambda at: abs(at - self.cursor)) + 1


class LosslessSearch:
    """Has the methods of `BeamSearch`. The sequences share `max_step_tokens` equally."""

    def __init__(self, max_step_tokens: int, end_tokens: tuple[int, ...]) -> None:
        self.max_step_tokens = max_step_tokens
        self.end_tokens = end_tokens
        self.live: dict[int, _Sequence] = {}
        self.finished: dict[int, SearchResult] = {}

    def add(self, sequence: int, token: int, position: int, limit: int, hint: list[int]) -> None:
        """Begin with `token`, which is not yet in the cache."""
        self.live[sequence] = _Sequence(token, position, limit, hint)

    def inputs(self) -> np.ndarray:
        """The next step's: each sequence's last token, and its guesses."""
        share = min(MAX_GUESSES, self.max_step_tokens // len(self.live) - 1)
        tokens, rows, positions = list[int](), list[int](), list[int]()
        for row, sequence in self.live.items():
            count = min(share, sequence.limit - len(sequence.tokens) - 1)
            if sequence.lost:
                count = min(count, GUESSES_WHEN_LOST)
            sequence.guesses = sequence.hint[sequence.cursor : sequence.cursor + count]
            fed = [sequence.last, *sequence.guesses]
            tokens += fed
            rows += [row] * len(fed)
            positions += range(sequence.position, sequence.position + len(fed))
        return np.array([tokens, rows, rows, positions])

    def advance(self, scores: np.ndarray, tokens: np.ndarray) -> list[int]:
        """Keep the guesses that the model agrees with and its next token. Returns the sequences that have finished."""
        best = tokens[:, 0].tolist()
        start, done = 0, []
        for row, sequence in self.live.items():
            guesses = sequence.guesses
            agreed = 0
            while agreed < len(guesses) and best[start + agreed] == guesses[agreed] not in self.end_tokens:
                agreed += 1
            sequence.tokens += best[start : start + agreed + 1]
            sequence.last = sequence.tokens[-1]
            sequence.steps += 1
            sequence.position += agreed + 1
            sequence.cursor += agreed
            start += len(guesses) + 1
            if sequence.last in self.end_tokens or len(sequence.tokens) >= sequence.limit:
                done.append(row)
            else:
                sequence.rejoin()
        for row in done:
            sequence = self.live.pop(row)
            truncated = sequence.last not in self.end_tokens
            answer = sequence.tokens if truncated else sequence.tokens[:-1]
            self.finished[row] = SearchResult(answer, sequence.steps, truncated)
        return done

    def result(self, sequence: int) -> SearchResult:
        """A finished sequence's tokens."""
        return self.finished.pop(sequence)
