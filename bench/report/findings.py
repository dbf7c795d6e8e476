"""A report's findings in plain words, which the terminal and the page show first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bench.analysis.boards import Board, Entry
from bench.analysis.conclusions import (
    AccuracyLead,
    Scope,
    Speculation,
    SpeedLead,
    accuracy_lead,
    scope_title,
    scopes,
    speculations,
    speed_leads,
)
from bench.analysis.grouping import grouped
from bench.analysis.paired import Tester
from bench.analysis.results import Result, metric_of
from bench.analysis.settings import HARDWARE
from bench.analysis.slices import Slice
from bench.report.cells import p_clause, rate, span
from bench.report.formats import markdown_text
from bench.report.names import run_names
from bench.scoring.statistics import Difference
from bench.text import counted

_MOST_HIDDEN_HARMS = 3  # for each data set


class Topic(StrEnum):
    """What a statement answers."""

    accuracy = "accuracy"
    speed = "speed"
    speculation = "speculation"
    latency = "latency"
    slices = "slices"


_HEADINGS = {
    Topic.accuracy: "Most accurate",
    Topic.speed: "Fastest",
    Topic.speculation: "Speculation",
    Topic.latency: "Latency",
    Topic.slices: "Slices",
}


@dataclass(frozen=True)
class Statement:
    """One finding."""

    topic: Topic
    scope: str  # the data that it is about
    text: str
    runs: tuple[str, ...]  # the names of the runs that it speaks of, its subject first
    certain: bool  # the evidence is enough to believe it

    @property
    def heading(self) -> str:
        """A word or two to stand before the text."""
        return _HEADINGS[self.topic]


def findings(boards: Sequence[Board], tester: Tester, slices: Sequence[Slice] = ()) -> list[Statement]:
    """The statements about these boards' runs, with those of one scope together."""
    statements = []
    for scope in scopes(boards):
        lead = accuracy_lead(scope, tester)
        outcomes = list(speculations(scope, tester))
        writer = _Writer(scope, others=[outcome.lead.other for outcome in outcomes])
        if lead:
            statements.append(writer.accuracy(lead))
        statements += map(writer.speed, speed_leads(scope))
        statements += map(writer.speculation, outcomes)
    for alike in grouped(slices, lambda one: one.result.scored_rows).values():
        statements += _hidden_harms(alike)
    return [statement for same in grouped(statements, lambda one: one.scope).values() for statement in same]


def findings_markdown(statements: Sequence[Statement]) -> Iterator[str]:
    """A section for each scope."""
    for scope, together in grouped(statements, lambda statement: statement.scope).items():
        lines = "".join(f"- **{one.heading}:** {markdown_text(one.text)}\n" for one in together)
        yield f"## Findings: {markdown_text(scope)}\n\n{lines}"


class _Writer:
    """Words the conclusions of one scope."""

    def __init__(self, scope: Scope, others: Sequence[Entry]) -> None:
        self._scope = scope
        self._names = run_names([entry.results[0] for entry in (*scope.entries, *others)], short=True)
        self._metric = metric_of(result for entry in scope.entries for result in entry.results)

    def accuracy(self, lead: AccuracyLead) -> Statement:
        figure = f"{self._metric} {lead.best.wer:.2f}%"
        if lead.rival is None:
            text = f"All {len(self._scope.entries)} systems have the same {figure}."
            return self._statement(Topic.accuracy, text, [lead.best], certain=True)
        ties = [entry for entry in lead.tied if entry is not lead.rival]
        text = f"{self._name(lead.best)}, with {figure}"
        text += f", tied with {counted(len(ties), 'other')}. " if ties else ". "
        rival = self._name(lead.rival)
        if lead.rival in lead.tied:
            text += f"{rival} has the same, so these rows do not tell them apart."
        elif lead.difference is None:
            text += f"{rival} has {lead.rival.wer:.2f}%; the two could not be tested."
        else:
            evidence = f"95% CI {span(lead.difference.interval, ' to ')}, corrected {p_clause(lead.p_adjusted)}"
            verdict = "is statistically significant" if lead.significant else "could be chance"
            text += f"Its lead of {lead.difference.difference:.2f} points over {rival} {verdict} ({evidence})."
        return self._statement(Topic.accuracy, text, [lead.best, lead.rival], lead.significant)

    def speed(self, lead: SpeedLead) -> Statement:
        entry = lead.entry
        text = (
            f"{self._name(entry)}, at RTFx {rate(entry.rtfx)} and {self._metric} {entry.wer:.2f}% on "
            f"{entry.setting[HARDWARE]}: {lead.ratio:.2f} times the speed of {self._name(lead.other)}."
        )
        return self._statement(Topic.speed, text + _doubt(lead), [entry, lead.other], lead.clear)

    def speculation(self, outcome: Speculation) -> Statement:
        lead = outcome.lead
        text = (
            f"{_outcome(outcome)}: {self._name(lead.entry)} runs at {lead.ratio:.2f} times the speed of "
            f"{self._name(lead.other)}{self._cost(outcome.difference)}.{_doubt(lead)}"
        )
        if outcome.settings > 1 and lead.clear and lead.ratio > 1 and not outcome.costs_accuracy:
            text += f" It was picked from {outcome.settings} settings on these rows, so confirm it on others."
        certain = lead.clear and outcome.difference is not None
        return self._statement(Topic.speculation, text, [lead.entry, lead.other], certain)

    def _cost(self, difference: Difference | None) -> str:
        if difference is None:
            return ""
        if difference.interval == (0, 0):
            return f", with the same {self._metric}"
        interval = span(difference.interval, " to ")
        return f", and its {self._metric} differs by {difference.difference:+.2f} points (95% CI {interval})"

    def _name(self, entry: Entry) -> str:
        return f"“{self._names[entry.results[0]]}”"

    def _statement(self, topic: Topic, text: str, entries: Sequence[Entry], certain: bool) -> Statement:
        runs = tuple(result.name for entry in entries for result in entry.results)
        return Statement(topic, self._scope.title, text, runs, certain)


def _outcome(outcome: Speculation) -> str:
    lead = outcome.lead
    if lead.contended:
        return "These times cannot tell"
    if not lead.clear:
        return "It is less accurate, and not clearly faster" if outcome.costs_accuracy else "No clear winner"
    if lead.ratio < 1:
        return "It lost"
    if outcome.difference is None:
        return "It is faster"
    return "It is faster, but less accurate" if outcome.costs_accuracy else "It won, with no significant rise in errors"


def _doubt(lead: SpeedLead) -> str:
    if lead.contended:
        return " A run was kept waiting for the CPU, so do not rely on this: rerun=true measures again."
    if lead.clear:
        return ""
    if lead.repeated:
        return " Their repeats overlap."
    return " That is within the noise of one timing: repeats=3 would tell."


def _hidden_harms(slices: Sequence[Slice]) -> Iterator[Statement]:
    """Each run's worst slice, if it is significantly worse than the baseline there but not as a whole."""
    harms = [(one, one.difference, one.baseline) for one in slices if one.difference and one.baseline]
    hidden = [
        harm for harm in harms if harm[0].significant and harm[1].difference > 0 and not _is_worse(harm[0].result)
    ]
    hidden.sort(key=lambda harm: -harm[1].difference)
    worst = [own[0] for own in grouped(hidden, lambda harm: harm[0].result).values()][:_MOST_HIDDEN_HARMS]
    names = run_names([*(one.result for one in slices), *(baseline for _, _, baseline in worst)], short=True)
    for one, difference, baseline in worst:
        text = (
            f"“{names[one.result]}” is {difference.difference:.2f} points worse than “{names[baseline]}” where "
            f"{one.column} is {one.value} ({counted(one.rows, 'row')}, corrected {p_clause(one.p_adjusted)}), "
            "though not significantly worse as a whole."
        )
        scope = scope_title(one.result.dataset, one.result)
        yield Statement(Topic.slices, scope, text, (one.result.name, baseline.name), certain=True)


def _is_worse(result: Result) -> bool:
    return result.test is not None and result.test.significant and result.test.difference.difference > 0
