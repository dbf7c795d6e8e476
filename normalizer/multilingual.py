"""The leaderboard's rules for languages other than English."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

import regex
from whisper_normalizer.basic import remove_symbols

from normalizer.chinese import normalize_chinese
from normalizer.digits import spell
from normalizer.folding import Folder
from normalizer.locales import base_language
from normalizer.matching import LongMatcher
from normalizer.text import AUGUST_FOLDED, NOVEMBER, NOVEMBER_FOLDED, OCTOBER, known_version, spoken_text

_INVISIBLE = re.compile(r"[^\w\s]")
_INVISIBLE_SINCE_OCTOBER = regex.compile(r"[^\w\s]")  # this package counts marks and joiners as part of a word
_MARK = regex.compile(r"(?!\p{Variation_Selector})\p{M}")
_THOUSANDS = re.compile(r"(\d)\s+(\d{3})\b")
_DIGITS = re.compile(r"\d+")
_LONG_WORDS = 2000  # below this, difflib's own search is as quick


class BasicMultilingualTextNormalizer:
    """Removes case and punctuation and keeps accents. Given a language, it also writes numbers as words.

    Raises `ValueError` for Armenian under the versions in which the leaderboard has rules of its own for it.
    """

    def __init__(self, language: str | None = None, version: str = NOVEMBER) -> None:
        self.language = language
        self.version = known_version(version)
        base = base_language(language) if language else None
        if base == "hy" and version in (OCTOBER, NOVEMBER):
            raise ValueError(
                f"Armenian is unsupported under {version}, where the leaderboard has rules of its own for it: "
                f"score it under {NOVEMBER_FOLDED}"
            )
        self._rules: Callable[[str], str] = self._general_rules
        if version == NOVEMBER_FOLDED:
            self._rules = Folder(language)
        elif version == NOVEMBER and base == "zh":
            self._rules = normalize_chinese

    def __call__(self, text: str) -> str:
        """The normalized text."""
        return self._rules(text)

    def _general_rules(self, text: str) -> str:
        text = spoken_text(text, self.version)
        # The earlier versions turn combining marks into spaces, which shatters the words of Indic scripts.
        text = remove_symbols(text, preserve_marks=self.version >= AUGUST_FOLDED).lower()
        text = _INVISIBLE_SINCE_OCTOBER.sub("", text) if self.version >= OCTOBER else _INVISIBLE.sub(_only_marks, text)
        text = " ".join(text.split())
        language = self.language
        if language is None:
            return text
        return _DIGITS.sub(lambda digits: spell(digits[0], language), _THOUSANDS.sub(r"\1\2", text))


def _only_marks(match: re.Match[str]) -> str:
    return match[0] if _MARK.match(match[0]) else ""


def join_compounds(reference: list[str], hypothesis: list[str]) -> tuple[list[str], list[str]]:
    """Where the two differ only in their spaces, write both as one word. This can shorten the reference."""
    joined_reference: list[str] = []
    joined_hypothesis: list[str] = []
    if len(reference) > _LONG_WORDS:
        opcodes = LongMatcher(reference, hypothesis).get_opcodes()
    else:
        opcodes = SequenceMatcher(None, reference, hypothesis).get_opcodes()
    for tag, start, end, other_start, other_end in opcodes:
        said = reference[start:end]
        heard = hypothesis[other_start:other_end]
        if tag != "equal" and "".join(said) == "".join(heard):
            said = heard = ["".join(said)]
        joined_reference += said
        joined_hypothesis += heard
    return joined_reference, joined_hypothesis
