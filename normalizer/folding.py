"""The rules of `2026-11-folded`: spellings that a native reader takes for the same word become one."""

import unicodedata
from collections.abc import Callable
from functools import partial

import regex

from normalizer import locales
from normalizer.chinese import simplified
from normalizer.digits import DigitReader
from normalizer.text import without_tags

Rule = Callable[[str], str]


def _rule(pattern: str, replacement: str | Callable[[regex.Match], str]) -> Rule:
    return partial(regex.compile(pattern, regex.VERSION1).sub, replacement)


def _swaps(table: dict[str, str]) -> Rule:
    return _rule("|".join(table), lambda match: table[match[0]])


_plain_apostrophes = _rule("[’‘‚‛ʼʻʽʹʾʿˈꞌꞋ՚´`′＇｀]", "'")
_without_invisibles = _rule(r"\p{Default_Ignorable_Code_Point}", "")
_apart_from_digits = _rule(r"(?<=\d)(?=\p{No})", " ")  # or NFKC would make 21/2 of 2½, and 102 of 10²
_ascii_digits = _rule(r"[\d--0-9]", lambda digit: str(unicodedata.decimal(digit[0], digit[0])))
_without_thin_spaces = _rule(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}(?!\d))", "")
# A point that is still between digits is a decimal one. Without it, 3.5 would match 35.
_spaces_for_symbols = _rule(r"(?!(?<=\d)\.\d)[\p{S}\p{P}]\p{M}*", " ")
_only_words = _rule(r"[^\w\s.\p{N}]", "")
# A zero-width joiner is part of these older encodings of Malayalam's chillus and Bengali's khanda ta.
_atomic_letters = _swaps(
    {f"{consonant}\u0d4d\u200d": chillu for consonant, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)}
    | {"ত\u09cd\u200d": "ৎ"}
)

# For text in lower case. Each rule concerns one script, so it suits any language.
_SCRIPT_RULES = (
    _rule("i\u0307", "i"),  # what lower-casing İ leaves
    _rule(r"(?<=[аеёиоуыэюяіїєъ])\u0301", ""),  # stress, as dictionaries mark it
    _rule("[\u0640՛՜՞]", ""),  # tatweel; Armenian puts these punctuation marks inside a word
    _rule("ٱ", "ا"),
    _rule("เเ", "แ"),
    _rule(r"\u0e4d([\u0e48-\u0e4b]?)า", "\\1\u0e33"),  # Thai's and Lao's vowel am, which NFKC takes apart
    _rule(r"\u0ecd([\u0ec8-\u0ecb]?)າ", "\\1\u0eb3"),
)
# Madda and hamza make other letters, so they stay.
_without_vowel_marks = _rule(
    r"(?<=[\p{Arabic}\p{Hebrew}\p{Syriac}]\p{M}{0,8})[[\p{Mn}&&[\u0590-\u08ff]]--[\u0653-\u0655]]", ""
)
_VOWEL_MARKS_ARE_SPELLING = ("ks", "yi")

_turkic_case = _swaps({"I": "ı", "İ": "i"})
_TURKIC = ("az", "crh", "gag", "tr")
# Case folding makes ss of ß, as capitals and Swiss spelling do. These would become other words.
_GERMAN_SHARP_S = regex.compile(r"\b(maßen?|bußen?)\b")

_persian_letters = _swaps({"ي": "ی", "ى": "ی", "ك": "ک"})
_LANGUAGE_RULES: dict[str, tuple[Rule, ...]] = {
    "ar": (_swaps({"ی": "ي", "ک": "ك"}),),
    "fa": (_persian_letters, _rule("ۀ|ه\u0654", "ه")),
    "fr": (_swaps({"œ": "oe", "æ": "ae"}),),
    "ro": (_swaps({"ş": "ș", "ţ": "ț"}),),
    "ru": (_rule("ё", "е"),),
    "ur": (_persian_letters,),
    # The tone mark may stand on either vowel.
    "vi": (_rule("[òóỏõọ][ae]|[ùúủũụ]y", lambda vowels: _tone_on_second(vowels[0])),),
    "yue": (simplified,),
    "zh": (simplified,),
}
# Where an apostrophe is a letter, it becomes U+02BC, which is no punctuation. Elsewhere it parts words.
_LANGUAGE_RULES |= dict.fromkeys(("be", "gn", "om", "qu", "so", "uk"), (_rule(r"(?<=\p{L})'(?=\p{L})", "ʼ"),))
_LANGUAGE_RULES |= dict.fromkeys(("haw", "sm", "to", "ty"), (_rule(r"'(?=[aeiouāēīōū])", "ʼ"),))
_LANGUAGE_RULES["uz"] = (_rule(r"(?<=\p{L})'(?=\p{L})|(?<=[og])'", "ʼ"),)


def fold_english(text: str) -> str:
    """The text in the plain characters that the English rules know."""
    if text.isascii():
        return text.replace("`", "'")
    return _plain_characters(_without_thin_spaces(text))


class Folder:
    """All the folded rules for one language other than English, or with None, those that suit any language."""

    def __init__(self, language: str | None) -> None:
        self._language = locales.base_language(language) if language else None
        self._turkic = self._language in _TURKIC
        self._digits = DigitReader(language)
        self._rules = [*_SCRIPT_RULES]
        if self._language not in _VOWEL_MARKS_ARE_SPELLING:
            self._rules.append(_without_vowel_marks)
        self._rules += [partial(unicodedata.normalize, "NFC"), *_LANGUAGE_RULES.get(self._language or "", ())]

    def __call__(self, text: str) -> str:
        """The normalized text."""
        text = without_tags(_plain_characters(text))
        text = self._caseless(self._digits.read(text))
        for rule in self._rules:
            text = rule(text)
        text = _only_words(_spaces_for_symbols(text))
        return " ".join(text.split() if self._language else locales.pieces(text))

    def _caseless(self, text: str) -> str:
        if self._turkic:
            text = _turkic_case(text)
        if self._language == "de":
            parts = _GERMAN_SHARP_S.split(text.lower())
            return "".join(part if at % 2 else part.casefold() for at, part in enumerate(parts))
        return text.casefold()


def _plain_characters(text: str) -> str:
    """NFKC, with ASCII's apostrophe and digits, and nothing invisible."""
    text = _without_invisibles(_atomic_letters(text))
    text = _plain_apostrophes(unicodedata.normalize("NFC", text))  # first, as NFKC takes ´ apart
    text = unicodedata.normalize("NFKC", _apart_from_digits(text))
    return _ascii_digits(_plain_apostrophes(text))


def _tone_on_second(vowels: str) -> str:
    first, tone, second = list(unicodedata.normalize("NFD", vowels))
    return unicodedata.normalize("NFC", first + second + tone)
