"""The versions of the rules, and the first steps, which all languages share."""

import re

from normalizer import tables

# The names sort by date, so `version >= OCTOBER` asks whether a version has October's rules.
MARCH = "2026-03"
AUGUST = "2026-08"
AUGUST_FOLDED = "2026-08-folded"
OCTOBER = "2026-10"
NOVEMBER = "2026-11"
NOVEMBER_FOLDED = "2026-11-folded"
VERSIONS = (NOVEMBER, NOVEMBER_FOLDED, OCTOBER, AUGUST, AUGUST_FOLDED, MARCH)

_PLAIN_QUOTES = str.maketrans(dict.fromkeys("’‘‚‛ʼ´′＇", "'") | dict.fromkeys("“”„‟", '"'))
_BRACKETED = re.compile(r"[<\[][^>\]]*[>\]]")
_PARENTHESIZED = re.compile(r"\([^)]+\)")
_BRACKET_PAIRS = ("()", "[]", "<>", "（）", "［］", "＜＞")
_NO_BRACKETS = f"[^{re.escape(''.join(_BRACKET_PAIRS))}]*"
_ENCLOSURE = re.compile("|".join(re.escape(pair[0]) + _NO_BRACKETS + re.escape(pair[1]) for pair in _BRACKET_PAIRS))
_TAGS = frozenset(tag.strip() for tag in re.split(r";\s", tables.TAGS))
_SPEAKER_TAG = re.compile(r"spk:\d+")


def known_version(version: str) -> str:
    """The version as given; `ValueError` if there is no such version."""
    if version not in VERSIONS:
        raise ValueError(f"unknown scoring version {version!r}: choose from {', '.join(VERSIONS)}")
    return version


def spoken_text(text: str, version: str) -> str:
    """The text in lower case, without what this version takes for a transcriber's notes."""
    if version == AUGUST_FOLDED and not text.isascii():
        text = text.translate(_PLAIN_QUOTES)
    text = text.lower()
    if version >= NOVEMBER:
        return without_tags(text)
    text = without_bracketed(text)
    if end := text.rfind(")") + 1:
        text = _PARENTHESIZED.sub("", text[:end]) + text[end:]
    return text


def without_bracketed(text: str) -> str:
    """The text without what stands in square or angle brackets."""
    # Searching past the last closing mark would take quadratic time on a run of opening ones.
    end = max(text.rfind(">"), text.rfind("]")) + 1
    return _BRACKETED.sub("", text[:end]) + text[end:] if end else text


def without_tags(text: str) -> str:
    """The text with a space for each listed tag, such as `[laughter]`. Other words in brackets stay."""
    while (shorter := _ENCLOSURE.sub(_space_for_tag, text)) != text:
        text = shorter
    return text


def _space_for_tag(enclosure: re.Match[str]) -> str:
    inside = " ".join(enclosure[0][1:-1].casefold().split())
    return " " if inside in _TAGS or _SPEAKER_TAG.fullmatch(inside) else enclosure[0]
