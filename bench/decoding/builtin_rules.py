"""The gates and verifiers that have a name. docs/rules.md describes each."""

import math
from dataclasses import dataclass

import numpy as np

from bench.config.run import DEFAULT_GATE, DEFAULT_VERIFIER
from bench.decoding.rules import GateRule, VerifierRule
from bench.evidence import Draft, Frames, Tokens

SUM_ROUNDING = 1e-5  # two float32 sums of the same probabilities differ by less than this share


class PeakEntropy(GateRule):
    """The highest entropy of any frame, in nats (Saon et al., arXiv 2603.11243)."""

    def score(self, draft: Draft) -> float:
        return draft.entropy


@dataclass
class _NormalizedEntropy(GateRule):
    blanks: bool = False  # count the frames that write nothing, too
    renyi: bool = False  # Rényi's entropy of order 1/3 in place of Shannon's

    def _entropies(self, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's entropy as a share of the highest possible, and a mask of the frames that count."""
        nats = frames.renyi_entropy if self.renyi else frames.entropy
        counted = (frames.label != frames.blank) | self.blanks
        return nats.clip(min=0).astype(float) / math.log(frames.vocabulary_size), counted


class MeanEntropy(_NormalizedEntropy):
    """The mean normalized entropy of the draft's frames."""

    def score(self, draft: Draft) -> float:
        assert draft.frames
        entropies, counted = self._entropies(draft.frames)
        return entropies[counted].mean()


class WordEntropy(_NormalizedEntropy):
    """The mean normalized entropy of the least certain word, after Laptev and Ginsburg (arXiv 2212.08703)."""

    def score(self, draft: Draft) -> float:
        assert draft.frames
        entropies, counted = self._entropies(draft.frames)
        return (draft.frames.sum_by_word(entropies * counted) / draft.frames.sum_by_word(counted)).max()


@dataclass
class ExpectedErrors(GateRule):
    """How many words the drafter itself expects to be wrong, if its frames err independently."""

    per_word: bool = False  # divide by the number of words, which gives an expected WER

    def score(self, draft: Draft) -> float:
        frames = draft.frames
        assert frames
        harmless = frames.probability.astype(float) + frames.runner_up_probability * _spells_the_same(frames)
        wrong = -np.expm1(frames.sum_by_word(np.log(harmless.clip(max=1))))
        return wrong.mean() if self.per_word else wrong.sum()


def _spells_the_same(frames: Frames) -> np.ndarray:
    """A mask of the frames whose runner-up would leave the text as it is: doubt of when a letter ends is no error."""
    if not frames.merges_repeats:
        return np.zeros(len(frames.label), bool)
    padded = np.concatenate([[frames.blank], frames.label, [frames.blank]])
    before, after = padded[:-2], padded[2:]

    def adds_nothing(label: np.ndarray) -> np.ndarray:
        return (label == before) | (label == after) | ((label == frames.blank) & (before != after))

    return adds_nothing(frames.label) & adds_nothing(frames.runner_up)


class MinProbability(VerifierRule):
    """The probability of the weakest token (Saon et al.)."""

    def scores(self, draft: Draft, tokens: Tokens) -> tuple[np.ndarray, float]:
        return tokens.probability, tokens.probability.min()


class MeanLogProbability(VerifierRule):
    """The mean log-probability of the tokens, as a probability again: their geometric mean."""

    def scores(self, draft: Draft, tokens: Tokens) -> tuple[np.ndarray, float]:
        with np.errstate(divide="ignore"):
            return tokens.probability, np.exp(np.log(tokens.probability, dtype=float).mean())


class RelativeProbability(VerifierRule):
    """The lowest ratio of a token's probability to that of the model's own choice. At 1 the two always agree."""

    def scores(self, draft: Draft, tokens: Tokens) -> tuple[np.ndarray, float]:
        ratios = tokens.probability / tokens.best_probability
        ratios[ratios > 1 - SUM_ROUNDING] = 1
        return ratios, ratios.min()


GATES: dict[str, type] = {
    DEFAULT_GATE: PeakEntropy,
    "mean_entropy": MeanEntropy,
    "word_entropy": WordEntropy,
    "expected_errors": ExpectedErrors,
}
VERIFIERS: dict[str, type] = {
    DEFAULT_VERIFIER: MinProbability,
    "mean_log_probability": MeanLogProbability,
    "relative_probability": RelativeProbability,
}
