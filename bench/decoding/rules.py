"""The comparisons with the thresholds, which the cascade and the tuner both call."""

import re
from collections.abc import Sequence

import numpy as np

from bench.config.choices import DraftHead

KATAKANA = re.compile("[\u30a1-\u30fc]")


def may_pass_gate(draft: str, head: DraftHead | None) -> bool:
    """No empty draft is final. A character head spells Japanese by sound, which is not how it is written."""
    return bool(draft) and not (head == DraftHead.char and KATAKANA.search(draft))


def passes_gate(entropies: float | np.ndarray, threshold: float) -> np.ndarray:
    """Whether each entropy is low enough."""
    return np.asarray(entropies, np.float64) <= threshold


def passes_verifier(scores: Sequence[float] | np.ndarray, threshold: float) -> np.ndarray:
    """Whether each token's score is high enough."""
    return np.asarray(scores, np.float64) >= threshold


def verified_tokens(scores: Sequence[float] | np.ndarray, threshold: float) -> int:
    """How many tokens come before the first that fails."""
    passed = passes_verifier(scores, threshold)
    return len(passed) if passed.all() else int(passed.argmin())
