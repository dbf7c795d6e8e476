"""Rules as a user would write them."""

from dataclasses import dataclass

import numpy as np

from bench.decoding.rules import GateRule, VerifierRule


@dataclass
class CloseCalls(GateRule):
    margin: float = 0.5

    def score(self, draft):
        return (draft.frames.probability - draft.frames.runner_up_probability).clip(max=self.margin).std()


class WithTheDrafter(VerifierRule):
    def scores(self, draft, tokens):
        words = np.minimum.reduceat(tokens.probability, tokens.word_starts)
        return tokens.probability, words.mean() * draft.frames.probability.mean()


class Negative(GateRule):
    def score(self, draft):
        return -1


class Broken(GateRule):
    def score(self, draft):
        draft.frames.entropy[0] = 0


class OneScore(VerifierRule):
    def scores(self, draft, tokens):
        return tokens.probability


class Logarithms(VerifierRule):
    def scores(self, draft, tokens):
        return np.log(tokens.probability), 0.5
