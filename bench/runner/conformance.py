"""Holding a loaded model to stock transformers, which decodes each clip alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.config.checks import for_method
from bench.config.choices import Fallback, Method
from bench.config.rules import with_default_rules
from bench.config.run import RunConfig
from bench.records import SAMPLE_RATE, Route, Transcript
from bench.runner.timing import Timer
from bench.systems.base import System

FIELDS = ("text", "route", "ctc_text", "entropy", "confidence")
TOLERANCE = 1e-3  # on entropies and probabilities


class Mismatch(NamedTuple):
    """One field of one clip's transcript."""

    clip: int
    field: str
    ours: object
    stock: object


def mismatches(system: System, waves: Sequence[np.ndarray], config: RunConfig) -> Iterator[Mismatch]:
    """Decode the clips together, and compare each, or each piece of a long one, with the family's reference."""
    config = with_default_rules(config)  # the references know only these
    if system.drafter and config.decoding.fallback:
        config = config.with_decoding(fallback=Fallback.restart)  # only then is the fallback's text stock's own
    for clip, pieces in enumerate(Timer(system, config).decode(waves).pieces):
        for piece in pieces:
            wave, ours = waves[clip][piece.start : piece.stop], piece.transcript
            stock = _with_drafter(system, wave, config, ours) if system.drafter else system.reference(wave, config)
            fields = ("text",) if config.decoding.method == Method.lossless else FIELDS
            for field in fields:
                if not _agree(getattr(ours, field), getattr(stock, field)):
                    yield Mismatch(clip, field, getattr(ours, field), getattr(stock, field))


def _agree(ours: object, stock: object) -> bool:
    if isinstance(ours, float) and isinstance(stock, float):
        return abs(ours - stock) <= TOLERANCE
    return ours == stock


def _with_drafter(system: System, wave: np.ndarray, config: RunConfig, ours: Transcript) -> Transcript:
    """Each model is held to its own reference. Stock transformers has no counterpart of the route between them."""
    assert system.drafter
    expected = replace(ours)
    if len(wave) <= (system.drafter.config.model.max_clip_s or np.inf) * SAMPLE_RATE:
        draft = system.drafter.system.reference(wave, system.drafter.config)
        expected.text = draft.text
        expected.ctc_text = draft.text
        expected.entropy = draft.entropy
    if ours.route in (Route.fallback, Route.ar):
        expected.text = system.reference(wave, replace(config, decoding=for_method(config.decoding, Method.ar))).text
    return expected
