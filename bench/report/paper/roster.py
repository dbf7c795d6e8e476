"""The runs that a spec's systems and data sets stand for. A name that could mean two things is refused."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle

from bench.analysis.grouping import grouped
from bench.analysis.results import Result, mark_superseded
from bench.analysis.selection import ReportOptions, selected, whole_key
from bench.analysis.settings import CODE, DRAFTER, DRAFTER_KEYS, METHOD, MODEL, REVISION, RUNS_ON, Setting
from bench.errors import UserError
from bench.report.aliases import Alias
from bench.report.figures.canvas import MARKERS, Look, nth_look
from bench.report.paper.spec import ItemSpec, Selector, Spec, SystemSpec, about, check_among
from bench.text import natural_order, some_of

# A sweep over a key also moves the keys that start like these.
_MOVED_BY = {MODEL: ("model.", REVISION, CODE, RUNS_ON), DRAFTER: DRAFTER_KEYS, METHOD: ("decoding.", *DRAFTER_KEYS)}
_KEYS_NAMED = 3


@dataclass(frozen=True)
class Lineup:
    """The runs of one figure or table, in the spec's order of systems and then of data sets."""

    results: list[Result]
    datasets: list[str]
    aliases: dict[Setting, Alias]  # of the baseline too, whether or not it is among the results
    baselines: dict[Result, Result]
    all_runs: Sequence[Result]  # the folder's, whose latest gives the columns to slice by


class Roster:
    """A spec's systems and data sets among these runs, which it gives the spec's names of their data sets.

    `UserError` if a selector fits no run, or a data set's fits several.
    """

    def __init__(self, spec: Spec, runs: Sequence[Result]) -> None:
        self._spec = spec
        self._systems = {system.name: system for system in spec.systems}
        self._looks = _looks(spec.systems)
        self._all_runs = runs
        with about("select"):
            runs = _selected(runs, spec.select)
        self._runs: dict[str, list[Result]] = {}
        for system in spec.systems:
            with about(f"the system “{system.name}”"):
                self._runs[system.name] = _selected(runs, system.select)
        used = list(dict.fromkeys(result for found in self._runs.values() for result in found))
        self.titles = _dataset_titles(spec, used)  # the report's title for each of the spec's names
        name_of = {title: name for name, title in self.titles.items()}
        for name, found in self._runs.items():
            self._runs[name] = [result for result in found if result.dataset in name_of]
        for result in used:
            result.dataset = name_of.get(result.dataset, result.dataset)

    def lineup(self, item: ItemSpec) -> Lineup:
        """One run for each of the item's settings on each of its data sets."""
        names = self._names(item)
        baseline = item.baseline or self._spec.baseline
        baseline = baseline or next((name for name in names if not self._systems[name].sweep), None)
        runs = {name: self._standing(name, item) for name in filter(None, [*names, baseline])}
        results = [result for name in names for result in runs[name]]
        present = {result.dataset for result in results}
        if absent := [dataset for dataset in item.datasets if dataset not in present]:
            raise UserError(f"none of its systems has a run on {some_of(absent)}")
        _check_one_scoring(results)
        return Lineup(
            results=results,
            datasets=[dataset for dataset in self._datasets(item) if dataset in present],
            aliases=self._aliases(runs),
            baselines=_baselines(results, runs[baseline], baseline) if baseline else {},
            all_runs=self._all_runs,
        )

    def through_time(self, item: ItemSpec) -> Lineup:
        """Every run that the item's systems fit, also those that later ones have superseded."""
        runs = {name: self._fitting(name, item) for name in self._names(item)}
        results = [result for found in runs.values() for result in found]
        return Lineup(results, self._datasets(item), self._aliases(runs), baselines={}, all_runs=self._all_runs)

    def _names(self, item: ItemSpec) -> list[str]:
        if not self._systems:
            raise UserError("the spec lists no systems")
        return item.systems or list(self._systems)

    def _datasets(self, item: ItemSpec) -> list[str]:
        return [check_among(name, self.titles, "data set") for name in item.datasets] or list(self.titles)

    def _fitting(self, name: str, item: ItemSpec) -> list[Result]:
        datasets = self._datasets(item)
        found = [result for result in self._runs[name] if result.dataset in datasets]
        if not found:
            raise UserError(f"the system “{name}” has no run on {some_of(datasets)}")
        return found

    def _standing(self, name: str, item: ItemSpec) -> list[Result]:
        """Of runs that differ only in code and libraries, the one last asked for."""
        found = self._fitting(name, item)
        mark_superseded(found)
        found = [result for result in found if result.current]
        with about(f"the system “{name}”"):
            _check_one_system(self._systems[name], found, self._all_runs)
        datasets = self._datasets(item)
        settings = dict.fromkeys(result.setting for result in sorted(found, key=lambda result: result.order))
        place = {setting: at for at, setting in enumerate(settings)}
        return sorted(found, key=lambda result: (place[result.setting], datasets.index(result.dataset)))

    def _aliases(self, runs: dict[str, list[Result]]) -> dict[Setting, Alias]:
        aliases: dict[Setting, Alias] = {}
        for name, found in runs.items():
            alias = Alias(name, self._looks[name])
            for result in found:
                other = aliases.setdefault(result.setting, alias)
                if other != alias:
                    raise UserError(f"the systems “{other.name}” and “{name}” both fit the run {result.name}")
        return aliases


def _looks(systems: Sequence[SystemSpec]) -> dict[str, Look]:
    """A system's place in the spec gives what it leaves open, so that it looks the same in every figure."""
    spare = [marker for marker in MARKERS if all(system.marker != marker for system in systems)]
    markers = cycle(spare or MARKERS)
    looks = {}
    for at, system in enumerate(systems):
        chosen = system.model_dump(include={"color", "linestyle"}, exclude_none=True)
        looks[system.name] = nth_look(at) | chosen | {"marker": system.marker or next(markers)}
    return looks


def _selected(runs: Sequence[Result], selector: Selector) -> list[Result]:
    conditions = tuple(f"{key}={value}" for key, values in selector.items() for value in values)
    return selected(runs, ReportOptions(only=conditions))


def _dataset_titles(spec: Spec, runs: Sequence[Result]) -> dict[str, str]:
    if not spec.datasets:
        return {title: title for title in sorted({result.dataset for result in runs}, key=natural_order)}
    titles: dict[str, str] = {}
    for dataset in spec.datasets:
        with about(f"the data set “{dataset.name}”"):
            title, *others = sorted({result.dataset for result in _selected(runs, dataset.select)})
            if others:
                raise UserError(f"it could be {_quoted([title, *others])}: select one, as in dataset: “{title}”")
            if title in titles.values():
                raise UserError(f"{title} already has another name")
        titles[dataset.name] = title
    return titles


def _check_one_system(system: SystemSpec, runs: Sequence[Result], all_runs: Sequence[Result]) -> None:
    swept = [whole_key(key, all_runs) for key in system.sweep]
    moved = tuple(start for key in swept for start in _MOVED_BY.get(key, ()))
    settings = list(dict.fromkeys(result.setting for result in runs))
    differing = dict.fromkeys(key for setting in settings for key in settings[0].differences(setting))
    if unsettled := [key for key in differing if key not in swept and not key.startswith(moved)]:
        unsettled.sort(key=lambda key: key not in _MOVED_BY)
        choices = [f"{key} ({_values(settings, key)})" for key in unsettled[:_KEYS_NAMED]]
        raise UserError(
            f"it fits {len(settings)} settings, which differ in {'; '.join(choices)}. "
            "Give a value under its select, or list the key under its sweep"
        )


def _check_one_scoring(results: Sequence[Result]) -> None:
    for dataset, runs in grouped(results, lambda result: result.dataset).items():
        if len({result.setting.scoring for result in runs}) > 1:
            raise UserError(f"its runs on {dataset} were scored by different rules: select one scoring")


def _baselines(results: Sequence[Result], runs: Sequence[Result], name: str) -> dict[Result, Result]:
    if len({result.setting for result in runs}) > 1:
        raise UserError(f"the baseline “{name}” is a sweep, and must be one setting")
    on_rows = {result.scored_rows: result for result in runs}
    return {one: on_rows[one.scored_rows] for one in results if one not in runs and one.scored_rows in on_rows}


def _values(settings: Iterable[Setting], key: str) -> str:
    values = {"null" if setting[key] is None else str(setting[key]) for setting in settings}
    return some_of(sorted(values, key=natural_order))


def _quoted(titles: Sequence[str]) -> str:
    return some_of([f"“{title}”" for title in titles])
