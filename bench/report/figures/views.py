"""Views: the systems that may share a figure, as they ran on the same data and hardware."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bench.report import traits
from bench.report.boards import Board, Entry
from bench.report.results import grouped
from bench.report.traits import BEAMS, GATE, VERIFIER


@dataclass(frozen=True)
class View:
    title: str
    entries: list[Entry]

    @property
    def pooled(self) -> bool:
        return len(self.entries[0].results) > 1

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for entry in self.entries for one in entry.results for note in one.run.notes))

    def signature(self, *ignored: str) -> str:
        return traits.common([entry.traits for entry in self.entries], ignored)

    def frame(self) -> pd.DataFrame:
        names = traits.names([entry.traits for entry in self.entries])
        return pd.DataFrame(entry_record(name, entry) for name, entry in zip(names, self.entries, strict=True))


def board_views(board: Board) -> Iterator[tuple[list[View], list[View]]]:
    """For each kind of hardware: the views of the mean over the board's data sets, and those of each set."""
    complete, datasets = board.complete, board.datasets
    for entries in grouped(board.entries, lambda entry: entry.traits["hardware"]).values():
        pooled = [entry for entry in entries if entry in complete and entry.wer is not None]
        alike = grouped(pooled, lambda entry: entry.datasets)
        means = [View(f"mean of {board.title}", same) for sets, same in alike.items() if len(sets) > 1]
        runs = grouped((result for entry in entries for result in entry.results), lambda one: one.dataset)
        yield means, [View(name, [Entry([one]) for one in runs[name]]) for name in datasets if name in runs]


def entry_record(name: str, entry: Entry) -> dict[str, object]:
    slowest, fastest = entry.rtfx_range or (entry.rtfx, entry.rtfx)
    return {
        "system": name,
        "model": entry.traits["model"],
        "kind": traits.kind(entry.traits),
        "ctc_threshold": entry.traits[GATE],
        "confidence_threshold": entry.traits[VERIFIER],
        "num_beams": entry.traits[BEAMS],
        "wer": entry.wer,
        "wer_low": entry.interval[0],
        "wer_high": entry.interval[1],
        "rtfx": entry.rtfx,
        "rtfx_low": slowest,
        "rtfx_high": fastest,
        "runs": " ".join(result.name for result in entry.results),
    }
