from itertools import permutations

import kaldialign
from hypothesis import given
from hypothesis import strategies as st

from bench.records import Word
from bench.scoring.ratio import Ratio
from bench.scoring.speakers import cpwer, wder, word_shift_ms
from bench.scoring.tags import parse_speakers
from bench.scoring.wer import Scorer

SCORER = Scorer("2026-08")
TALK = st.lists(st.builds(Word, st.sampled_from(["cat", "dog", "sun"]), st.sampled_from("1234")), max_size=10)


def distance(said, heard):
    row = list(range(len(heard) + 1))
    for i, word in enumerate(said, 1):
        above, row = row, [i]
        for j, other in enumerate(heard, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (word != other)))
    return row[-1]


def spoken(words, speaker):
    return [word.word for word in words if word.speaker == speaker]


@given(TALK, TALK)
def test_cpwer_is_the_best_of_all_permutations(reference, hypothesis):
    errors = min(
        sum(distance(spoken(reference, a), spoken(hypothesis, b)) for a, b in zip("1234", order, strict=True))
        for order in permutations("1234")
    )
    assert cpwer(reference, hypothesis, SCORER) == Ratio(100 * errors, len(reference))


@given(TALK, TALK)
def test_wder_is_the_best_of_all_maps(reference, hypothesis):
    said, heard = list(reference), list(hypothesis)
    steps = kaldialign.align([w.word for w in said], [w.word for w in heard], "", merge_compounds=True)
    aligned = [(a and said.pop(0).speaker, b and heard.pop(0).speaker) for a, b in steps]
    pairs = [(a, b) for a, b in aligned if a and b]
    wrong = min(sum(order[int(a) - 1] != b for a, b in pairs) for order in permutations("1234"))
    assert wder(reference, hypothesis, SCORER) == Ratio(100 * wrong, len(pairs))


def test_words_are_normalized_by_turn_and_compounds_match():
    reference = parse_speakers("[Speaker 1]: Twenty one white papers. [Speaker 2]: Um, thank you")
    hypothesis = parse_speakers("[Speaker 2]: 21 whitepapers thank [Speaker 1]: you")
    assert wder(reference, hypothesis, SCORER).value == 20
    assert cpwer(reference, hypothesis, SCORER).value == 40


def test_a_reference_without_labels_gives_no_figure():
    words = [Word("hello")]
    assert [metric(words, words, SCORER).value for metric in (wder, cpwer, word_shift_ms)] == [None] * 3


def test_shift_covers_the_ends_of_correct_words_once_each():
    reference = [Word("I", end_s=0.2), Word("don't", end_s=0.5), Word("know", end_s=0.9)]
    hypothesis = [Word("um", end_s=0.1), Word("i", end_s=0.21), Word("don't", end_s=0.45), Word("go", end_s=5)]
    shift = word_shift_ms(reference, hypothesis, SCORER)
    assert (shift.value, shift.count) == (30, 2)


def test_ratios_pool():
    assert sum([Ratio(100, 1), Ratio(0, 2), Ratio()]).value == 33.33
