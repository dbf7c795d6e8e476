"""Boards: settings by data sets, holding only runs whose WERs may be set side by side."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean
from typing import NamedTuple

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.analysis.scores import ManifestScore
from bench.analysis.settings import TASK, Setting
from bench.analysis.suite_scores import SuiteScore, suite_scores
from bench.scoring.statistics import ALPHA, Difference
from bench.scoring.suites import Published, Suite

Interval = tuple[float, float]

_NORMAL = NormalDist()
_LEAST_MARGIN = 0.005  # an interval's ends are rounded to hundredths


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    interval: Interval


@dataclass(frozen=True)
class Entry:
    """One setting's runs on one or more data sets, and their pooled figures."""

    results: list[Result]
    suite: Suite | None = None
    published: Published | None = None  # the row that it may stand beside
    scored: SuiteScore | None = None  # its runs as the suite's sets

    @property
    def setting(self) -> Setting:
        """What its runs share."""
        return self.results[0].setting

    @property
    def datasets(self) -> frozenset[str]:
        """The titles of its data sets."""
        return frozenset(result.dataset for result in self.results)

    @property
    def contended(self) -> bool:
        """Whether other work kept any of its runs waiting for the CPU."""
        return any(result.run.contended for result in self.results)

    @property
    def wer(self) -> float | None:
        """The mean over the sets. None if they are only part of a suite."""
        if self.suite:
            return self.suite.mean({preset(self.suite, result): result.run.wer for result in self.results})
        return round(fmean(result.run.wer for result in self.results), 2)

    @property
    def interval(self) -> Interval:
        """Of the mean."""
        runs = [result.run for result in self.results]
        estimates = [Estimate(run.wer, (run.wer_interval[0], run.wer_interval[1])) for run in runs]
        low, high = self._combined(estimates).interval
        return max(low, 0), high

    @property
    def difference(self) -> Estimate | None:
        """The mean's distance from AR's. None unless every set has a paired test."""
        tests = [result.difference for result in self.results if result.difference]
        if len(tests) < len(self.results):
            return None
        return self._combined([Estimate(test.difference, test.interval) for test in tests])

    @property
    def baseline(self) -> "Entry | None":
        """The report's baseline, if that is one setting on all its data sets."""
        baselines = [result.test.baseline for result in self.results if result.test]
        if len(baselines) < len(self.results) or len({result.setting for result in baselines}) > 1:
            return None
        return Entry(baselines, self.suite)

    @property
    def test(self) -> Difference | None:
        """The mean's difference from that baseline's, with a p that is not corrected."""
        if self.baseline is None:
            return None
        return self.mean_difference([result.test.difference for result in self.results if result.test])

    def mean_difference(self, differences: Sequence[Difference | None]) -> Difference | None:
        """That of the mean, given that of each set. Its p takes the combined interval for a normal one."""
        tests = list(filter(None, differences))
        if len(tests) < len(self.results):
            return None
        if len(tests) == 1:
            return tests[0]
        mean, (low, high) = self._combined([Estimate(test.difference, test.interval) for test in tests])
        margin = max(mean - low if mean > 0 else high - mean, _LEAST_MARGIN)
        return Difference(mean, (low, high), 2 * _NORMAL.cdf(abs(mean) / margin * _NORMAL.inv_cdf(ALPHA / 2)))

    @property
    def rtfx(self) -> float:
        """All audio over all time."""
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
        """The baselines' time over its own. None unless every set has a baseline."""
        times_s = [result.baseline.run.time_s for result in self.results if result.baseline and result.timed]
        if len(times_s) < len(self.results):
            return None
        return sum(times_s) / sum(result.run.time_s for result in self.results)

    def _pooled(self, times_s: Sequence[float]) -> float:
        return round(sum(result.run.audio_s for result in self.results) / sum(times_s), 4)

    def _weights(self) -> list[float]:
        """Each set's share of the mean. The sets of a suite's group count once together."""
        groups: list[str | int] = []
        for position, result in enumerate(self.results):
            member = self.suite.member(result.data.label) if self.suite else None
            groups.append(member.group if member and member.group else position)
        sizes = Counter(groups)
        return [1 / (len(sizes) * sizes[group]) for group in groups]

    def _combined(self, estimates: Sequence[Estimate]) -> Estimate:
        """The sets are independent, so their margins add in quadrature, each side by itself."""
        mean = 0.0
        below = 0.0
        above = 0.0
        for weight, (value, (low, high)) in zip(self._weights(), estimates, strict=True):
            mean += weight * value
            below = math.hypot(below, weight * (value - low))
            above = math.hypot(above, weight * (high - value))
        return Estimate(_rounded(mean), (_rounded(mean - below), _rounded(mean + above)))


@dataclass(frozen=True)
class Board:
    """The entries of one table."""

    entries: list[Entry]
    suite: Suite | None = None
    whole: bool = False  # its runs hold the suite's sets as published, and not copies with other rows

    @property
    def results(self) -> list[Result]:
        """The runs of all its entries."""
        return [result for entry in self.entries for result in entry.results]

    @property
    def datasets(self) -> list[str]:
        """Their titles, in the suite's order or else the alphabet's."""
        suite = self.suite
        ordered = sorted(self.results, key=lambda result: result.dataset)
        if suite:
            ordered.sort(key=lambda result: suite.presets.index(preset(suite, result)))
        return list(dict.fromkeys(result.dataset for result in ordered))

    @property
    def title(self) -> str:
        """The suite's, or else its data sets'."""
        if self.suite:
            return self.suite.title if self.whole else f"{self.suite.title} (not the whole sets)"
        datasets = self.datasets
        return " and ".join(datasets) if len(datasets) < 3 else f"{len(datasets)} data sets"

    @cached_property
    def complete(self) -> list[Entry]:
        """The entries that have each of the board's data sets once, and so can be pooled alike."""
        sources = sorted({self._source(result) for result in self.results})
        return [entry for entry in self.entries if sorted(map(self._source, entry.results)) == sources]

    @property
    def published(self) -> list[Published]:
        """The published rows of its entries' weights, each once."""
        rows = {entry.published.model: entry.published for entry in self.entries if entry.published}
        return list(rows.values())

    def published_wers(self, published: Published) -> dict[str, float | None]:
        """That row's WER for each of the board's data sets."""
        presets = {result.dataset: self._source(result) for result in self.results}
        return {dataset: published.wers.get(presets[dataset]) for dataset in self.datasets}

    def lacking(self, entry: Entry) -> list[str]:
        """The titles of the sets that the entry needs for a mean."""
        if self.suite:
            present = set(map(self._source, entry.results))
            return [member.title for member in self.suite.members if member.preset not in present]
        if entry in self.complete:
            return []
        return [dataset for dataset in self.datasets if dataset not in entry.datasets]

    def _source(self, result: Result) -> str:
        return preset(self.suite, result) if self.suite else result.data.label


def preset(suite: Suite, result: Result) -> str:
    """The suite's name for the run's data set; empty if it is no member."""
    member = suite.member(result.data.label)
    return member.preset if member else ""


def boards(results: Sequence[Result]) -> list[Board]:
    """A board for each suite, then boards for the other runs. Subsets never join whole sets.

    Runs that measure latency are on none, since a board sets speeds side by side as throughputs.
    """
    results = [result for result in results if result.run.offline]
    found = _suite_boards([result for result in results if not result.miniature])
    placed = {result for board in found for result in board.results}
    others = [result for result in results if result not in placed]
    for alike in grouped(others, _conditions).values():
        entries = [Entry(runs) for runs in grouped(alike, lambda result: result.setting).values()]
        found += [Board(_in_order(linked)) for linked in _linked(entries)]
    return found


def _conditions(result: Result) -> tuple[object, ...]:
    run = result.run
    sample_size = run.config.get("max_eval_samples") if run.subset else None
    return result.setting.scoring, run.metric, result.setting[TASK], result.miniature, run.subset, sample_size


def _linked(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Entries share a board if a chain of shared data sets joins them."""
    groups: dict[frozenset[str], list[Entry]] = {}
    for entry in entries:
        met = [datasets for datasets in groups if datasets & entry.datasets]
        together = [other for datasets in met for other in groups.pop(datasets)]
        groups[entry.datasets.union(*met)] = [*together, entry]
    return [groups[datasets] for datasets in sorted(groups, key=sorted)]


def _suite_boards(results: Sequence[Result]) -> list[Board]:
    result_of = {ManifestScore.stored(result): result for result in results}
    alike = grouped(
        suite_scores(list(result_of)), lambda found: (found.suite.name, found.first.scorer.version, not found.partial)
    )
    suite_boards = []
    for together in alike.values():
        entries = [
            Entry([result_of[score] for score in found.scores.values()], found.suite, found.published, found)
            for found in together
        ]
        suite_boards.append(Board(_in_order(entries), together[0].suite, whole=not together[0].partial))
    return suite_boards


def _in_order(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: min(result.order for result in entry.results))


def _rounded(points: float) -> float:
    return round(points, 2) + 0.0  # adding 0.0 clears -0.0
