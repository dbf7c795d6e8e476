"""How a setting's figures on a suite stand to the published row of its model."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from bench.analysis.scores import ManifestScore
from bench.analysis.suite_scores import SuiteScore
from bench.scoring.suites import Group, Member, Published

TOLERANCE = 0.1  # points; batching and hardware move a set's WER by about this much


class Outcome(StrEnum):
    """The verdict on one figure."""

    agrees = "agrees"
    above = "higher"
    below = "lower"
    other_scoring = "other scoring"
    other_rows = "not the set"
    unpublished = "no figure"


@dataclass(frozen=True)
class Tally:
    """Our count of rows or words, and theirs where it is known."""

    ours: int
    theirs: int | None

    @property
    def differs(self) -> bool:
        """False also where their count is not known."""
        return self.theirs not in (None, self.ours)


@dataclass(frozen=True)
class Line:
    """One set, group of sets or mean, beside its published figure."""

    title: str
    ours: float
    theirs: float | None  # None also where ours is not of the same rows
    outcome: Outcome
    rows: Tally | None = None
    words: Tally | None = None

    @property
    def gap(self) -> float | None:
        """Ours less theirs, in points."""
        return None if self.theirs is None else _gap(self.ours, self.theirs)


@dataclass(frozen=True)
class Reproduction:
    """A setting's figures on a suite, each with its verdict."""

    found: SuiteScore
    published: Published

    @classmethod
    def of(cls, found: SuiteScore) -> "Reproduction | None":
        """None if these weights have no published row."""
        published = found.suite.published_for(found.first.model, found.first.manifest.revision)
        return cls(found, published) if published else None

    @property
    def scoring(self) -> str:
        """The version of our figures."""
        return self.found.first.scorer.version

    def lines(self) -> Iterator[Line]:
        """A line for each set that was run, or for its group if that is what is published; then the mean."""
        found = self.found
        groups = [
            group
            for group in found.suite.groups.values()
            if group.name in self.published.wers and group.mean(found.wers) is not None
        ]
        in_groups = {preset for group in groups for preset in group.members}
        for member in found.suite.members:
            if member.preset in found.scores and member.preset not in in_groups:
                yield self._set_line(member, found.scores[member.preset])
        group_lines = list(map(self._group_line, groups))
        yield from group_lines
        if found.mean is not None:
            whole = not found.partial and all(line.outcome != Outcome.other_rows for line in group_lines)
            yield self._line("Mean of the public sets", found.mean, self.published.mean, whole)

    def _set_line(self, member: Member, score: ManifestScore) -> Line:
        theirs = self.published.wers.get(member.preset)
        metric = score.scorer.metric
        title = member.title if metric == "WER" else f"{member.title} ({metric})"
        return self._line(title, score.counts.wer, theirs, score.whole, *tallies(member, score))

    def _group_line(self, group: Group) -> Line:
        scores = [self.found.scores[preset] for preset in group.members]
        rows = Tally(sum(score.rows for score in scores), group.rows)
        words = Tally(sum(score.counts.words for score in scores), None)
        whole = all(score.whole for score in scores) and not rows.differs
        ours = round(group.mean(self.found.wers) or 0, 2)
        return self._line(group.title, ours, self.published.wers[group.name], whole, rows, words)

    def _line(
        self,
        title: str,
        ours: float,
        theirs: float | None,
        whole: bool,
        rows: Tally | None = None,
        words: Tally | None = None,
    ) -> Line:
        if not whole:
            return Line(title, ours, None, Outcome.other_rows, rows, words)
        if theirs is None:
            outcome = Outcome.unpublished
        elif self.scoring != self.published.scoring:
            outcome = Outcome.other_scoring
        elif abs(_gap(ours, theirs)) <= TOLERANCE:
            outcome = Outcome.agrees
        else:
            outcome = Outcome.above if ours > theirs else Outcome.below
        return Line(title, ours, theirs, outcome, rows, words)


def tallies(member: Member, score: ManifestScore) -> tuple[Tally, Tally]:
    """A manifest's rows and words, against the leaderboard's under the same scoring version."""
    result = score.manifest.result
    if member.scored_rows:
        rows = Tally(score.rows, member.scored_rows)
    elif result:  # only the count before the filter for empty references is known
        rows = Tally(result.run.rows + result.run.dropped_rows, member.rows)
    else:
        may_be_filtered = score.whole and score.rows != member.rows
        rows = Tally(score.rows, None if may_be_filtered else member.rows)
    return rows, Tally(score.counts.words, member.scored_words.get(score.scorer.version))


def _gap(ours: float, theirs: float) -> float:
    return round(ours - theirs, 2) + 0.0  # adding 0.0 clears -0.0
