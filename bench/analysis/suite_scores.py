"""Scored manifests gathered into suites. `score` and the report both take their suites' means from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench.analysis.grouping import grouped
from bench.analysis.scores import ManifestScore
from bench.analysis.settings import TASK
from bench.config.choices import Task
from bench.scoring.suites import Published, Suite, load_suite, suite_names


@dataclass(frozen=True)
class SuiteScore:
    """What one setting, scored in one way, has of a suite."""

    suite: Suite
    scores: dict[str, ManifestScore]  # by preset
    repeated: list[str]  # presets with several manifests, of which none is chosen over the others

    @property
    def first(self) -> ManifestScore:
        """Any of its scores, for the model and scoring that they share."""
        return next(iter(self.scores.values()))

    @property
    def missing(self) -> list[str]:
        """The presets that it has no manifest for."""
        return [name for name in self.suite.presets if name not in self.scores and name not in self.repeated]

    @property
    def partial(self) -> list[str]:
        """The presets whose manifests do not hold the published set."""
        return [preset for preset, score in self.scores.items() if not score.whole]

    @property
    def wers(self) -> dict[str, float]:
        """By preset."""
        return {preset: score.counts.wer for preset, score in self.scores.items()}

    @property
    def mean(self) -> float | None:
        """None unless it has every set."""
        return self.suite.mean(self.wers)

    @property
    def published(self) -> Published | None:
        """The published row that its figures may stand beside: that of the same weights, on the whole sets."""
        if self.partial:
            return None
        return self.suite.published_for(self.first.model, self.first.manifest.revision)

    def cells(self, columns: Iterable[str | None]) -> list[float | None]:
        """A row of one of the suite's CSV tables. Empty if it has none of the table's sets."""
        listed = list(columns)
        present = [self.scores[column] for column in listed if column and column in self.scores]
        if not present:
            return []
        figures = {name: group.mean(self.wers) for name, group in self.suite.groups.items()} | self.wers
        figures["mean"] = self.mean
        figures["rtfx"] = pooled_rtfx(score for score in present if self.suite.member(score.manifest.dataset))
        return [figures.get(column or "") for column in listed]


def pooled_rtfx(scores: Iterable[ManifestScore]) -> float | None:
    """All audio over all time. None if a manifest is untimed: the rest would be another mix of sets."""
    audio_s = 0.0
    time_s = 0.0
    for score in scores:
        if score.timing is None:
            return None
        audio_s += score.timing.audio_s
        time_s += score.timing.time_s
    return round(audio_s / time_s, 2) if time_s else None


def suite_scores(scores: Sequence[ManifestScore]) -> list[SuiteScore]:
    """For each setting, the suites that its manifests fall in."""
    alike = grouped(
        filter(_may_join, scores),
        lambda score: (score.model, score.manifest.setting, score.scorer.version, score.scorer.normalized),
    )
    return [found for together in alike.values() for found in _fitting_suites(together)]


def _may_join(score: ManifestScore) -> bool:
    result = score.manifest.result
    if result and (result.run.subset or not result.current or result.setting[TASK] != Task.asr):
        return False
    return score.standard and score.counts.words > 0


def _fitting_suites(scores: list[ManifestScore]) -> Iterator[SuiteScore]:
    """Suites overlap. Give the complete ones of these rules, then as few others as hold the remaining sets."""
    candidates = [_gather(load_suite(name), scores) for name in suite_names()]
    shown: set[str] = set()

    def same_rules(candidate: SuiteScore) -> bool:
        return candidate.suite.scoring == scores[0].scorer.version

    def is_own(candidate: SuiteScore) -> bool:
        return same_rules(candidate) and not candidate.missing

    def fit(candidate: SuiteScore) -> tuple[bool, bool, int, bool, int]:
        new_sets = len(candidate.scores.keys() - shown)
        return is_own(candidate), not candidate.missing, new_sets, same_rules(candidate), -len(candidate.missing)

    while candidates:
        best = max(candidates, key=fit)
        candidates.remove(best)
        if best.scores and (is_own(best) or best.scores.keys() - shown):
            shown |= best.scores.keys()
            yield best


def _gather(suite: Suite, scores: list[ManifestScore]) -> SuiteScore:
    found = defaultdict(list)
    for score in scores:
        member = suite.member(score.manifest.dataset)
        if member and member.language == score.scorer.language:
            found[member.preset].append(score)
    alone = {}
    for preset, rivals in found.items():
        best = [score for score in rivals if score.whole] or rivals
        if len(best) == 1:
            alone[preset] = best[0]
    return SuiteScore(suite, alone, repeated=[preset for preset in found if preset not in alone])
