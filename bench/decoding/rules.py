"""What a gate and a verifier are, and the comparisons with their thresholds, which the cascade and the tuner share."""

import re
from abc import ABC, abstractmethod

import numpy as np

from bench.config.choices import DraftHead
from bench.evidence import Draft, Tokens

KATAKANA = re.compile("[\u30a1-\u30fc]")


class GateRule(ABC):
    """Scores a draft from the drafter's evidence alone. The fields of a dataclass are its `decoding.gate_options`."""

    @abstractmethod
    def score(self, draft: Draft) -> float:
        """From 0 up, and lower for a surer draft. The draft has frames, and at least one word."""


class VerifierRule(ABC):
    """Scores a draft from the main model's evidence. The fields of a dataclass are its `decoding.verifier_options`."""

    @abstractmethod
    def scores(self, draft: Draft, tokens: Tokens) -> tuple[np.ndarray, float]:
        """One for each token and one for the draft, from 0 to 1, and higher if surer.

        The draft's decides whether it is accepted, and the tokens' where `fallback=resume` goes on from.
        """


def may_pass_gate(draft: str, head: DraftHead | None) -> bool:
    """No empty draft is final. A character head spells Japanese by sound, which is not how it is written."""
    return bool(draft) and not (head == DraftHead.char and KATAKANA.search(draft))


def passes_gate(scores: float | np.ndarray | None, threshold: float) -> np.ndarray:
    """Whether each score is low enough. A missing one is not."""
    return np.asarray(scores, np.float64) <= threshold


def passes_verifier(scores: float | np.ndarray, threshold: float) -> np.ndarray:
    """Whether each score is high enough."""
    return np.asarray(scores, np.float64) >= threshold


def verified_tokens(scores: np.ndarray, threshold: float) -> int:
    """How many tokens of a rejected draft come before the first that fails. If none fails, none is to be trusted."""
    return int(passes_verifier(scores, threshold).argmin())
