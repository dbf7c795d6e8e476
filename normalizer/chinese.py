"""The leaderboard's rules for Chinese, from November 2026."""

import re
import unicodedata
from functools import cache
from typing import Any

import opencc
import regex
from whisper_normalizer.basic import remove_symbols

from normalizer.text import without_bracketed

_FRACTION = re.compile("[\u00bc-\u00be\u2150-\u215e]")
_DIGIT_BEFORE_FRACTION = re.compile(rf"(?<=\d)(?={_FRACTION.pattern})")
_SPACE_AT_HAN = regex.compile(r"(?<=\p{Han})\s+|(?<!\s)\s++(?=\p{Han})")
_INVISIBLE = regex.compile(r"[^\w\s]")
_NO_PARENTHESES = str.maketrans("()", "  ")


def normalize_chinese(text: str) -> str:
    """Simplified characters and numbers in words, without punctuation. Needs wetext."""
    text = _FRACTION.sub(_with_slash, _DIGIT_BEFORE_FRACTION.sub(" ", text))
    text = simplified(unicodedata.normalize("NFKC", text)).lower()
    text = _SPACE_AT_HAN.sub("", without_bracketed(text).translate(_NO_PARENTHESES))
    text = _read_numbers(text).replace("〇", "零")
    return " ".join(_INVISIBLE.sub(" ", remove_symbols(text, preserve_marks=True)).split())


def simplified(text: str) -> str:
    """The text in simplified characters."""
    return _converter().convert(text)


def _with_slash(fraction: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", fraction[0]).replace("\u2044", "/")


def _read_numbers(text: str) -> str:
    try:
        return _number_reader().normalize(text)
    except RuntimeError:  # its grammar has no reading of this text, so the digits stay
        return text


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


@cache
def _number_reader() -> Any:
    import wetext  # an extra

    return wetext.Normalizer(lang="zh", operator="tn")
