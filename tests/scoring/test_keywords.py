from hypothesis import given
from hypothesis import strategies as st

from bench.scoring.keywords import KeywordCounts, keyword_counts
from bench.scoring.wer import Scorer

ENGLISH = Scorer("2026-11")


def test_recall_and_precision_are_pooled_over_rows():
    pairs = [
        ("Ask Acme, or ACME.", "ask acme or acne"),
        ("the cat", "the acme"),
        ("Acme's", "acmes"),
        ("Wi-Fi", "wifi"),
    ]
    counts = keyword_counts(pairs, ["Acme", "acme", "wi fi", "um"], ENGLISH)
    assert counts == KeywordCounts(said=4, heard=3, correct=2)
    assert (counts.recall, counts.precision, KeywordCounts().recall) == (50, 66.67, None)


def test_keywords_are_whole_words_whatever_the_unit():
    scorer = Scorer("2026-11", unit="character")
    pairs = [("concatenate the white paper", "cat the whitepaper")]
    assert keyword_counts(pairs, ["cat", "White Paper"], scorer) == KeywordCounts(1, 2, 1)


def test_keywords_are_found_in_unspaced_text():
    pairs = [("我在北京用AI", "我在北 京用said")]
    assert keyword_counts(pairs, ["北京", "AI"], Scorer("2026-11-folded", "zh")) == KeywordCounts(2, 1, 1)


def test_a_miss_and_a_distant_false_alarm_do_not_cancel():
    talk = " and so on" * 10
    assert keyword_counts([(f"acme{talk} acne", f"acne{talk} acme")], ["acme"], ENGLISH) == KeywordCounts(1, 1, 0)


def test_any_spelling_of_a_lattice_counts_as_said():
    pairs = [('[["रुपये", "रुपए"]]', "रुपए")]
    assert keyword_counts(pairs, ["रुपए"], Scorer("2026-11", "hi")) == KeywordCounts(1, 1, 1)


WORDS = st.lists(st.sampled_from(["ka", "lo", "mi"]), max_size=8)


@given(WORDS, WORDS)
def test_in_a_short_row_every_keyword_on_both_sides_is_correct(said, heard):
    counts = said.count("ka"), heard.count("ka")
    assert keyword_counts([(" ".join(said), " ".join(heard))], ["Ka"], ENGLISH) == KeywordCounts(*counts, min(counts))
