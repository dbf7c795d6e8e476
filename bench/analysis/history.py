"""One setting on one data set through time, as its weights, code and libraries change."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bench.analysis.grouping import grouped
from bench.analysis.paired import Tester
from bench.analysis.results import PairedTest, Result
from bench.analysis.settings import MODEL, VERSIONS, WEIGHTS

MOVING = (MODEL, *WEIGHTS, *VERSIONS)  # the keys of a setting that may change along a history
LAST_STEPS = 10  # how many are tested and listed

# Other numbers in a folder's name, such as a size or a learning rate, mean another model.
_STEP_OR_DATE = re.compile(
    r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[T_-]\d[\d:-]*)?(?!\d)"
    r"|(?P<word>(?<![a-z])(?:checkpoint|ckpt|step|epoch|iter|nightly|night|day|build)[-_=]?)\d+",
    re.IGNORECASE,
)


@dataclass
class History:
    """Two runs or more, the oldest first."""

    results: list[Result]
    tests: dict[Result, PairedTest] = field(default_factory=dict)  # of the last few, against the run before

    @property
    def model(self) -> str:
        """Its model's label, with `*` for a step or a date that changes."""
        labels = {result.model for result in self.results}
        if len(labels) == 1:
            return labels.pop()
        return _timeless(self.results[-1].model)

    @property
    def last_steps(self) -> list[tuple[Result, Result]]:
        """Each of the last few runs, with the one before it."""
        return [(later, earlier) for earlier, later in pairwise(self.results)][-LAST_STEPS:]


def histories(runs: Sequence[Result]) -> list[History]:
    """Folders whose paths differ only in a step or a date, such as `checkpoint-500`, hold one model."""
    by_date = sorted((result for result in runs if not result.outside), key=lambda result: result.created)
    # A run that was only scored again, after an edit to a column of its data, is no step.
    steps = {(result.data, result.setting, result.run.decode, result.run.errors): result for result in by_date}
    oldest_first = sorted(steps.values(), key=lambda result: result.created)
    places = {result.model: _timeless(result.run.model_path) for result in oldest_first if result.run.model_path}

    def line_of(result: Result) -> Hashable:
        return result.data, places.get(result.model, result.model), result.setting.without(*MOVING)

    lines = [History(line) for line in grouped(oldest_first, line_of).values() if len(line) > 1]
    return sorted(lines, key=lambda history: (history.results[0].dataset, history.results[0].order))


def add_step_tests(lines: Sequence[History], tester: Tester) -> None:
    """Set the `tests` of these histories."""
    steps = {test.result: test for test in tester.test_all(step for line in lines for step in line.last_steps)}
    for line in lines:
        line.tests = {result: steps[result] for result in line.results if result in steps}


def _timeless(name: str) -> str:
    return _STEP_OR_DATE.sub(lambda found: f"{found['word'] or ''}*", name)
