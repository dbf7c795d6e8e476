"""The rules that a job's settings name, with their scores checked. The cascade and the tuner both score through it."""

import json
import pkgutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from bench.config.checks import MOST_GATE_SCORE
from bench.config.options import with_options
from bench.config.run import DEFAULT_GATE, DEFAULT_VERIFIER, DecodingConfig
from bench.decoding.builtin_rules import GATES, VERIFIERS
from bench.decoding.rules import GateRule, VerifierRule
from bench.errors import UserError
from bench.evidence import Draft, Tokens

BUILT_IN = {"gate": GATES, "verifier": VERIFIERS}
_BASES = {"gate": GateRule, "verifier": VerifierRule}


class Acceptance:
    """One job's gate and verifier."""

    def __init__(self, decoding: DecodingConfig) -> None:
        self._gate_name = decoding.gate or DEFAULT_GATE
        self._verifier_name = decoding.verifier or DEFAULT_VERIFIER
        self._gate: GateRule = load_rule("gate", self._gate_name, decoding.gate_options)
        self._verifier: VerifierRule = load_rule("verifier", self._verifier_name, decoding.verifier_options)

    def gate_score(self, draft: Draft) -> float | None:
        """None for a draft that cannot be scored, and so cannot pass: an empty one, or one that was cut short."""
        if self._gate_name == DEFAULT_GATE:
            return self._gate.score(draft)
        if not (draft.text and draft.frames and len(draft.frames.word_starts)):
            return None
        with _blamed_on("gate", self._gate_name):
            score = float(self._gate.score(draft))
            if not 0 <= score <= MOST_GATE_SCORE and np.isfinite(draft.entropy):
                raise UserError(f"it gave {score:g}, but a gate's score is from 0 (sure) to {MOST_GATE_SCORE:,}")
        return score + 0.0  # clears -0.0

    def verifier_scores(self, draft: Draft, tokens: Tokens) -> tuple[np.ndarray, float]:
        """A score for each token, and one for the draft."""
        if self._verifier_name == DEFAULT_VERIFIER:
            of_tokens, of_draft = self._verifier.scores(draft, tokens)
            return of_tokens, float(of_draft)
        with _blamed_on("verifier", self._verifier_name):
            found = self._verifier.scores(draft, tokens)
            if not (isinstance(found, tuple) and len(found) == 2 and np.shape(found[0]) == tokens.probability.shape):
                raise UserError("it must return a pair: an array with a score for each token, and the draft's score")
            scores = np.append(np.asarray(found[0], float), float(found[1]))
            wrong = scores[~((scores >= 0) & (scores <= 1))]
            if len(wrong) and np.isfinite(tokens.probability).all():
                raise UserError(f"it gave {wrong[0]:g}, but a verifier's scores are from 0 to 1 (sure)")
        return scores[:-1], float(scores[-1])


def load_rule(role: str, name: str, options: dict[str, Any]) -> Any:
    """The `gate` or `verifier` with this name. A dotted name is imported, so it must come from the user's settings."""
    return _instance(_rule_class(role, name), role, name, json.dumps(options, sort_keys=True))


def _rule_class(role: str, name: str) -> type:
    if name in BUILT_IN[role]:
        return BUILT_IN[role][name]
    if name.isidentifier():
        raise UserError(f"decoding.{role}={name} is not one of {', '.join(BUILT_IN[role])}, nor a module.Class")
    with _blamed_on(role, name):
        try:
            kind = pkgutil.resolve_name(name)
        except ModuleNotFoundError as error:
            raise UserError(f"it cannot be imported ({error}): is its folder on PYTHONPATH?") from error
        base = _BASES[role]
        if not (isinstance(kind, type) and issubclass(kind, base)):
            raise UserError(f"it is not a subclass of {base.__module__}.{base.__name__}")
    return kind


@lru_cache(maxsize=16)  # so that a rule which loads something does so once, and off the clock
def _instance(kind: type, role: str, name: str, options: str) -> Any:
    with _blamed_on(role, name):
        return with_options(kind, json.loads(options), f"decoding.{role}_options", "it")


@contextmanager
def _blamed_on(role: str, name: str) -> Iterator[None]:
    """Report a fault in a user's rule in one line, with its place."""
    try:
        yield
    except UserError as error:
        raise UserError(f"decoding.{role}={name}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        steps = [step for step in traceback.extract_tb(error.__traceback__) if step.name in ("score", "scores")]
        place = f" ({steps[0].filename}, line {steps[0].lineno})" if steps else ""
        raise UserError(f"decoding.{role}={name}: {type(error).__name__}: {error}{place}") from error
