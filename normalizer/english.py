"""The leaderboard's English rules.

Most sentences need few of the steps, so each costly step runs only if a word that could trigger it is there.
"""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import TypeVar

from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishSpellingNormalizer

from normalizer import numbers, tables
from normalizer.folding import fold_english
from normalizer.text import MARCH, NOVEMBER, NOVEMBER_FOLDED, OCTOBER, known_version, spoken_text

Key = TypeVar("Key")
Value = TypeVar("Value")

_SPACE_BEFORE_APOSTROPHE = re.compile(r"(?<!\s)\s+'")
_FULL_HOUR = re.compile(r"\b(\d{1,2}):00\b")
_LONG_OH = re.compile(r"\b(?:o+h+|o{3,})\b")
_DIGIT_COMMA = re.compile(r"(\d),(\d)")
_FULL_STOP = re.compile(r"\.([^0-9]|$)")
_SINGLE_CHARACTERS = re.compile(r"(?: [^\W_](?!\S)){2,}")
_NUMERIC_SYMBOL = re.compile(r"[.$¢€£%]")
_STRAY_PREFIX = re.compile(r"[.$¢€£]([^0-9])")
_STRAY_PERCENT = re.compile(r"([^0-9])%")
_SPACES = re.compile(r"\s+")


class EnglishTextNormalizer:
    """Called on a text, gives the leaderboard's output byte for byte, with any space it leaves at an end."""

    def __init__(self, version: str = NOVEMBER) -> None:
        self.version = known_version(version)
        march = version == MARCH
        self._since_october = version >= OCTOBER
        fillers = tables.WHISPER_FILLERS + (() if march else tables.LATER_FILLERS)
        titles = {short: f"{title} " for short, title in tables.TITLES.items()}
        self._fillers = _Fillers(_filler_shapes() if self._since_october else _any_of(fillers))
        slang = {short: words for short, words in tables.CONTRACTIONS.items() if "'" not in short}
        self._short_forms = _Phrases(slang | titles)
        self._apostrophe_rules = [
            (short, re.compile(rf"\b{short}\b"), words)
            for short, words in tables.CONTRACTIONS.items()
            if short not in slang
        ] + [_ending_rule(ending, words, march) for ending, words in tables.ENDINGS.items()]
        self._only_words: _Memo[int, str] = _Memo(lambda code: re.sub(r"\W", " ", chr(code)))
        self._no_symbols: _Memo[int, str] = _Memo(lambda code: remove_symbols_and_diacritics(chr(code), keep=".%$¢€£"))
        self._compounds = None if march else _Phrases(tables.COMPOUNDS)
        self._spellings = spelling_map(version) | ({} if march else name_map())

    def __call__(self, text: str) -> str:
        """The normalized text."""
        if self.version == NOVEMBER_FOLDED:
            text = fold_english(text)
        text = self._expand(spoken_text(text, self.version))
        if "," in text:
            text = _DIGIT_COMMA.sub(_without_comma, text)
        if "." in text:
            text = _FULL_STOP.sub(_space_for_symbol, text)
        text = text.translate(self._no_symbols)
        if self._since_october and ("ooh" in text or "ohh" in text or "ooo" in text):
            text = _LONG_OH.sub("oh", text)

        words = text.split()
        only_letters = "".join(words).isalpha()
        if self._compounds and not (only_letters and self._compounds.triggers.isdisjoint(words)):
            words = self._compounds.replace(text).split()
        if not (only_letters and numbers.TRIGGERS.isdisjoint(words)):
            words = numbers.normalize_numbers(words, oh_is_word=self._since_october)
        text = " ".join(map(self._spellings.get, words, words))
        if self.version != MARCH:
            text = _SINGLE_CHARACTERS.sub(_join_spelled, f" {text}")[1:]
        if _NUMERIC_SYMBOL.search(text):
            text = _STRAY_PERCENT.sub(r"\1 ", _STRAY_PREFIX.sub(_space_for_symbol, text))
            text = _SPACES.sub(" ", text)
        return text

    def _expand(self, text: str) -> str:
        """Delete fillers, and write out contractions and titles."""
        words = text.translate(self._only_words).split()
        if self._fillers.any_among(words):
            text = self._fillers.delete(text)
        if "'" in text:
            text = _SPACE_BEFORE_APOSTROPHE.sub("'", text)
        if self._since_october and ":00" in text:
            text = _FULL_HOUR.sub(r"\1", text)
        if not self._short_forms.triggers.isdisjoint(words):
            text = self._short_forms.replace(text)
        if "'" in text:
            for literal, pattern, replacement in self._apostrophe_rules:
                if literal in text:
                    text = pattern.sub(replacement, text)
        return text


def spelling_map(version: str) -> dict[str, str]:
    """British spellings and other variants, each with the spelling that stands for it."""
    edits = tables.MARCH_SPELLINGS | ({} if version == MARCH else tables.AUGUST_SPELLINGS)
    return {word: new for word, new in (EnglishSpellingNormalizer().mapping | edits).items() if new}


def name_map() -> dict[str, str]:
    """Variants of personal names, each with the spelling that stands for it."""
    groups = (group.split("=") for group in tables.NAMES.split())
    return {variant: name for name, *variants in groups for variant in variants}


class _Memo(dict[Key, Value]):
    """A table, such as one for `str.translate`, that applies a rule once to each key that it meets."""

    def __init__(self, rule: Callable[[Key], Value]) -> None:
        self._rule = rule

    def __missing__(self, key: Key) -> Value:
        return self.setdefault(key, self._rule(key))


class _Fillers:
    """Finds and deletes the words that a pattern matches."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(rf"\b{pattern}\b")
        self._is_filler: _Memo[str, bool] = _Memo(lambda word: bool(self._pattern.fullmatch(word)))

    def any_among(self, words: list[str]) -> bool:
        return any(map(self._is_filler.__getitem__, words))

    def delete(self, text: str) -> str:
        return self._pattern.sub("", text)


class _Phrases:
    """Replaces whole phrases. No row's output is another's input, so one pass does for a whole table."""

    def __init__(self, table: dict[str, str]) -> None:
        self._table = table
        self._pattern = re.compile(rf"\b{_any_of(table)}\b")
        self.triggers = frozenset(phrase.split()[-1] for phrase in table)

    def replace(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._table[" ".join(match[0].split())], text)


def _any_of(phrases: Iterable[str]) -> str:
    return "(" + "|".join(phrases).replace(" ", r"\s+") + ")"


def _filler_shapes() -> str:
    shapes = [
        "".join(f"{letter}{{{len(list(run))},}}" for letter, run in groupby(shape)) for shape in tables.FILLER_SHAPES
    ]
    return _any_of(["ah-ha", *shapes, "u+h+u+[hm]*", *tables.EXACT_FILLERS])


def _ending_rule(ending: str, words: str, march: bool) -> tuple[str, re.Pattern[str], str]:
    if ending == "'s" and not march:
        return ending, re.compile(rf"\b{_any_of(tables.BEFORE_IS)}'s\b"), r"\1 is"
    return ending, re.compile(rf"{ending}\b"), f" {words}"


def _without_comma(match: re.Match[str]) -> str:
    return match[1] + match[2]


def _space_for_symbol(match: re.Match[str]) -> str:
    return " " + match[1]


def _join_spelled(match: re.Match[str]) -> str:
    """`b b c` is one word; `plan b i think` has two of its own."""
    characters = match[0].split()
    if len(characters) == 2 and ("a" in characters or "i" in characters):
        return match[0]
    return " " + "".join(characters)
