"""Users' text on its way to a terminal, a spreadsheet or a note."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

NAMED = 5  # how many items a note spells out
SECRETS = re.compile(
    r"""
    \bhf_\w{20,}                                    # a Hub token
    | (?<=Bearer\ )\S+
    | (?<=://)[^/\s:]*:(?!\d+/)[^\s?]*(?=@)         # a user and a password, which may hold a slash
    | (?<=://)[^/\s]+(?=@)                          # a token in place of the user
    | (?<=\S[?\#;])[\w.%-]+=\S*[^\s'",:)]             # a query, a fragment or a path's parameters
    """,
    re.VERBOSE,
)
_QUERY = re.compile(r"""(://[^\s?]*\?)\S*[^\s'",:)]""")  # also one that is a bare token


def without_secrets(text: str) -> str:
    """The text with `***` for each token, and for the user, password and query of each address in it."""
    return _QUERY.sub(r"\1***", SECRETS.sub("***", text))


def printable(text: str) -> str:
    """The text with control characters escaped, since ids and transcripts must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def spreadsheet_text(text: str) -> str:
    """The text with an apostrophe before what a spreadsheet would run as a formula."""
    prefix = "'" if text.lstrip().startswith(("=", "+", "-", "@")) else ""
    return prefix + printable(text)


def counted(count: int, noun: str) -> str:
    """`1 row` or `1,200 rows`, for a noun whose plural ends in s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def natural_order(name: str) -> tuple[str | int, ...]:
    """A key that sorts `checkpoint-500` before `checkpoint-1000`."""
    return tuple(int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,18})", name)))


def distinct_tails(paths: Iterable[str]) -> dict[str, str]:
    """For each path, its last name with as few of its parents as tell it from the others."""
    parts = {path: PurePath(path).parts for path in paths}
    tails = {}
    for path, own in parts.items():
        shared = max((shared_tail(own, other) for other in parts.values() if other != own), default=0)
        tails[path] = PurePath(*own[-shared - 1 :]).as_posix()
    return tails


def shared_tail(one: Sequence[str], other: Sequence[str]) -> int:
    """How many of their last items are equal."""
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))


def some_of(items: Sequence[str], total: int | None = None) -> str:
    """The first few items, and how many more there are among `total` (by default, all the items)."""
    named = items[:NAMED]
    rest = (total or len(items)) - len(named)
    return ", ".join(named) + (f" and {rest:,} more" if rest > 0 else "")
