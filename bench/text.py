"""Users' text on its way to a terminal, a spreadsheet or a note."""

from collections.abc import Sequence

NAMED = 5  # how many items a note spells out


def printable(text: str) -> str:
    """Ids and transcripts must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def spreadsheet_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + printable(text)


def some_of(items: Sequence[str], total: int | None = None) -> str:
    rest = (total or len(items)) - len(items[:NAMED])
    return ", ".join(items[:NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
