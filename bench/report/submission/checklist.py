"""What a submission still lacks, what its author must do by hand, and which runs were left out."""

from collections.abc import Iterator
from pathlib import Path

from bench.analysis.model_facts import ModelFacts
from bench.analysis.reproduction import tallies
from bench.analysis.submission import Submission, names, sets_of
from bench.analysis.suite_scores import SuiteScore
from bench.report.formats import markdown_text
from bench.report.published import tally_text
from bench.report.submission.results import (
    BENCHMARK,
    EVAL_RESULTS,
    FACT_OF_COLUMN,
    KNOWN_TASKS,
    SHORTFORM,
    model_name,
    result_rows,
)
from bench.report.submission.runner import RUNNER, WHEEL
from bench.text import some_of

CHECKLIST = "CHECKLIST.md"
_HARDWARE = "H200"

Checklist = dict[str, list[str]]  # lines by heading


def checklist(submission: Submission, facts: ModelFacts, folder: Path) -> Checklist:
    """The sections that have anything to say. `folder` is where the submission goes."""
    sections = {
        "Results": [_summary(board) for board in submission.boards],
        "Still missing": [*_missing_figures(submission), *_missing_facts(submission, facts, folder)],
        "To do by hand": list(_steps(submission)),
        "Runs left out": [f"{reason}: {names(results)}" for reason, results in submission.left_out.items()],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def checklist_text(submission: Submission, facts: ModelFacts, sections: Checklist) -> str:
    """The sections as Markdown, with the results rows as tables for the pull request."""
    model = model_name(submission, facts)
    parts = [f"# {markdown_text(model)} on the Open ASR Leaderboard"]
    for heading, lines in sections.items():
        parts += [f"## {heading}", "\n".join(f"- {markdown_text(line)}" for line in lines)]
    parts.append("## For the pull request")
    for board in submission.boards:
        for name, row in result_rows(board, model, facts).items():
            cells = ["" if cell is None else markdown_text(str(cell)) for cell in row.values()]
            table = [list(row), ["---"] * len(row), cells]
            parts += [f"`{name}.csv`", "\n".join(f"| {' | '.join(line)} |" for line in table)]
    return "\n\n".join(parts) + "\n"


def _summary(board: SuiteScore) -> str:
    count = len(board.suite.members)
    if board.mean is None:
        return f"{board.suite.title}: {count - len(board.missing)} of {count} public sets, so no mean"
    return f"{board.suite.title}: {board.mean:.2f}, the mean of its {count} public sets"


def _missing_figures(submission: Submission) -> Iterator[str]:
    if submission.rehearsal:
        yield "Real runs: this is a rehearsal, and must not be submitted"
    for board in submission.boards:
        if board.missing:
            yield f"Runs at this setting with -m dataset={','.join(board.missing)}"
        for member in sets_of(board.suite):
            counts = tallies(member, board.scores[member.preset]) if member.preset in board.scores else ()
            for noun, tally in zip(("rows", "words"), counts, strict=False):
                if tally.differs and not submission.rehearsal:
                    yield f"The leaderboard's own copy of {member.title}: the count of {noun} is {tally_text(tally)}"
    hardware = submission.first.run.signature.hardware
    if _HARDWARE not in hardware:
        yield f"An RTFx from one {_HARDWARE}, as the runner's jobs give it: this one is from {hardware}"
    runs = {preset: result.run for preset, result in submission.results.items()}
    if doubtful := [preset for preset, run in runs.items() if run.contended or run.time_estimated]:
        yield f"A clean measurement (rerun=true) of {some_of(doubtful)}: the time is estimated, or was disturbed"


def _missing_facts(submission: Submission, facts: ModelFacts, folder: Path) -> Iterator[str]:
    run = submission.first.run
    if facts.hub_id is None:
        yield "The model's id on the Hub, which names the files and which the runner loads (--hub-id)"
    for column, fact in FACT_OF_COLUMN.items():
        if getattr(facts, fact) is None:
            remark = ", with the drafter's parameters" if fact == "size_b" and run.signature.drafter else ""
            yield f"{column}{remark} (--{fact.replace('_', '-')})"
    if not (folder / RUNNER / WHEEL).is_file():
        yield f"{RUNNER}/{WHEEL}: build it with pip wheel --no-deps -w {folder / RUNNER} DRAFTBENCH_CHECKOUT"
    if family := run.config["model"].get("family"):
        yield f"The code of {family}, which the Dockerfile must install"
    if run.signature.drafter and "/" not in run.signature.drafter:
        yield f"The drafter's id on the Hub, in {RUNNER}/settings.yaml"


def _steps(submission: Submission) -> Iterator[str]:
    for board in submission.boards:
        if board.suite.name == SHORTFORM:
            yield f"Add {EVAL_RESULTS} to the model's repository"
            if unknown := [f"{preset}_wer" for preset in board.scores if preset not in KNOWN_TASKS]:
                yield f"Check these task ids against {BENCHMARK}, as they only follow its pattern: {', '.join(unknown)}"
    yield "Check that the model's card shows its licence"
    yield f"Add to {RUNNER}/Dockerfile any extra that the model's family needs, such as [voxtral]"
    yield f"Make a Docker Space of {RUNNER}/ and a results bucket, and run submit_jobs.sh"
    yield (
        "Open a pull request on huggingface/open_asr_leaderboard with submit_jobs.sh and the results. "
        "Say that the runner calls draftbench where the template has run_eval.py and normalizer/data_utils.py"
    )
