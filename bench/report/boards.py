"""Boards: systems by data sets, holding only runs whose WERs may be set side by side."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from bench.report import traits
from bench.report.results import Result, grouped
from bench.report.traits import Traits
from bench.scoring.manifest_scores import ManifestScore
from bench.scoring.suite_scores import suite_scores
from bench.scoring.suites import Suite
from bench.scoring.wer import Counts

Interval = tuple[float, float]


@dataclass(frozen=True)
class Entry:
    """One system's runs on one or more data sets, and their pooled figures."""

    results: list[Result]
    suite: Suite | None = None

    @property
    def traits(self) -> Traits:
        return self.results[0].traits

    @property
    def datasets(self) -> frozenset[str]:
        return frozenset(result.dataset for result in self.results)

    @property
    def wer(self) -> float | None:
        """The mean over the sets. None if they are only part of a suite."""
        if self.suite:
            return self.suite.mean({preset(self.suite, one): one.run.wer for one in self.results})
        return round(fmean(result.run.wer for result in self.results), 2)

    @property
    def interval(self) -> Interval:
        low, high = self._combined([(one.run.wer, *one.run.wer_interval) for one in self.results])[1]
        return max(low, 0), high

    @property
    def difference(self) -> tuple[float, Interval] | None:
        """The mean's distance from AR's, with its 95% interval."""
        tests = [result.difference for result in self.results if result.difference]
        if len(tests) < len(self.results):
            return None
        return self._combined([(test.difference, *test.interval) for test in tests])

    @property
    def rtfx(self) -> float:
        return self._pooled([result.run.time_s for result in self.results])

    @property
    def rtfx_range(self) -> Interval | None:
        """From every set's slowest repeat to every set's fastest."""
        repeats = [result.run.repeat_time_s for result in self.results]
        if any(len(times_s) < 2 for times_s in repeats):
            return None
        return self._pooled(list(map(max, repeats))), self._pooled(list(map(min, repeats)))

    @property
    def speed_up(self) -> float | None:
        times_s = [result.baseline.run.time_s for result in self.results if result.baseline]
        if len(times_s) < len(self.results):
            return None
        return sum(times_s) / sum(result.run.time_s for result in self.results)

    def _pooled(self, times_s: Sequence[float]) -> float:
        return round(sum(result.run.audio_s for result in self.results) / sum(times_s), 4)

    def _combined(self, estimates: Sequence[tuple[float, ...]]) -> tuple[float, Interval]:
        """The sets are independent, so their margins add in quadrature, each side by itself."""
        members = [self.suite and self.suite.member(one.run.signature.dataset) for one in self.results]
        groups = [(member and member.group) or at for at, member in enumerate(members)]
        sizes = Counter(groups)
        weighted = [
            [figure / (len(sizes) * sizes[group]) for figure in estimate]
            for group, estimate in zip(groups, estimates, strict=True)
        ]
        mean = sum(value for value, _, _ in weighted)
        below = math.hypot(*(value - low for value, low, _ in weighted))
        above = math.hypot(*(high - value for value, _, high in weighted))
        return round(mean, 2) + 0.0, (round(mean - below, 2) + 0.0, round(mean + above, 2) + 0.0)


@dataclass(frozen=True)
class Board:
    entries: list[Entry]
    suite: Suite | None = None

    @property
    def results(self) -> list[Result]:
        return [result for entry in self.entries for result in entry.results]

    @property
    def datasets(self) -> list[str]:
        suite = self.suite
        ordered = sorted(self.results, key=lambda result: result.dataset)
        if suite:
            ordered.sort(key=lambda result: suite.presets.index(preset(suite, result)))
        return list(dict.fromkeys(result.dataset for result in ordered))

    @property
    def title(self) -> str:
        datasets = self.datasets
        if self.suite:
            return self.suite.title
        return " and ".join(datasets) if len(datasets) < 3 else f"{len(datasets)} data sets"

    @property
    def complete(self) -> list[Entry]:
        """The entries that have each of the board's data sets once, and so can be pooled alike."""
        sources = sorted({self._source(result) for result in self.results})
        return [entry for entry in self.entries if sorted(map(self._source, entry.results)) == sources]

    def _source(self, result: Result) -> str:
        return preset(self.suite, result) if self.suite else result.run.signature.dataset


def preset(suite: Suite, result: Result) -> str:
    member = suite.member(result.run.signature.dataset)
    return member.preset if member else ""


def boards(results: Sequence[Result]) -> list[Board]:
    """A board for each suite, then boards for the other runs. Subsets never join whole sets."""
    found = _suite_boards([one for one in results if not one.miniature and one.traits["task.name"] == "asr"])
    placed = {result for board in found for result in board.results}

    def conditions(result: Result) -> tuple[object, ...]:
        sample = result.run.subset and result.run.config.get("max_eval_samples")
        return (result.traits["scoring"], result.traits["task.name"], result.miniature, result.run.subset, sample)

    for alike in grouped((result for result in results if result not in placed), conditions).values():
        systems = grouped(alike, lambda result: traits.without(result.traits))
        found += map(_board, _linked([Entry(runs) for runs in systems.values()]))
    return found


def _linked(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Systems share a board if a chain of shared data sets joins them."""
    groups: dict[frozenset[str], list[Entry]] = {}
    for entry in entries:
        met = [datasets for datasets in groups if datasets & entry.datasets]
        together = [other for datasets in met for other in groups.pop(datasets)]
        groups[entry.datasets.union(*met)] = [*together, entry]
    return [groups[datasets] for datasets in sorted(groups, key=sorted)]


def _suite_boards(results: Sequence[Result]) -> list[Board]:
    by_folder = {str(result.folder): result for result in results}
    entries = [
        Entry([by_folder[score.path] for score in found.scores.values()], found.suite)
        for found in suite_scores([_score(result) for result in results])
    ]
    alike = grouped(entries, lambda entry: (entry.suite and entry.suite.name, entry.traits["scoring"]))
    return [_board(together) for together in alike.values()]


def _board(entries: list[Entry]) -> Board:
    return Board(sorted(entries, key=lambda entry: traits.order(entry.traits)), entries[0].suite)


def _score(result: Result) -> ManifestScore:
    run = result.run
    return ManifestScore(
        model=run.signature.model,
        dataset=run.signature.dataset,
        path=str(result.folder),
        scorer=result.scorer,
        setup=repr(traits.without(result.traits)),
        origin=result.name,
        subset=run.subset,
        rows=run.rows,
        counts=Counts(run.insertions, run.deletions, run.substitutions, run.words),
        interval=(run.wer_interval[0], run.wer_interval[1]),
        timing=(run.audio_s, run.time_s),
        notes=run.notes,
    )
