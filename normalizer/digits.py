"""Numbers in digits, outside English."""

import re

from num2words import CONVERTER_CLASSES, num2words

from normalizer import locales

_NUMBER = re.compile(r"\d+(?:[.,٫]\d+)*")
_MARK = re.compile("[.,٫]")
_CLOCK_TIME = re.compile(r"([01]?\d|2[0-4])\.[0-5]\d")
_MOST_DIGITS = 15  # some of num2words' languages go through a float
_NUM2WORDS_CODES = {"kk": "kz", "nb": "no", "nn": "no"}


def spell(digits: str, language: str) -> str:
    """The number in num2words' words, or the digits if it has none for them."""
    try:
        number = int(digits)
        if language.startswith("am") and _below_first_group(number) >= 100:  # Amharic fails or never ends on these
            return digits
        return num2words(number, lang=language)
    except Exception:  # an unknown language or a huge number; what is raised depends on the language
        return digits


def _below_first_group(number: int) -> int:
    return number % 1000 ** ((len(str(number)) - 1) // 3)


class DigitReader:
    """Reads numbers as CLDR says that a language writes them, and spells them where num2words has the language."""

    def __init__(self, language: str | None) -> None:
        self._format = locales.number_format(language) if language else None
        self._language = _num2words_code(language) if language else None
        self._point = _point_word(self._language)
        # Spaces, apostrophes and Arabic's own marks are no language's decimal mark.
        separator = "[ '٬،" + re.escape(self._format.group if self._format else ".,") + "]"
        lakhs = r"(?:,\d\d){0,10}" if self._format is None or self._format.group_size == 2 else ""
        self._grouped = re.compile(rf"(?<!\d)(?<!\d[.,:٫])[1-9]\d{{0,2}}{lakhs}(?:{separator}\d{{3}})+(?!\d)")

    def read(self, text: str) -> str:
        """The text with its numbers in words, or else in digits with no mark but a decimal point."""
        text = self._grouped.sub(lambda number: re.sub(r"\D", "", number[0]), text)
        return _NUMBER.sub(self._number, text)

    def _number(self, number: re.Match[str]) -> str:
        parts = _MARK.split(number[0])
        if len(parts) != 2 or not self._is_decimal(number[0]):
            return " ".join(map(self._spell, parts))
        whole, fraction = parts
        if self._point is None:
            return f"{whole}.{fraction}"
        rest = fraction.lstrip("0")
        zeros = "0" * (len(fraction) - len(rest))
        return " ".join([self._spell(whole), self._point, *(self._spell(part) for part in (*zeros, rest) if part)])

    def _is_decimal(self, number: str) -> bool:
        """Models write a full stop in any language, but where the comma is the decimal mark, 14.30 is a time."""
        if self._format is None or self._format.decimal in number:
            return True
        return "," not in number and not _CLOCK_TIME.fullmatch(number)

    def _spell(self, digits: str) -> str:
        if self._language is None or len(digits) > _MOST_DIGITS:
            return digits
        thousands, rest = divmod(int(digits), 1000)
        if self._language in ("az", "tr") and thousands % 1000 > 1:  # num2words can drop the 1 of 21,000 or 101,001
            parts = (thousands // 1000 * 10**6, thousands % 1000, 1000, rest)
            return " ".join(spell(str(part), self._language) for part in parts if part)
        return spell(digits, self._language) or digits


def _point_word(language: str | None) -> str | None:
    """The word for the decimal mark, if num2words has one."""
    word = getattr(CONVERTER_CLASSES.get(language), "pointword", None)
    if isinstance(word, tuple):  # its readings or inflections
        word = word[0]
    return None if word == "(.)" else word  # the placeholder of num2words' base class


def _num2words_code(language: str) -> str | None:
    """num2words itself would take any code for its first two letters, and so Filipino for Finnish."""
    base = locales.base_language(language)
    return next((code for code in (language, _NUM2WORDS_CODES.get(base, base)) if code in CONVERTER_CLASSES), None)
