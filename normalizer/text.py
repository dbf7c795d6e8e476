"""The versions of the rules, and the first steps, which all languages share."""

import re

AUGUST = "2026-08"
FOLDED = "2026-08-folded"
MARCH = "2026-03"
VERSIONS = (AUGUST, FOLDED, MARCH)

_PLAIN_QUOTES = str.maketrans(dict.fromkeys("’‘‚‛ʼ´′＇", "'") | dict.fromkeys("“”„‟", '"'))
_BRACKETED = re.compile(r"[<\[][^>\]]*[>\]]")
_PARENTHESIZED = re.compile(r"\([^)]+\)")


def known_version(version: str) -> str:
    """The version as given; `ValueError` if there is no such version."""
    if version not in VERSIONS:
        raise ValueError(f"unknown scoring version {version!r}: choose from {', '.join(VERSIONS)}")
    return version


def spoken_text(text: str, version: str) -> str:
    """The text in lower case, without what stands in brackets or parentheses."""
    if version == FOLDED and not text.isascii():
        text = text.translate(_PLAIN_QUOTES)
    text = text.lower()
    # Searching past the last closing mark would take quadratic time on a run of opening ones.
    if end := max(text.rfind(">"), text.rfind("]")) + 1:
        text = _BRACKETED.sub("", text[:end]) + text[end:]
    if end := text.rfind(")") + 1:
        text = _PARENTHESIZED.sub("", text[:end]) + text[end:]
    return text
