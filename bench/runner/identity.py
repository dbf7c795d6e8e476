"""Names. A decode is named by what can change its transcripts or times, and a run by its scoring too."""

import functools
import platform
import re
import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch

from bench import __version__
from bench.config.choices import EngineName, Scenario
from bench.config.overrides import NOT_SETTINGS, changed, literal, plain, scrubbed
from bench.config.rules import rule_label
from bench.config.run import RunConfig
from bench.config.shell import shell_line
from bench.data.entries import Utterance
from bench.digest import digest
from bench.records import Signature
from bench.runner.code import DECODE_LIBRARIES, decode_path, library_version, scoring_digest
from bench.runner.jobs import Job
from bench.runner.models import Model
from bench.runner.rows import Rows
from bench.runtime.processor import processor_name
from bench.systems.served.endpoint import base_address, transcriptions_url
from bench.text import counted

OTHER_LIBRARIES = (
    *("datasets", "jiwer", "kaldialign", "num2words", "whisper-normalizer"),
    *("babel", "opencc", "regex", "voi-oiwer", "wetext"),
)
MODEL_LIBRARIES = ("torch", "triton", "transformers", "tokenizers", "peft")  # no part of a served model
# These choose rows or judge transcripts. The rows' audio and the hardware are known by what they are.
NOT_DECODE_SETTINGS = (
    *NOT_SETTINGS,
    *("dataset", "max_eval_samples", "sample", "seed", "streaming", "device"),
    *("scoring", "unit", "normalizer", "replacements", "allow_implausible"),
)


def decode_name(job: Job, rows: Rows) -> str:
    """Equal for jobs that would make the same transcript of the same audio, in the same time."""
    config = job.config
    sample = [config.max_eval_samples, config.sample, config.seed] if rows.selection.subset else None
    neighbours = rows.keys if neighbours_matter(config) else None
    libraries = _libraries_of(job.model, DECODE_LIBRARIES)
    return digest([_system(job.model), sample, neighbours, _hardware_of(job.model), libraries], length=16)


def neighbours_matter(config: RunConfig) -> bool:
    """Whether other rows change a row's text, as in the leaderboard's padded batches, or its latency, as in a queue."""
    padded = config.engine == EngineName.transformers and config.batch_limit != 1
    return padded or config.scenario.name == Scenario.server


def _system(model: Model) -> dict[str, Any]:
    """A model by its content, wherever it lies and whatever it is called, with its code and its settings."""
    path = decode_path(model.family)
    settings = {key: value for key, value in plain(model.config).items() if key not in NOT_DECODE_SETTINGS}
    served_name = model.config.model.id if model.config.model.url else None
    settings["model"] |= {"id": served_name, "revision": model.source.revision, "key_env": None}
    if model.source.base:
        settings["model"]["base"] = model.source.base.revision
    settings["decoding"] |= {"drafter": model.drafter and _system(model.drafter), "drafter_revision": None}
    if "dataset" in path.words:
        settings["language"] = model.config.dataset.language
    if "seed" in path.words:
        settings["seed"] = model.config.seed
    return settings | {"family": model.family.__qualname__, "code": path.digest}


def signature_of(job: Job, utterances: Sequence[Utterance]) -> Signature:
    """All that, beside its settings, can change the result of a job on these rows."""
    model = job.model
    drafter = model.drafter
    decoding = job.config.decoding
    return Signature(
        model=model.source.name,
        model_revision=model.source.revision,
        dataset=job.corpus.label,
        rows_digest=digest([(utterance.id, utterance.text) for utterance in utterances]),
        data_revision=job.corpus.revision,
        scoring=job.config.scoring,
        language=job.config.dataset.language,
        hardware=_hardware_of(model),
        dtype=None if "dtype" in model.ignored_keys else job.config.dtype,
        code=f"{__version__}+{digest([decode_path(model.family).digest, scoring_digest()])}",
        libraries=_libraries_of(model, (*DECODE_LIBRARIES, *OTHER_LIBRARIES)),
        drafter=drafter.source.name if drafter else None,
        drafter_revision=drafter.source.revision if drafter else None,
        drafter_code=decode_path(drafter.family).digest if drafter else None,
        runs_on=model.family.runs_on(model.source) if job.config.engine == EngineName.packed else None,
        unit=job.scorer.unit.value,
        rules=job.scorer.rules.signature if job.scorer.rules else None,
        gate=decoding.gate and rule_label(vars(decoding), "gate"),
        verifier=decoding.verifier and rule_label(vars(decoding), "verifier"),
    )


def run_name(job: Job, rows: Rows, signature: Signature) -> str:
    """LABEL-HASH, where the hash covers the decode, the rows with their references, and the scoring."""
    config = job.config
    data = signature.dataset
    if config.dataset.name:
        data = "-".join(filter(None, (config.dataset.name, config.dataset.split)))
    scoring = [config.seed, config.allow_implausible]
    parent = job.model.path and job.model.path.parent.name  # a copy under the same name gets a row of its own
    name = digest([decode_name(job, rows), rows.digest, asdict(signature), scoring, parent])
    return f"{slug(signature.model, data, config.decoding.method)}-{name}"


def slug(model: str, *more: str) -> str:
    """A label that is safe as a folder's name."""
    parts = [model.rpartition("/")[2], *more]
    return "_".join(re.sub(r"[^A-Za-z0-9.]+", "-", part).strip("-.")[:40] for part in parts)


def stored_config(config: RunConfig) -> dict[str, Any]:
    """The settings that make a result, without any credential."""
    stored = scrubbed(plain(config))
    del stored["allow_implausible"]  # it decides whether there is a result, never what it is
    return stored


def pinned_settings(job: Job) -> dict[str, Any]:
    """The dotted keys that ask for this job again, with the revisions that Hub ids stood for."""
    settings = scrubbed(plain(job.config)) | dict.fromkeys(job.model.ignored_keys)
    if job.model.source.on_hub:
        settings["model"]["revision"] = job.model.source.revision
    if job.model.drafter and job.model.drafter.source.on_hub:
        settings["decoding"]["drafter_revision"] = job.model.drafter.source.revision
    settings["dataset"]["revision"] = job.corpus.commit
    pinned = changed(settings)
    if job.config.language_named:
        pinned["dataset.language"] = job.config.dataset.language
    return pinned


def command_line(settings: dict[str, Any]) -> str:
    """The shell command for these dotted keys of a resolved config."""
    overrides = [f"{key}={literal(value)}" for key, value in settings.items() if key != "decoding.method"]
    return shell_line(["draftbench", f"decoding={settings['decoding.method']}", *overrides])


def hardware(device: str) -> str:
    """The device's name; for a CPU, with the number of threads."""
    if device != "cpu":
        return torch.cuda.get_device_name(device)
    return f"{processor_name()}, {counted(torch.get_num_threads(), 'thread')}"


def _hardware_of(model: Model) -> str:
    """Where the model runs, as far as that is known."""
    if url := model.config.model.url:
        return f"the server at {base_address(transcriptions_url(url))}"
    if "device" in model.ignored_keys:
        return f"a device of its own choice, called from {processor_name()}"
    return hardware(model.config.device)


def _libraries_of(model: Model, names: tuple[str, ...]) -> dict[str, str]:
    left_out = MODEL_LIBRARIES if model.config.model.url else ()
    return _libraries(tuple(name for name in names if name not in left_out))


def git_commit() -> str | None:
    """The commit of the checkout that the command runs in, if any."""
    try:
        asked = subprocess.run(["git", "rev-parse", "--short=12", "--verify", "HEAD"], capture_output=True, text=True)
    except OSError:
        return None
    return asked.stdout.strip() or None


@functools.cache
def _libraries(names: tuple[str, ...]) -> dict[str, str]:
    installed = {name: version for name in names if (version := library_version(name))}
    return {"python": platform.python_version()} | installed
