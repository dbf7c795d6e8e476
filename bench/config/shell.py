"""Commands as a person would type them."""

import re
import shlex
from collections.abc import Iterable

_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`!]|\\(\\|\n|\Z)')


def shell_line(words: Iterable[str]) -> str:
    """A line that a POSIX shell splits into these words, with double quotes around those that hold single ones."""
    return " ".join(
        f'"{word}"' if "'" in word and not _LIVE_IN_DOUBLE_QUOTES.search(word) else shlex.quote(word) for word in words
    )


def requoted(command: str) -> str:
    """A stored command without the nested quotes that releases up to 0.2.0 wrote."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return shell_line(words) if shlex.join(words) == command else command
