"""Which of a folder's runs make a submission to the leaderboard, and why the others do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.analysis.scores import ManifestScore
from bench.analysis.settings import BATCH, TASK, UNIT, Setting
from bench.analysis.suite_scores import SuiteScore
from bench.config.choices import Task
from bench.errors import UserError
from bench.scoring.suites import Member, Suite, find_member
from bench.text import some_of

_MAY_DIFFER = (BATCH, UNIT)  # between data sets, by the leaderboard's rules; the unit goes by the language


@dataclass(frozen=True)
class Submission:
    """One model at one setting, with one run for each data set."""

    boards: list[SuiteScore]  # their scores include the suites' optional sets
    left_out: dict[str, list[Result]]  # by reason
    rehearsal: bool  # samples, partial copies and the miniature were let in

    @cached_property
    def results(self) -> dict[str, Result]:
        """The runs, by data set preset."""
        scores = {preset: score for board in self.boards for preset, score in board.scores.items()}
        return {preset: score.manifest.result for preset, score in scores.items() if score.manifest.result}

    @property
    def first(self) -> Result:
        """Any of its runs, for the model and setting that they share."""
        return next(iter(self.results.values()))


def choose_runs(
    results: Sequence[Result], suites: Sequence[Suite], only: Mapping[str, str], rehearsal: bool = False
) -> Submission:
    """The setting that covers the most sets, among those with the values in `only`.

    `results` are in the order in which they were asked for. `UserError` if none qualifies, or the choice is open.
    """
    reasons = {result: _objection(result, suites, rehearsal) for result in _selected(results, only)}
    qualified = [result for result, reason in reasons.items() if reason is None]
    if not qualified:
        found = [f"{reason} ({names(runs)})" for reason, runs in _by_reason(reasons).items()]
        raise UserError(f"no run qualifies: {'; '.join(found)}")
    chosen = _widest_setting(qualified)
    latest = {_member(result).preset: result for result in chosen}
    for result in qualified:
        if result not in chosen:
            keys = _shared(chosen[0]).differences(_shared(result))
            reasons[result] = f"another setting, which differs in {some_of(keys)}"
        elif result not in latest.values():
            reasons[result] = "a later run of that set is used"
    boards = [_board(suite, latest) for suite in suites]
    return Submission([board for board in boards if board.scores], _by_reason(reasons), rehearsal)


def sets_of(suite: Suite) -> list[Member]:
    """All that its board shows: the sets of the mean, then the optional ones."""
    return [*suite.members, *suite.optional]


def names(results: Sequence[Result]) -> str:
    """The first few of these runs' names."""
    return some_of([result.name for result in results])


def _selected(results: Sequence[Result], only: Mapping[str, str]) -> list[Result]:
    selected = list(results)
    for key, value in only.items():
        offered = sorted({_text(result.setting[key]) for result in selected})
        selected = [result for result in selected if _is_value(result.setting[key], value)]
        if not selected:
            raise UserError(f"no run has {key}={value}; they have {some_of(offered)}")
    return selected


def _text(value: object) -> str:
    return "null" if value is None else str(value)


def _is_value(stored: object, typed: str) -> bool:
    if isinstance(stored, float):
        try:
            return stored == float(typed)
        except ValueError:
            return False
    return _text(stored).lower() == typed.lower()


def _objection(result: Result, suites: Sequence[Suite], rehearsal: bool) -> str | None:
    """Why the leaderboard would not take this run; None if it would."""
    run = result.run
    member = find_member(result.data.label)
    homes = (suite for suite in suites if member and member.preset in [one.preset for one in sets_of(suite)])
    suite = next(homes, None)
    if member is None or suite is None:
        return "not one of the leaderboard's sets"
    score = ManifestScore.stored(result)
    objections = {
        "a served model, which the maintainers run themselves with your key": run.config["model"].get("url"),
        "a measure of latency, where the leaderboard takes the RTFx of scenario=offline": not run.offline,
        "not plain transcription": result.setting[TASK] != Task.asr or result.setting["task.keywords"],
        "the miniature, which only --rehearse takes": result.miniature and not rehearsal,
        "a sample of the set, which only --rehearse takes": run.subset and not rehearsal,
        "a copy with other rows than the published set, which only --rehearse takes": not (score.whole or rehearsal),
        "some rows failed": run.failed_rows,
        f"not scored under {suite.scoring}: run it with scoring={suite.scoring}, which reuses its transcripts": (
            run.signature.scoring != suite.scoring
        ),
        "scored with a unit, a normalizer or replacements of your own": not score.standard,
        "scored in another language than the set's": score.scorer.language != member.language,
    }
    return next((reason for reason, applies in objections.items() if applies), None)


def _widest_setting(results: list[Result]) -> list[Result]:
    models = sorted({result.model for result in results})
    if len(models) > 1:
        raise UserError(f"a submission is of one model, and there are runs of {some_of(models)}: give --model")
    by_width = grouped(grouped(results, _shared).values(), lambda runs: len({_member(run).preset for run in runs}))
    widest, *rivals = by_width[max(by_width)]
    if rivals:
        ours = _shared(widest[0])
        theirs = _shared(rivals[0][0])
        key = ours.differences(theirs)[0]
        raise UserError(
            f"a submission has one setting for all sets, and {1 + len(rivals)} cover equally many: "
            f"choose, as with --only {key}={_text(ours[key])} or --only {key}={_text(theirs[key])}"
        )
    return widest


def _shared(result: Result) -> Setting:
    return result.setting.without(*_MAY_DIFFER)


def _member(result: Result) -> Member:
    member = find_member(result.data.label)
    assert member, "a run that qualifies is of one of the leaderboard's sets"
    return member


def _board(suite: Suite, results: Mapping[str, Result]) -> SuiteScore:
    presets = [member.preset for member in sets_of(suite) if member.preset in results]
    return SuiteScore(suite, {preset: ManifestScore.stored(results[preset]) for preset in presets}, repeated=[])


def _by_reason(reasons: Mapping[Result, str | None]) -> dict[str, list[Result]]:
    return grouped([result for result in reasons if reasons[result]], lambda result: reasons[result] or "")
