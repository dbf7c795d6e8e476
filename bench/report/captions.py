"""Captions: sentences for the reader of a paper, who cannot run anything again."""

import re
from collections.abc import Iterable

from bench.analysis.boards import Entry
from bench.report.cells import attributed

# A stored run holds its notes as finished sentences, so their advice can only be cut off.
_ADVICE = re.compile(r"[:.;] (?:\w+ )?rerun=true\b[^.]*")


def caption(sentences: Iterable[str]) -> str:
    """One paragraph that has each sentence once, with its full stop and without advice on running again."""
    stated = filter(None, map(_without_advice, sentences))
    return " ".join(dict.fromkeys(one if one.endswith((".", "?", "!")) else f"{one}." for one in stated))


def run_notes(named: Iterable[tuple[str, Entry]]) -> list[str]:
    """The notes of these entries' runs, each once, with the names that it is about unless it is about all."""
    notes: dict[str, list[str]] = {}
    for name, entry in named:
        notes.setdefault(name, []).extend(_without_advice(note) for one in entry.results for note in one.run.notes)
    return attributed(list(notes.items()))


def _without_advice(note: str) -> str:
    return _ADVICE.sub("", note).strip()
