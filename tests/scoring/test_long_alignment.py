import random
import tracemalloc

import kaldialign
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.scoring.alignment import merging_edits
from bench.scoring.long_alignment import align

WORDS = st.lists(st.text("ab", min_size=1, max_size=4), max_size=25)


@pytest.mark.slow
@settings(max_examples=500)
@given(WORDS, WORDS)
def test_it_is_kaldialigns_alignment_ties_included(reference, hypothesis):
    assert align(reference, hypothesis) == kaldialign.align(reference, hypothesis, "", merge_compounds=True)


@settings(max_examples=300)
@given(*[st.lists(st.sampled_from(["a", "b", "c", "d", "abc", "dd"]), max_size=8)] * 2)
def test_short_pairs_get_kaldialigns_counts_whether_or_not_a_compound_is_possible(reference, hypothesis):
    expected = kaldialign.edit_distance(reference, hypothesis, merge_compounds=True)
    assert merging_edits(reference, hypothesis) == (expected["ins"], expected["del"], expected["sub"])


def test_a_long_pair_gets_kaldialigns_counts_in_a_fraction_of_its_memory():
    generator = random.Random(0)
    vocabulary = ["".join(generator.choices("abcd", k=generator.randint(1, 5))) for _ in range(300)]
    reference, hypothesis = (generator.choices(vocabulary, k=size) for size in (1500, 1400))
    expected = kaldialign.edit_distance(reference, hypothesis, merge_compounds=True)
    tracemalloc.start()
    edits = merging_edits(reference, hypothesis)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert edits == (expected["ins"], expected["del"], expected["sub"])
    assert peak_bytes < 2 * 1500 * 1400  # kaldialign takes 20 a cell


@pytest.mark.parametrize("seed", range(30))
def test_leaving_out_costly_columns_changes_no_step(seed):
    generator = random.Random(seed)
    vocabulary = ["a", "b", "c", "ab", "abc", "ca", *(f"w{number}" for number in range(generator.choice([0, 30])))]
    reference = generator.choices(vocabulary, k=generator.randint(50, 250))
    hypothesis = []
    for word in reference:
        outcomes = [[word], [], list(word), [generator.choice(vocabulary)], [word] * 15]
        hypothesis += generator.choices(outcomes, [60, 2, generator.choice([0, 20]), 2, 0.3])[0]
    lost = generator.randrange(len(hypothesis))
    del hypothesis[lost : lost + generator.choice([0, 40])]
    for said, heard in ((reference, hypothesis), (hypothesis, reference)):
        assert align(said, heard) == kaldialign.align(said, heard, "", merge_compounds=True)
