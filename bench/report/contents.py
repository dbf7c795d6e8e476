"""All that a report says, read and worked out once for the terminal, the files, the figures and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.analysis.baselines import Baselines, default_baselines, named_baselines
from bench.analysis.boards import Board, boards
from bench.analysis.grouping import grouped
from bench.analysis.history import History, add_step_tests, histories
from bench.analysis.outside import add_outside, outside_paths
from bench.analysis.paired import Memo, Tester, add_paired_tests
from bench.analysis.results import PairedTest, Result, Results, mark_superseded, read_results
from bench.analysis.selection import ReportOptions, selected
from bench.analysis.slices import Slice, find_slices
from bench.analysis.tunings import StoredTuning, note_tuned_runs, read_tunings
from bench.report.findings import Statement, findings
from bench.report.latency_findings import latency_findings
from bench.report.names import table_names

NO_OPTIONS = ReportOptions()


@dataclass
class Contents:
    """The chosen runs of a results folder, with their tests, slices, histories and findings."""

    options: ReportOptions
    results: Results
    tunings: list[StoredTuning]
    boards: list[Board]
    slices: list[Slice]
    histories: list[History]
    statements: list[Statement]
    tester: Tester  # for any more tests

    @property
    def pairs(self) -> list[PairedTest]:
        """Each run that stands against its baseline, in the order of the tables."""
        in_order = sorted(self.results.current, key=lambda result: (result.dataset, result.order))
        return [result.test for result in in_order if result.test]

    def shown(self, names: Sequence[str] | None) -> list[Result]:
        """The runs with these names, or else all that stand."""
        return self.results.current if names is None else [one for one in self.results.runs if one.name in names]


def read_contents(results_dir: Path, options: ReportOptions = NO_OPTIONS, memo: Memo | None = None) -> Contents:
    """`memo` has the outcomes of earlier tests, and is updated. `UserError` if an option fits no run."""
    results, tunings, all_runs = read_runs(results_dir, options)
    tester = Tester(memo)
    current = results.current
    add_paired_tests(current, tester, _baselines(current, all_runs, options.baseline))
    slices, problems = find_slices(current, options.by, all_runs)
    lines = histories(results.runs)
    add_step_tests(lines, tester)
    all_boards = boards(current)
    statements = [*findings(all_boards, tester, slices), *latency_findings(current)]
    results.problems = list(dict.fromkeys(results.problems + tester.problems + problems))
    return Contents(options, results, tunings, all_boards, slices, lines, statements, tester)


def read_runs(results_dir: Path, options: ReportOptions) -> tuple[Results, list[StoredTuning], list[Result]]:
    """The chosen runs and tunings; and all runs, any of which may still serve as a baseline."""
    results = read_results(results_dir / "runs")
    tunings, problems = read_tunings(results_dir / "tune")
    results.problems += problems
    note_tuned_runs(results.runs, tunings)
    add_outside(results, outside_paths(results_dir, options.manifests), named=options.manifests)
    all_runs = results.runs
    if options.narrows:
        results = Results(runs=selected(all_runs, options), problems=results.problems)
        mark_superseded(results.runs)
        for result in results.runs:
            result.current |= result.name in options.runs
        names = {result.name for result in results.runs}
        tunings = [tuning for tuning in tunings if names.intersection(tuning.runs)]
    return results, tunings, all_runs


def _baselines(results: Sequence[Result], all_runs: Sequence[Result], text: str | None) -> Baselines:
    if text is None:
        return default_baselines(results, all_runs)
    labels = table_names(all_runs) | table_names(result for result in all_runs if result.current)
    baselines = named_baselines(results, all_runs, text, labels | table_names(results))
    for peers in grouped(results, lambda result: result.scored_rows).values():
        for result in peers if len(peers) > 1 and baselines.keys().isdisjoint(peers) else ():
            result.run.notes.append(f"No paired test, as the baseline {text} has no run on these rows.")
    return baselines
