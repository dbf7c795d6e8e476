from dataclasses import replace

import numpy as np
import pytest

from bench.config.run import DecodingConfig
from bench.evidence import Tokens
from bench.records import Row
from bench.store.traces import Trace, TracedClip
from bench.tuning.confirming import differences
from bench.tuning.grid import Point
from bench.tuning.outcomes import Outcomes
from tests.tuning.simulated import SCORER

POINT = Point(0.7, 0.2, *[0] * 10)
ROW = Row("a.wav", 1, 1, "", "", route="fallback", errors=1, ref_words=10)


def found(entropy, probability, **real):
    """The draft has 3 errors, and AR has 1."""
    clip = TracedClip(
        0,
        0,
        1,
        0,
        "draft",
        entropy,
        Tokens.of_probabilities(np.full(6, probability)),
        draft_errors=3,
        searches={0: ("", 1, 5)},
    )
    outcomes = Outcomes(Trace([ROW], [clip], {}, 1, 0, 0), DecodingConfig(), SCORER)
    return differences([replace(ROW, **real)], outcomes, POINT)


def test_other_errors_or_another_route_are_named():
    assert found(1, 0.1) == []
    assert found(1, 0.1, errors=2) == ["a.wav, with 2 errors where the grid has 1"]
    assert found(1, 0.1, route="gate") == ["a.wav, whose route is gate where the grid has fallback"]


def test_a_word_count_that_depends_on_the_transcript_is_no_difference():
    assert found(1, 0.9, route="verify", errors=3, ref_words=11) == []


@pytest.mark.parametrize(("step", "differs"), [(1e-6, False), (0.01, True)])
def test_only_a_score_within_rounding_of_a_threshold_may_go_either_way(step, differs):
    assert bool(found(0.7 + step, 0.1, route="gate", errors=3)) == differs
    assert bool(found(0.7 - step, 0.1)) == differs
    assert bool(found(1, 0.2 - step, route="verify", errors=3)) == differs
    assert bool(found(1, 0.2 + step)) == differs
    assert found(0.1, 0.2 + step)  # the verifier has no say over a gated draft
