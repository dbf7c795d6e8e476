"""Metrics of words that carry a speaker or a time: WDER, cpWER and the mean shift of word ends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, product

import numpy as np

from bench.records import Word
from bench.scoring.alignment import Operation
from bench.scoring.ratio import Ratio
from bench.scoring.wer import Scorer


def wder(reference: Sequence[Word], hypothesis: Sequence[Word], scorer: Scorer) -> Ratio:
    """Of the correct and substituted words, those with the wrong speaker under the best one-to-one map."""
    rows: dict[str | None, int] = {}
    columns: dict[str | None, int] = {}
    cells = [
        (rows.setdefault(word.speaker, len(rows)), columns.setdefault(heard[0].speaker, len(columns)))
        for _, said, heard in _matches(_by_turn(reference, scorer), _by_turn(hypothesis, scorer), scorer)
        for word in said
        if word.speaker is not None
    ]
    together = np.zeros((len(rows), len(columns)), int)
    for cell in cells:
        together[cell] += 1
    right = int(together[_best_pairing(together)].sum())
    return Ratio(100 * (len(cells) - right), len(cells))


def cpwer(reference: Sequence[Word], hypothesis: Sequence[Word], scorer: Scorer) -> Ratio:
    """The WER of each speaker's joined words, under the pairing of speakers with the fewest errors."""
    if reference and all(word.speaker is None for word in reference):
        return Ratio()
    said = _speaker_texts(reference)
    heard = _speaker_texts(hypothesis)
    missed = [scorer.count(text, "") for text in said]
    invented = [scorer.count("", text) for text in heard]
    paired = {}
    saved = np.zeros((len(said), len(heard)), int)
    for row, column in product(range(len(said)), range(len(heard))):
        paired[row, column] = scorer.count(said[row], heard[column])
        saved[row, column] = missed[row].errors + invented[column].errors - paired[row, column].errors
    partners = dict(zip(*_best_pairing(saved), strict=True))
    counts = [paired[row, partners[row]] if row in partners else alone for row, alone in enumerate(missed)]
    counts += [alone for column, alone in enumerate(invented) if column not in partners.values()]
    return Ratio(100 * sum(count.errors for count in counts), sum(count.words for count in counts))


def word_shift_ms(reference: Sequence[Word], hypothesis: Sequence[Word], scorer: Scorer) -> Ratio:
    """The absolute differences between the end times of correctly recognized words."""
    ends = [
        (said[-1].end_s, heard[-1].end_s)
        for equal, said, heard in _matches(_by_word(reference, scorer), _by_word(hypothesis, scorer), scorer)
        if equal
    ]
    shifts_s = [abs(true_s - end_s) for true_s, end_s in ends if true_s is not None and end_s is not None]
    return Ratio(1000 * sum(shifts_s), len(shifts_s))


def _matches(
    reference: list[Word], hypothesis: list[Word], scorer: Scorer
) -> Iterator[tuple[bool, list[Word], list[Word]]]:
    """Each correct or substituted step: whether it is correct, and its words, several for a compound."""
    references = iter(reference)
    hypotheses = iter(hypothesis)
    steps = scorer.align_words([word.word for word in reference], [word.word for word in hypothesis])
    for operation, said_text, heard_text in steps:
        said = [next(references) for _ in said_text.split()]
        heard = [next(hypotheses) for _ in heard_text.split()]
        if said and heard:
            yield operation == Operation.equal, said, heard


def _by_turn(words: Sequence[Word], scorer: Scorer) -> list[Word]:
    """Normalized a turn at a time, since a number or a compound spans several words."""
    return [
        Word(token, speaker)
        for speaker, turn in groupby(words, lambda word: word.speaker)
        for token in scorer.split(" ".join(word.word for word in turn))
    ]


def _by_word(words: Sequence[Word], scorer: Scorer) -> list[Word]:
    """Normalized one at a time, to keep their times. When `don't` becomes `do not`, only `not` has an end."""
    normalized = []
    for word in words:
        tokens = scorer.split(word.word)
        normalized += [Word(token) for token in tokens[:-1]]
        normalized += [Word(token, end_s=word.end_s) for token in tokens[-1:]]
    return normalized


def _speaker_texts(words: Sequence[Word]) -> list[str]:
    spoken = defaultdict(list)
    for word in words:
        spoken[word.speaker].append(word.word)
    return [" ".join(texts) for texts in spoken.values()]


def _best_pairing(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import linear_sum_assignment  # slow to import, and few runs have speakers

    return linear_sum_assignment(gains, maximize=True)
