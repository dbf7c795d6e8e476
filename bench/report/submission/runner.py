"""A submission's runner: the files of a Docker Space, and the script that starts its jobs."""

import re
import shlex
from collections.abc import Iterator

import jinja2
import yaml

from bench import __version__
from bench.analysis.model_facts import ModelFacts, is_from_hub
from bench.analysis.settings import BATCH, default_values
from bench.analysis.submission import Submission, sets_of
from bench.config.overrides import changed, is_option, nested
from bench.records import Run
from bench.report.submission.results import model_name

RUNNER = "runner"
WHEEL = f"draftbench-{__version__}-py3-none-any.whl"
_TEMPLATES = ("Dockerfile", "README.md", "run_job.sh", "submit_jobs.sh")
_PINNED = ("torch", "transformers", "peft")  # they can change a transcript, and draftbench allows several releases
_PER_JOB = ("dataset", "batch_size", "device", "max_eval_samples", "sample", "streaming", "repeats")
_EXTRA_OF_LANGUAGE = {"zh": "chinese", "hi": "hindi"}


def runner_files(submission: Submission, facts: ModelFacts) -> Iterator[tuple[str, str]]:
    """Each file's path and text."""
    run = submission.first.run
    model = model_name(submission, facts)
    members = [
        member
        for board in submission.boards
        for member in sets_of(board.suite)
        if member.preset in board.scores or member.preset in board.missing
    ]
    batches = {preset: result.setting[BATCH] for preset, result in submission.results.items()}
    extras = sorted({_EXTRA_OF_LANGUAGE[one.language] for one in members if one.language in _EXTRA_OF_LANGUAGE})
    libraries = run.signature.libraries
    values = {
        "python": _release(libraries.get("python"), parts=2) or "3.11",
        "wheel": WHEEL,
        "extras": f"[{','.join(extras)}]" if extras else "",
        "pins": [f"{name}=={release}" for name in _PINNED if (release := _release(libraries.get(name), parts=3))],
        "model_folder": model.replace("/", "-"),
        "jobs": [f"{member.preset} {batches.get(member.preset, 'auto')}" for member in members],
    }
    loader = jinja2.PackageLoader(__package__, "templates")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["quoted"] = shlex.quote
    for name in _TEMPLATES:
        yield f"{RUNNER}/{name}", environment.get_template(f"{name}.jinja").render(values)
    yield f"{RUNNER}/settings.yaml", yaml.safe_dump(nested(_settings(run, model)), sort_keys=False, allow_unicode=True)


def _settings(run: Run, model: str) -> dict[str, object]:
    """What all jobs share, with the commits that Hub ids stood for."""
    known = {key: value for key, value in changed(run.config).items() if key in default_values() or is_option(key)}
    settings = {key: value for key, value in known.items() if key.partition(".")[0] not in _PER_JOB}
    settings["model.id"] = model
    settings["scoring"] = run.signature.scoring
    settings.pop("model.revision", None)
    if is_from_hub(run) and model == run.signature.model:
        settings["model.revision"] = run.signature.model_revision
    if "/" in (run.signature.drafter or ""):
        settings["decoding.drafter_revision"] = run.signature.drafter_revision
    return settings


def _release(version: str | None, parts: int) -> str | None:
    """A version's leading numbers, without a build such as `+cpu`."""
    found = re.match(r"[0-9]+(\.[0-9]+)*", str(version))
    return ".".join(found[0].split(".")[:parts]) if found else None
