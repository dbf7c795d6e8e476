"""Views: the entries that may share a figure, as they ran on the same data and hardware."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from bench.analysis.boards import Board, Entry
from bench.analysis.grouping import grouped
from bench.analysis.results import Result, metric_of
from bench.analysis.settings import BEAMS, DRAFTER, GATE, HARDWARE, METHOD, MODEL, VERIFIER, Setting
from bench.config.choices import Method
from bench.report.aliases import Aliases, labels_of, system_names
from bench.report.captions import baseline_sentences, run_notes
from bench.report.names import common


@dataclass(frozen=True)
class View:
    """The entries of one figure."""

    title: str
    entries: list[Entry]
    aliases: Aliases = field(default_factory=dict)  # a paper's names and looks, for all its entries or for none

    @property
    def settings(self) -> list[Setting]:
        """One for each entry."""
        return [entry.setting for entry in self.entries]

    @property
    def results(self) -> list[Result]:
        """The runs of all its entries."""
        return [result for entry in self.entries for result in entry.results]

    @property
    def metric(self) -> str:
        """What its error rates are called."""
        return metric_of(self.results)

    @property
    def pooled(self) -> bool:
        """Whether its figures are means over several data sets."""
        return len(self.entries[0].results) > 1

    @property
    def notes(self) -> list[str]:
        """Those of its runs, each once, with the systems that it is about unless it is about all."""
        return run_notes(zip(self.names(short=True), self.entries, strict=True))

    @property
    def baseline_notes(self) -> list[str]:
        """What its runs are tested against."""
        return baseline_sentences(self.results, labels_of(self.settings, self.aliases))

    @property
    def signature(self) -> str:
        """What its entries share."""
        return common(self.settings)

    def names(self, ignored: Sequence[str] = (), short: bool = False) -> list[str]:
        """One for each entry, as `system_names` gives them."""
        return system_names(self.settings, self.aliases, ignored, short)

    def frame(self) -> pd.DataFrame:
        """A row for each entry."""
        return pd.DataFrame(map(entry_record, self.names(), self.entries))

    def sweeps(self) -> list[list["View"]]:
        """For each model and source of drafts: its sets of runs that differ only in thresholds.

        The largest is last, or of equally large ones the fastest.
        """
        swept = [entry for entry in self.entries if entry.setting[METHOD] == Method.speculative]
        alike = list(grouped(swept, lambda entry: entry.setting.without(GATE, VERIFIER)).values())
        alike.sort(key=lambda entries: (len(entries), sum(entry.rtfx for entry in entries)))
        views = [replace(self, entries=entries) for entries in alike]
        return list(grouped(views, lambda view: (view.settings[0][MODEL], view.settings[0][DRAFTER])).values())


def board_views(board: Board) -> Iterator[tuple[list[View], list[View]]]:
    """For each kind of hardware: the timed runs' views of the mean over the board's data sets, and of each set."""
    complete = board.complete
    timed = [entry for entry in board.entries if all(result.timed for result in entry.results)]
    for entries in grouped(timed, lambda entry: entry.setting[HARDWARE]).values():
        pooled = [entry for entry in entries if entry in complete and entry.wer is not None]
        alike = grouped(pooled, lambda entry: entry.datasets)
        means = [View(f"mean of {board.title}", same) for datasets, same in alike.items() if len(datasets) > 1]
        yield means, set_views(board.datasets, entries)


def set_views(datasets: Sequence[str], entries: Sequence[Entry], aliases: Aliases | None = None) -> list[View]:
    """A view of each of these data sets that the entries have runs on."""
    runs = grouped((result for entry in entries for result in entry.results), lambda result: result.dataset)
    return [View(name, [Entry([one]) for one in runs[name]], aliases or {}) for name in datasets if name in runs]


def entry_record(label: str, entry: Entry) -> dict[str, object]:
    """An entry's row in a figure's CSV."""
    slowest, fastest = entry.rtfx_range or (entry.rtfx, entry.rtfx)
    wer_low, wer_high = entry.interval
    return {
        "system": label,
        "model": entry.setting[MODEL],
        "drafter": entry.setting[DRAFTER] or "",
        "kind": str(entry.setting.kind),
        "ctc_threshold": entry.setting[GATE],
        "confidence_threshold": entry.setting[VERIFIER],
        "num_beams": entry.setting[BEAMS],
        "metric": metric_of(entry.results),
        "wer": entry.wer,
        "wer_low": wer_low,
        "wer_high": wer_high,
        "rtfx": entry.rtfx,
        "rtfx_low": slowest,
        "rtfx_high": fastest,
        "contended": entry.contended,
        "runs": " ".join(result.name for result in entry.results),
    }
