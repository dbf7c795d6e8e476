"""What Unicode and CLDR say of a language: its script, its spaces and how it writes numbers."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import babel
import langcodes
import regex

# Unicode lets a line break between any two of these, since no spaces mark their words. Tibetan marks only syllables.
UNSPACED = r"[[\p{Line_Break=SA}\p{Line_Break=ID}\p{Line_Break=CJ}\p{Han}\p{Tibetan}]&&[\p{L}\p{M}\p{Nl}]]"

_PIECE = regex.compile(rf"(?={UNSPACED})\X|[\S--{UNSPACED}]+", regex.VERSION1)
_CHARACTER = regex.compile(r"\X")
_HAN_SCRIPTS = ("Hanb", "Hans", "Hant", "Jpan")  # ISO 15924's variants and mixtures, which Unicode has no name for


@dataclass(frozen=True)
class NumberFormat:
    """The marks between a language's digits."""

    group: str
    decimal: str
    group_size: int  # of all groups but the last, which has three digits


@cache
def _parsed(language: str) -> langcodes.Language:
    for tag in (language, language.replace("-", "_").partition("_")[0]):
        with suppress(ValueError):
            return langcodes.Language.get(tag).prefer_macrolanguage()
    return langcodes.Language.make()


def base_language(language: str) -> str:
    """The usual code, without region or script: `tr` for `tur` and `zh` for `cmn_Hans_CN`."""
    return _parsed(language).language or language


def script(language: str) -> str | None:
    """The ISO 15924 code of the script that the language names, or else of its usual one."""
    return _parsed(language).maximize().script


@cache
def is_unspaced(language: str) -> bool:
    """Whether the language is written without spaces between its words."""
    code = script(language)
    if code in _HAN_SCRIPTS:
        return True
    try:
        letters = regex.findall(rf"(?V1)[\p{{Script={code}}}&&\p{{L}}]", "".join(map(chr, range(0x20000))))
    except regex.error:  # another mixture, such as Korean's
        return False
    return 2 * len(regex.findall(f"(?V1){UNSPACED}", "".join(letters))) > len(letters)


def number_format(language: str) -> NumberFormat | None:
    """CLDR's format for the language in its region, or None if CLDR does not have the language."""
    for tag in (f"{base_language(language)}_{_parsed(language).territory}", base_language(language)):
        with suppress(ValueError, babel.UnknownLocaleError):
            locale = babel.Locale.parse(tag, resolve_likely_subtags=True)
            symbols = locale.number_symbols["latn"]
            return NumberFormat(symbols["group"], symbols["decimal"], locale.decimal_formats[None].grouping[1])
    return None


def characters(text: str) -> list[str]:
    """The grapheme clusters of the text, without its spaces."""
    text = "".join(text.split())
    return list(text) if text.isascii() else _CHARACTER.findall(text)


def pieces(text: str) -> list[str]:
    """The words of the text, but single characters of scripts that have no spaces."""
    return text.split() if text.isascii() else _PIECE.findall(text)


def piece_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `pieces` starts and ends."""
    return [piece.span() for piece in _PIECE.finditer(text)]
