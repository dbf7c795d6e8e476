"""What a report concludes: the most accurate system, the fastest, and whether speculation won."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench.analysis.boards import Board, Entry
from bench.analysis.grouping import grouped
from bench.analysis.paired import Tester
from bench.analysis.results import Result
from bench.analysis.settings import HARDWARE, METHOD, MODEL, REVISION, TASK
from bench.analysis.verdicts import ASSUMED_SPREAD
from bench.config.choices import Method
from bench.scoring.statistics import ALPHA, Difference


@dataclass(frozen=True)
class Scope:
    """Systems that ran on the same data: one data set, or all the sets of a mean."""

    title: str
    entries: list[Entry]


@dataclass(frozen=True)
class AccuracyLead:
    """The most accurate system, and its lead over the best of another model, or else over the next best."""

    best: Entry
    tied: list[Entry]  # the others with its WER
    rival: Entry | None  # None if all have the same WER
    difference: Difference | None  # the rival's WER less the best's
    p_adjusted: float = 1.0

    @property
    def significant(self) -> bool:
        """Whether the lead is statistically significant, given how many systems it was chosen from."""
        return self.p_adjusted < ALPHA


@dataclass(frozen=True)
class SpeedLead:
    """One system's speed against another's on the same hardware."""

    entry: Entry
    other: Entry

    @property
    def ratio(self) -> float:
        """Its RTFx over the other's."""
        return self.entry.rtfx / self.other.rtfx

    @property
    def contended(self) -> bool:
        """Whether either was kept waiting for the CPU, so that the ratio says nothing."""
        return self.entry.contended or self.other.contended

    @property
    def repeated(self) -> bool:
        """Whether the spread of both is measured, and not assumed."""
        return bool(self.entry.rtfx_range and self.other.rtfx_range)

    @property
    def clear(self) -> bool:
        """Whether the slower at its best is slower than the faster at its worst."""
        slower, faster = sorted((_speed_range(self.entry), _speed_range(self.other)))
        return slower[1] < faster[0] and not self.contended


@dataclass(frozen=True)
class Speculation:
    """A model's best speculative setting against its fastest AR run on the same hardware."""

    lead: SpeedLead
    difference: Difference | None  # its WER less AR's
    settings: int  # how many it was chosen from

    @property
    def costs_accuracy(self) -> bool:
        """By the uncorrected test, since a correction would only hide a cost."""
        return _is_harm(self.difference)


def scopes(boards: Sequence[Board]) -> list[Scope]:
    """Each board's mean, if it has one to compare; then each data set with a run that no such mean holds."""
    found = []
    covered: set[Result] = set()
    for board in boards:
        pooled = [entry for entry in board.complete if len(entry.results) > 1 and entry.wer is not None]
        for entries in grouped(pooled, lambda entry: entry.datasets).values():
            results = {result for entry in entries for result in entry.results}
            if len(entries) > 1 and not results <= covered:
                found.append(Scope(scope_title(f"Mean of {board.title}", board.results[0]), entries))
                covered |= results
    runs = dict.fromkeys(result for board in boards for result in board.results)
    for peers in grouped(runs, lambda result: (result.scored_rows, result.setting[TASK], result.miniature)).values():
        if not covered.issuperset(peers):
            found.append(Scope(scope_title(peers[0].dataset, peers[0]), [Entry([result]) for result in peers]))
    return _titled_apart(found)


def scope_title(data: str, result: Result) -> str:
    """The data's title, which says so if this run and its like are the miniature's."""
    return f"{data}, by the miniature" if result.miniature else data


def accuracy_lead(scope: Scope, tester: Tester) -> AccuracyLead | None:
    """None for one system alone."""
    if len(scope.entries) < 2:
        return None
    best, *others = sorted(scope.entries, key=lambda entry: (entry.wer, entry.results[0].uses_draft))
    tied = [entry for entry in others if entry.wer == best.wer]
    other_models = [entry for entry in others if _weights(entry) != _weights(best)]
    rival = next(iter(other_models or others[len(tied) :]), None)
    if rival is None:
        return AccuracyLead(best, tied, rival=None, difference=None)
    difference = _difference(rival, best, tester)
    p_adjusted = min(1.0, len(others) * difference.p_value) if difference else 1.0
    for entry, other in ((rival, best), (best, rival)):  # where a table has this very test, it must agree
        if len(entry.results) == 1 and (test := entry.results[0].test) and test.baseline is other.results[0]:
            difference = test.difference if entry is rival else _reversed(test.difference)
            p_adjusted = test.p_adjusted
    return AccuracyLead(best, tied, rival, difference, p_adjusted)


def speed_leads(scope: Scope) -> Iterator[SpeedLead]:
    """On each kind of hardware, the fastest of our runs against the next."""
    ours = [entry for entry in scope.entries if entry.results[0].timed and not entry.results[0].outside]
    for rivals in grouped(ours, lambda entry: entry.setting[HARDWARE]).values():
        if len(rivals) > 1:
            fastest, *others = sorted(rivals, key=lambda entry: -entry.rtfx)
            waiting = [entry for entry in others if entry.contended]  # any of them may really be faster
            yield SpeedLead(fastest, (waiting or others)[0])


def speculations(scope: Scope, tester: Tester) -> Iterator[Speculation]:
    """For each model and hardware: the setting that makes the best case for speculation."""
    for entries in grouped(scope.entries, lambda entry: (_weights(entry), entry.setting[HARDWARE])).values():
        methods = (Method.speculative, Method.lossless)
        tried = [entry for entry in entries if entry.setting[METHOD] in methods and entry.speed_up]
        if not tried:
            continue
        ar_runs = [entry for entry in entries if entry.setting[METHOD] == Method.ar and entry.results[0].timed]
        ar = max([*ar_runs, *map(_own_ar, tried)], key=lambda entry: entry.rtfx)
        chosen = _best_case(tried, ar)
        yield Speculation(SpeedLead(chosen, ar), _difference(chosen, ar, tester), settings=len(tried))


def _best_case(tried: Sequence[Entry], ar: Entry) -> Entry:
    """The fastest that beats AR at no significant cost; or the most accurate that beats it at all; or the fastest."""
    by_speed = sorted(tried, key=lambda entry: -entry.rtfx)
    faster = [entry for entry in by_speed if entry.rtfx > ar.rtfx]
    clearly = [entry for entry in faster if SpeedLead(entry, ar).clear] or faster
    harmless = [entry for entry in clearly if not _is_harm(_from_own_ar(entry))]
    return (harmless or sorted(clearly, key=lambda entry: entry.wer or 0) or by_speed)[0]


def _titled_apart(found: Sequence[Scope]) -> list[Scope]:
    """Scopes on one data set differ in their scoring or their task."""
    uses = Counter(scope.title for scope in found)
    titled = []
    for scope in found:
        first = scope.entries[0].results[0]
        if uses[scope.title] > 1:
            marks = [first.run.signature.scoring, first.run.metric, first.setting[TASK], first.run.signature.rules]
            scope = replace(scope, title=f"{scope.title} ({', '.join(filter(None, marks))})")
        titled.append(scope)
    return titled


def _weights(entry: Entry) -> tuple[str, str | None]:
    return entry.setting[MODEL], entry.setting[REVISION]


def _own_ar(entry: Entry) -> Entry:
    return Entry([result.baseline for result in entry.results if result.baseline], entry.suite)


def _from_own_ar(entry: Entry) -> Difference | None:
    return entry.mean_difference([result.difference for result in entry.results])


def _difference(entry: Entry, other: Entry, tester: Tester) -> Difference | None:
    theirs = {result.scored_rows: result for result in other.results}
    pairs = [(result, theirs[result.scored_rows]) for result in entry.results if result.scored_rows in theirs]
    tests = {test.result: test.difference for test in tester.test_all(pairs)}
    return entry.mean_difference([tests.get(result) for result in entry.results])


def _reversed(difference: Difference) -> Difference:
    low, high = difference.interval
    return Difference(0.0 - difference.difference, (0.0 - high, 0.0 - low), difference.p_value)


def _is_harm(difference: Difference | None) -> bool:
    return difference is not None and difference.significant and difference.difference > 0


def _speed_range(entry: Entry) -> tuple[float, float]:
    return entry.rtfx_range or (entry.rtfx * (1 - ASSUMED_SPREAD), entry.rtfx * (1 + ASSUMED_SPREAD))
