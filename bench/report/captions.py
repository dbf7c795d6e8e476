"""Captions: sentences for the reader of a paper, who cannot run anything again."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bench.analysis.boards import Entry
from bench.analysis.results import Result
from bench.analysis.settings import Setting
from bench.report.cells import attributed
from bench.report.tables import baseline_notes

# A stored run holds its notes as finished sentences, so their advice can only be cut off.
_ADVICE = re.compile(r"[:.;] rerun=true [a-z ]*[a-z]")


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


def baseline_sentences(results: Sequence[Result], labels: Mapping[Setting, str]) -> list[str]:
    """What these runs are tested against, by the name in `labels` where that has it."""
    baselines = {result.test.baseline.setting for result in results if result.test}
    if len(baselines) == 1 and baselines <= labels.keys():
        return [f"The baseline is “{labels[baselines.pop()]}”."]
    own_ar = ["A run's baseline is the same model's AR decoding."] if baselines else []
    return baseline_notes(results, labels) or own_ar


def _without_advice(note: str) -> str:
    return _ADVICE.sub("", note).strip()
