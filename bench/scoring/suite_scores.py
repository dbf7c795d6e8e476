"""Scored manifests gathered into suites, and the rows of the leaderboard's CSV tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench.scoring.manifest_scores import ManifestScore
from bench.scoring.suites import Suite, load_suite, suite_names


@dataclass(frozen=True)
class SuiteScore:
    """What one model, set up and scored in one way, has of a suite."""

    suite: Suite
    scores: dict[str, ManifestScore]  # by preset
    repeated: list[str]  # presets with several manifests, of which none is chosen over the others

    @property
    def first(self) -> ManifestScore:
        return next(iter(self.scores.values()))

    @property
    def missing(self) -> list[str]:
        return [name for name in self.suite.presets if name not in self.scores and name not in self.repeated]

    @property
    def mean(self) -> float | None:
        return self.suite.mean({preset: score.counts.wer for preset, score in self.scores.items()})

    def csv_cells(self, table: str) -> list[float | None] | None:
        """This model's row of one of the suite's tables; None if it has none of that table's sets."""
        columns = self.suite.csv[table].values()
        present = {column: self.scores[column] for column in columns if column and column in self.scores}
        cells: dict[str | None, float | None] = {name: score.counts.wer for name, score in present.items()}
        cells |= {"mean": self.mean, "rtfx": pooled_rtfx(present.values())}
        return [cells.get(column) for column in columns] if present else None


def pooled_rtfx(scores: Iterable[ManifestScore]) -> float | None:
    """All audio over all time. None if a manifest is untimed: the rest would be another mix of sets."""
    audio_s = time_s = 0.0
    for score in scores:
        if score.timing is None:
            return None
        audio_s, time_s = audio_s + score.timing[0], time_s + score.timing[1]
    return round(audio_s / time_s, 2) if time_s else None


def suite_scores(scores: Sequence[ManifestScore]) -> list[SuiteScore]:
    alike = defaultdict(list)
    for score in scores:
        if score.counts.words and not score.subset:
            alike[score.model, score.scoring, score.setup].append(score)
    return [found for together in alike.values() for found in _fitting_suites(together)]


def _fitting_suites(scores: list[ManifestScore]) -> Iterator[SuiteScore]:
    """Suites overlap. Give the complete ones, then as few others as hold the remaining sets."""
    candidates = [_gather(load_suite(name), scores) for name in suite_names()]
    shown: set[str] = set()

    def fit(candidate: SuiteScore) -> tuple[bool, int, bool, int]:
        same_rules = candidate.suite.scoring == scores[0].scorer.version
        return (not candidate.missing, len(candidate.scores.keys() - shown), same_rules, -len(candidate.missing))

    while candidates:
        best = max(candidates, key=fit)
        candidates.remove(best)
        if best.scores and (not best.missing or best.scores.keys() - shown):
            shown |= best.scores.keys()
            yield best


def _gather(suite: Suite, scores: list[ManifestScore]) -> SuiteScore:
    found = defaultdict(list)
    for score in scores:
        member = suite.member(score.dataset)
        if member and member.language == score.scorer.language:
            found[member.preset].append(score)
    alone = {preset: several[0] for preset, several in found.items() if len(several) == 1}
    return SuiteScore(suite, alone, [preset for preset in found if preset not in alone])
