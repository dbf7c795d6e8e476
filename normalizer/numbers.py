"""Whisper's number normalizer, shown only the words that it could change."""

import re
from collections.abc import Iterator
from functools import lru_cache

from whisper_normalizer.english import EnglishNumberNormalizer

_NUMERAL = re.compile(r"[-+$¢€£]?\d+(\.\d+)?")
_WORD_OH = "o h"  # no word of a text holds a space


class _OhAwareNumbers(EnglishNumberNormalizer):
    """From October 2026, `oh` is a zero only among digits."""

    def __init__(self) -> None:
        super().__init__()
        # The library then ends an open number at this word, and still takes it for a number word when it looks ahead.
        self.words.add(_WORD_OH)
        self.decimals.add(_WORD_OH)
        self.suffixers[_WORD_OH] = {}

    def process_words(self, words: list[str]) -> Iterator[str]:
        padded = ["", "", *words, "", ""]
        for at, word in enumerate(padded):
            if word == "oh" and not self._is_zero(padded, at):
                padded[at] = _WORD_OH
        return (word.replace(_WORD_OH, "oh") for word in super().process_words(padded[2:-2]))

    def _is_zero(self, words: list[str], at: int) -> bool:
        previous = words[at - 1]
        if previous in ("double", "triple"):
            return True
        number_is_open = (
            self._is_digit(previous)
            or previous == "point"
            or previous in self.multipliers
            or (previous == "and" and words[at - 2] in self.multipliers)
            or _NUMERAL.fullmatch(previous) is not None
        )
        return self._is_digit(words[at + 1]) and (number_is_open or self._is_digit(words[at + 2]))

    def _is_digit(self, word: str) -> bool:
        return word.isdecimal() or (word in self.decimals and word != _WORD_OH)


_LIBRARY = EnglishNumberNormalizer()
_OH_AWARE = _OhAwareNumbers()
# Words of letters alone, with none of these among them, come back unchanged.
TRIGGERS = frozenset(_LIBRARY.words - {"and"} | {"half"})


def normalize_numbers(words: list[str], oh_is_word: bool) -> list[str]:
    """The library forgets its state at each ordinary word, so a number and the next word stand alone."""
    reader = _OH_AWARE if oh_is_word else _LIBRARY
    if "half" in " ".join(words):  # the rule for "and a half" looks at the whole text
        return list(_read(reader, *words))
    normalized: list[str] = []
    number: list[str] = []
    for word in words:
        if word in _LIBRARY.words or not word.isalpha():
            number.append(word)
        elif number:
            normalized += _read(reader, *number, word)
            number = []
        else:
            normalized.append(word)
    return [*normalized, *_read(reader, *number)]


@lru_cache(maxsize=4096)  # a hypothesis mostly repeats its reference's numbers
def _read(reader: EnglishNumberNormalizer, *words: str) -> tuple[str, ...]:
    if TRIGGERS.isdisjoint(words) and "".join(words).isalpha():
        return words
    try:
        return tuple(reader(" ".join(words)).split())
    except (ValueError, AssertionError):  # more digits than Python converts: they stay as words
        return words
