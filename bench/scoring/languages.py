"""Language codes, and whether references can be scored by the English rules."""

import re
import unicodedata
from collections.abc import Iterable

import regex

from bench.errors import UserError

ENGLISH = "en"
AUTO = "auto"  # each row may be in another language

_THREE_LETTER_CODES = {"eng": "en", "deu": "de", "fra": "fr", "ita": "it", "spa": "es", "por": "pt"}
_WORD = regex.compile(r"[\p{L}--\p{Lm}][\p{L}\p{M}--\p{Lm}]*", regex.VERSION1)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
_GREEK_SYMBOL = regex.compile(r"\p{Greek}[a-z]?")  # as in π and μm
# Frequent in English, and rare in the other languages that the Latin script writes.
_ENGLISH_WORDS = frozenset(
    re.split(
        r"\s+",
        """the and of that it you for with this they she his her have had are were not from at is what which who
        would will there their your our been about can just like please some when how out up yes""",
    )
)
_LOANWORDS = frozenset(
    re.split(
        r"\s+",
        """café cafés naïve naïveté résumé résumés fiancé fiancée cliché clichés déjà façade décor entrée sauté
        sautéed purée soufflé protégé exposé touché voilà jalapeño jalapeños piñata crème brûlée crêpe rosé""",
    )
)
_LEAST_ENGLISH_SHARE = 0.08  # of a text's words; running English has three or four times as many
_MOST_FOREIGN_SHARE = 0.02  # of all the references' words
_MOST_QUOTED_WORDS = 2  # of another script, in a text that is otherwise English


def language_code(language: str) -> str:
    """`de` or `pt_BR`, as num2words spells them, or `auto`."""
    spelled = language.strip().lower()
    if spelled == AUTO:
        return AUTO
    match = re.fullmatch(r"([a-z]{2,3})(?:_(\w+))?", spelled.replace("-", "_"))
    if not match:
        raise UserError(f"{language!r} is not a language code such as en, de or pt-BR, nor {AUTO}")
    code = _THREE_LETTER_CODES.get(match[1], match[1])
    return f"{code}_{match[2].upper()}" if match[2] else code


def foreign_example(references: Iterable[str]) -> str | None:
    """A reference that shows the set not to be English, or None if the English rules suit the set.

    Those rules remove accents and combining marks, so that different words of other languages become equal.
    """
    texts = list(references)
    if all(text.isascii() for text in texts):
        return None
    rows = [_WORD.findall(unicodedata.normalize("NFKC", text)) for text in texts]
    all_words = [word for words in rows for word in words]
    names_pass = _reads_as_english(all_words)
    foreign = [_foreign_words(words, names_pass) for words in rows]
    if sum(foreign) <= _MOST_FOREIGN_SHARE * len(all_words):
        return None
    return texts[foreign.index(max(foreign))]


def _reads_as_english(words: list[str]) -> bool:
    return sum(word.lower() in _ENGLISH_WORDS for word in words) >= _LEAST_ENGLISH_SHARE * len(words)


def _foreign_words(words: list[str], names_pass: bool) -> int:
    """How many of one reference's words are of another language."""
    unusual = [word for word in words if not word.isascii() and word.lower() not in _LOANWORDS]
    other_script = [word for word in unusual if _OTHER_SCRIPT.search(word) and not _GREEK_SYMBOL.fullmatch(word)]
    accented = [word for word in unusual if not _OTHER_SCRIPT.search(word)]
    if names_pass:
        accented = [word for word in accented if not word.istitle()]
    if not other_script and not accented:
        return 0
    if not _reads_as_english(words):
        return len(words)
    if len(other_script) > _MOST_QUOTED_WORDS:
        return len(other_script)
    return 0
