"""Numbers in digits, outside English."""

import re

from num2words import CONVERTER_CLASSES, num2words

from normalizer import locales

_NUMBER = re.compile(r"\d+(?:[.,٫]\d+)*")
_MARK = re.compile("[.,٫]")
_CLOCK_TIME = re.compile(r"([01]?\d|2[0-4])\.[0-5]\d")
_NUM2WORDS_CODES = {"kk": "kz", "nb": "no", "nn": "no"}


def spell(digits: str, language: str | None) -> str:
    """The number in num2words' words, or the digits if it has none for them."""
    try:
        return num2words(int(digits), lang=language)
    except Exception:  # an unknown language or a huge number; what is raised depends on the language
        return digits


class DigitReader:
    """Reads numbers as CLDR says that a language writes them, and spells them where num2words has the language."""

    def __init__(self, language: str | None) -> None:
        self._format = locales.number_format(language) if language else None
        self._language = _num2words_code(language) if language else None
        point = getattr(CONVERTER_CLASSES.get(self._language), "pointword", "")
        self._point = f" {point} " if point.isalpha() else " "
        # Spaces, apostrophes and Arabic's own mark are no language's decimal mark.
        separator = "[ '٬" + re.escape(self._format.group if self._format else ".,") + "]"
        inner = "2,3" if self._format is None or self._format.group_size == 2 else "3"
        self._grouped = re.compile(
            rf"(?<!\d)(?<!\d[.,:٫])[1-9]\d{{0,2}}(?:{separator}\d{{{inner}}}){{0,10}}{separator}\d{{3}}(?!\d)"
        )

    def read(self, text: str) -> str:
        """The text with its numbers in words, or else in digits with no mark but a decimal point."""
        text = self._grouped.sub(lambda number: re.sub(r"\D", "", number[0]), text)
        return _NUMBER.sub(self._number, text)

    def _number(self, number: re.Match[str]) -> str:
        parts = _MARK.split(number[0])
        if len(parts) != 2 or not self._is_decimal(number[0]):
            return " ".join(map(self._spell, parts))
        whole, fraction = parts
        if self._language is None:
            return f"{whole}.{fraction}"
        rest = fraction.lstrip("0")
        zeros = "0" * (len(fraction) - len(rest))
        return self._spell(whole) + self._point + " ".join(self._spell(part) for part in (*zeros, rest) if part)

    def _is_decimal(self, number: str) -> bool:
        """Models write a full stop in any language, but where the comma is the decimal mark, 14.30 is a time."""
        if self._format is None or self._format.decimal in number:
            return True
        return "," not in number and not _CLOCK_TIME.fullmatch(number)

    def _spell(self, digits: str) -> str:
        return digits if self._language is None else spell(digits, self._language)


def _num2words_code(language: str) -> str | None:
    """num2words itself would take any code for its first two letters, and so Filipino for Finnish."""
    base = locales.base_language(language)
    return next((code for code in (language, _NUM2WORDS_CODES.get(base, base)) if code in CONVERTER_CLASSES), None)
