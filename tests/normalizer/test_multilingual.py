import random
from difflib import SequenceMatcher

import pytest

from normalizer import BasicMultilingualTextNormalizer
from normalizer.matching import LongMatcher
from normalizer.multilingual import join_compounds


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "10 000 Euro", "zehntausend euro"),
        ("de", "1.000.000", "eintausend null"),
        ("de", "3,5 A4", "drei fünf avier"),
        ("de", "2020 100", "zwei Millionen zwanzigtausendeinhundert"),
        ("de", " Die Stra\xadße [Lärm] (so)! ", "die straße"),
        ("de", "Ba\u0308r", "bär"),
        ("fr", "22, vingt-deux", "vingt-deux vingt deux"),
        ("xx", "22", "22"),
        (None, "Été 22", "été 22"),
        ("de", "9" * 5000, "9" * 5000),
    ],
)
def test_rules(language, text, expected):
    assert BasicMultilingualTextNormalizer(language, "2026-08")(text) == expected


def test_of_augusts_versions_only_the_folded_one_keeps_indic_words_whole():
    assert len(BasicMultilingualTextNormalizer("hi", "2026-08")("नमस्ते दुनिया").split()) == 5
    assert BasicMultilingualTextNormalizer("hi", "2026-08-folded")("नमस्ते दुनिया। ❤️") == "नमस्ते दुनिया"


def test_compounds_join_only_where_nothing_else_differs():
    assert join_compounds(["ab", "c", "d"], ["a", "bc", "d"]) == (["abc", "d"], ["abc", "d"])
    pair = (["x", "auto", "bahn", "y"], ["x", "autobahn", "z"])
    assert join_compounds(*pair) == pair


@pytest.mark.parametrize("seed", range(40))
def test_long_texts_are_matched_as_difflib_matches_them(seed):
    generator = random.Random(seed)
    vocabulary = [f"w{rank}" for rank in range(generator.choice([3, 60, 400]))]
    weights = [1 / (rank + 1) for rank in range(len(vocabulary))]
    sentences = [generator.choices(vocabulary, weights, k=generator.randint(1, 12)) for _ in range(40)]
    reference = [
        word for sentence in generator.choices(sentences, k=generator.choice([0, 10, 70])) for word in sentence
    ]
    hypothesis = []
    for word in reference:
        hypothesis += generator.choices([[word], [], generator.choice(sentences), ["other"]], [30, 2, 1, 2])[0]
    assert (
        LongMatcher(reference, hypothesis).get_opcodes() == SequenceMatcher(None, reference, hypothesis).get_opcodes()
    )
