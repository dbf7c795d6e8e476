"""The leaderboard's rules for languages other than English."""

import re
from difflib import SequenceMatcher

import regex
from num2words import num2words
from whisper_normalizer.basic import remove_symbols

from normalizer.matching import LongMatcher
from normalizer.text import AUGUST, FOLDED, known_version, spoken_text

_INVISIBLE = re.compile(r"[^\w\s]")
_MARK = regex.compile(r"(?!\p{Variation_Selector})\p{M}")
_THOUSANDS = re.compile(r"(\d)\s+(\d{3})\b")
_DIGITS = re.compile(r"\d+")
_LONG_WORDS = 2000  # below this, difflib's own search is as quick


class BasicMultilingualTextNormalizer:
    """Removes case and punctuation and keeps accents. Given a language, it also writes numbers as words."""

    def __init__(self, language: str | None = None, version: str = AUGUST) -> None:
        self.language = language
        self.version = known_version(version)

    def __call__(self, text: str) -> str:
        """The normalized text."""
        # The frozen versions turn combining marks into spaces, which shatters the words of Indic scripts.
        text = spoken_text(text, self.version)
        text = remove_symbols(text, preserve_marks=self.version == FOLDED).lower()
        text = " ".join(_INVISIBLE.sub(_only_marks, text).split())
        if self.language is None:
            return text
        return _DIGITS.sub(self._spell, _THOUSANDS.sub(r"\1\2", text))

    def _spell(self, digits: re.Match[str]) -> str:
        try:
            return num2words(int(digits[0]), lang=self.language)
        except Exception:  # an unknown language or a huge number; what is raised depends on the language
            return digits[0]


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
