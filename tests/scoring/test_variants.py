import random

import kaldialign
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.scoring import variants
from bench.scoring.wer import Scorer

WORDS = ["a", "b", "ab", "c", "bc", "abc", "d", "e"]


def expected(reference, hypotheses):
    return [kaldialign.edit_distance(reference, words, merge_compounds=True)["total"] for words in hypotheses]


def mixes(generator, reference, words, wrong):
    """Hypotheses that choose, for each few words of the reference, one of two faulty wordings."""

    def wording(chunk):
        return [
            heard
            for said in chunk
            for heard in (generator.choices(words, k=generator.randrange(4)) if generator.random() < wrong else [said])
        ]

    options = [(wording(reference[at : at + 7]), wording(reference[at : at + 7])) for at in range(0, len(reference), 7)]
    return [[word for pair in options for word in generator.choice(pair)] for _ in range(6)]


@pytest.mark.slow
@pytest.mark.parametrize("words", [WORDS, WORDS[:3], ["x", "y"]], ids=["varied", "compounds", "repetitive"])
@given(seed=st.integers(0, 10**6), length=st.integers(0, 60))
def test_errors_are_kaldialigns_even_where_cuts_mislead(words, seed, length):
    generator = random.Random(seed)
    reference = generator.choices(words, k=length)
    hypotheses = mixes(generator, reference, words, 0.2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(variants, "MARGINS", (1, 2))
        patch.setattr(variants, "LEAST_STRETCH", 2)
        assert variants.merging_errors(reference, hypotheses) == expected(reference, hypotheses)


def test_ordinary_text_is_aligned_only_in_short_stretches(monkeypatch):
    generator, words, aligned = random.Random(0), [f"w{number}x" for number in range(200)], []
    reference = generator.choices(words, k=600)
    hypotheses, edits = mixes(generator, reference, words, 0.08), variants.merging_edits
    monkeypatch.setattr(variants, "merging_edits", lambda said, heard: aligned.append(len(said)) or edits(said, heard))
    assert variants.merging_errors(reference, hypotheses) == expected(reference, hypotheses)
    assert max(aligned) < 100


@pytest.mark.parametrize(("version", "language"), [("2026-08", "en"), ("2026-03", "en"), ("2026-08", "de")])
def test_a_scorer_gives_the_errors_that_it_counts(version, language):
    scorer, hypotheses = Scorer(version, language), ["the whitepaper 21", "", "The white paper, twenty-one!", "a b"]
    reference = "the white paper twenty one"
    assert scorer.errors_of_each(reference, hypotheses) == [scorer.count(reference, one).errors for one in hypotheses]
