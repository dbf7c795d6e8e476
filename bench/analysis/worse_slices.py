"""The slices of a data set on which a candidate got worse, which its WER as a whole may hide."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bench.analysis.partitions import Partition
from bench.analysis.verdicts import Finding, PairedErrors, Verdict, judge, significance_level
from bench.scoring.wer import error_rate

MOST_VALUES = 200  # a column with more is not looked at


@dataclass(frozen=True)
class WorseSlice:
    """Both sides' WERs on the rows that have one value in one column."""

    column: str
    value: str
    rows: int  # a session counts once
    baseline: float
    candidate: float
    finding: Finding


def worse_slices(errors: PairedErrors, partitions: Mapping[str, Partition], tolerance: float) -> list[WorseSlice]:
    """Those that regressed by the rules of `judge`, at a level corrected for their number; the largest rise first."""
    slices = {
        (column, value): _part(errors, positions)
        for column, parts in partitions.items()
        for value, positions in parts.items()
    }
    level = significance_level(list(slices.values()))
    worse = []
    for (column, value), part in slices.items():
        if not part.words.any() or part.candidate.sum() <= part.baseline.sum():
            continue
        finding = judge(part, tolerance, level)
        if finding.verdict == Verdict.regressed:
            before, after = (error_rate(side.sum(), part.words.sum()) for side in (part.baseline, part.candidate))
            worse.append(WorseSlice(column, value, len(part.words), before, after, finding))
    return sorted(worse, key=lambda one: -one.finding.test.difference)


def _part(errors: PairedErrors, positions: list[int]) -> PairedErrors:
    """Lost text is counted only for the whole, so no slice is judged by it."""
    return replace(
        errors,
        baseline=errors.baseline[positions],
        candidate=errors.candidate[positions],
        words=errors.words[positions],
        groups=[errors.groups[at] for at in positions],
        lost=0,
        regained=0,
    )
