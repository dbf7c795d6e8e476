"""Word diffs of texts, and the utterances on which two runs differ."""

from dataclasses import dataclass

from bench.analysis.rescoring import aligner
from bench.analysis.results import Result
from bench.analysis.rows import read_rows
from bench.records import Row
from bench.scoring.alignment import Operation, Step
from bench.scoring.lattices import plain_reference
from bench.scoring.manifest_scores import step_text
from bench.scoring.sessions import scored_pairs
from bench.scoring.wer import Scorer, Unit

LONGEST_WORDS = 300  # a longer text is aligned only this far, since alignment takes quadratic time
LONGEST_CHARACTERS = 1000  # the same where characters are counted
_CONTEXT_WORDS = 3
_CONTEXT_CHARACTERS = 10
_LONGEST_DIFF = 300
_UNMATCHED_STEPS = 15  # shown of cut texts that have no word in common


@dataclass(frozen=True)
class Diff:
    """Two texts, normalized and aligned."""

    steps: list[Step]  # with each stretch of equal words as one step
    cut: bool  # the texts go on

    @property
    def unchanged(self) -> bool:
        """Whether the texts are the same as far as they were aligned."""
        return all(operation == Operation.equal for operation, _, _ in self.steps)


@dataclass(frozen=True)
class Change:
    """An utterance, or a session, whose text is not the baseline's."""

    id: str
    reference: str
    baseline: str
    candidate: str
    baseline_errors: int
    candidate_errors: int


def word_diff(scorer: Scorer, before: str, after: str, compounds: bool = False) -> Diff:
    """With `compounds`, a word that is only split or joined counts as changed."""
    by_characters = scorer.unit == Unit.character
    old = _beginning(before, by_characters)
    new = _beginning(after, by_characters)
    cut = (old, new) != (before, after)
    steps = scorer.align(old, new)
    space = "" if by_characters else " "
    if cut:  # what follows the last match comes of cutting
        steps = steps[
            : max((at + 1 for at, step in enumerate(steps) if step[0] == Operation.equal), default=_UNMATCHED_STEPS)
        ]
    joined: list[Step] = []
    for step in steps:
        if compounds and step[0] == Operation.equal and step[1] != step[2]:
            step = (Operation.substitute, step[1], step[2])
        if joined and step[0] == joined[-1][0] == Operation.equal:
            words = f"{joined.pop()[1]}{space}{step[1]}"
            step = (Operation.equal, words, words)
        joined.append(step)
    return Diff(joined, cut)


def diff_text(scorer: Scorer, before: str, after: str) -> str:
    """One short line with `[before -> after]` at each change, and a few words around it."""
    diff = word_diff(aligner(scorer), before, after, compounds=True)
    if diff.unchanged:
        return "(further on in a long text)" if diff.cut else "(the same once normalized)"
    parts = []
    for step in diff.steps:
        words = step_text(step).split()
        if step[0] == Operation.equal and len(words) > 2 * _CONTEXT_WORDS + 1:
            words[_CONTEXT_WORDS:-_CONTEXT_WORDS] = ["..."]
        elif step[0] == Operation.equal and scorer.unit == Unit.character and len(step[1]) > 3 * _CONTEXT_CHARACTERS:
            words = [step[1][:_CONTEXT_CHARACTERS], "...", step[1][-_CONTEXT_CHARACTERS:]]
        parts += words
    text = " ".join(parts)
    if diff.cut or len(text) > _LONGEST_DIFF:
        return f"{text[:_LONGEST_DIFF]} ..."
    return text


def departures(result: Result, baseline: Result) -> list[Change]:
    """Where two runs on the same rows differ in their text, from the largest change in errors to the smallest."""
    ours, theirs = (_answers(one) for one in (result, baseline))
    changes = [
        Change(
            id=row.parent_id or row.audio_filepath,
            reference=row.text,
            baseline=baseline_text,
            candidate=text,
            baseline_errors=baseline_row.errors or 0,
            candidate_errors=row.errors or 0,
        )
        for (row, text), (baseline_row, baseline_text) in zip(ours, theirs, strict=True)
        if text != baseline_text
    ]
    return sorted(changes, key=lambda change: -abs(change.candidate_errors - change.baseline_errors))


def _answers(result: Result) -> list[tuple[Row, str]]:
    """Each lone row with its text, and each session's first chunk with the text of all."""
    table = read_rows(result, ("audio_filepath", "text", "pred_text", "parent_id", "chunk_index", "errors"))
    rows = [Row(duration=None, time=None, **stored) for stored in table.to_pylist()]
    return [(rows[position], text) for position, _, text in scored_pairs(rows)]


def _beginning(text: str, by_characters: bool) -> str:
    """As much as is aligned: the text itself unless it is too long."""
    plain = plain_reference(text)
    if by_characters:
        return plain[:LONGEST_CHARACTERS] if len(plain) > LONGEST_CHARACTERS else text
    words = plain.split()
    return " ".join(words[:LONGEST_WORDS]) if len(words) > LONGEST_WORDS else text
