"""How many words a text stands for, whether or not its script puts spaces between them."""

import re

from bench.scoring.lattices import plain_reference

SPOKEN = re.compile(r"[^\W_]")
_UNSPACED = (  # scripts that put no spaces between words, each with its characters to a word
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"), 2),  # Han, kana
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"), 4),  # Thai, Lao, Tibetan, Burmese, Khmer
)


def spoken_words(text: str) -> float:
    """About how many words a text has. Of a reference's alternatives, only the first counts."""
    text = plain_reference(text)
    words = 0.0
    if not text.isascii():
        for script, characters_per_word in _UNSPACED:
            text, characters = script.subn(" ", text)
            words += characters / characters_per_word
    return words + sum(bool(SPOKEN.search(token)) for token in text.split())
