"""What a run is named by: all that can change its result."""

import functools
import hashlib
import inspect
import platform
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

import normalizer
from bench import __version__
from bench.config.overrides import NOT_SETTINGS, changed, literal, plain
from bench.config.run import RunConfig
from bench.data.entries import Utterance
from bench.data.repository import SECRETS
from bench.digest import digest
from bench.paths import PACKAGE
from bench.records import Signature
from bench.runner.jobs import Job

LIBRARIES = ("torch", "triton", "transformers", "tokenizers", "datasets", "soundfile", "soxr", "jiwer", "kaldialign")
PRESENTATION = ("cli", "report")  # code that cannot change a stored number


def signature_of(job: Job, utterances: Sequence[Utterance]) -> Signature:
    return Signature(
        model=job.model.source.name,
        model_revision=job.model.source.revision,
        dataset=job.corpus.label,
        rows_digest=digest([(utterance.id, utterance.text) for utterance in utterances]),
        data_revision=job.corpus.revision,
        scoring=job.config.scoring,
        language=job.config.dataset.language,
        hardware=hardware(job.config.device),
        dtype=job.config.dtype,
        code=f"{__version__}+{_code_digest(Path(inspect.getfile(job.model.family)))}",
        libraries=_libraries(),
    )


def run_name(config: RunConfig, signature: Signature) -> str:
    settings = {
        key: value for key, value in asdict(config).items() if key not in (*NOT_SETTINGS, "streaming", "device")
    }
    # The signature knows the model and the data by their contents, wherever they lie.
    settings["model"] |= {"id": None, "revision": None}
    settings["dataset"] |= {"path": None, "revision": None}
    data = (
        "-".join(filter(None, (config.dataset.name, config.dataset.split)))
        if config.dataset.name
        else signature.dataset
    )
    return f"{slug(signature.model, data, config.decoding.method)}-{digest([settings, asdict(signature)])}"


def slug(model: str, *more: str) -> str:
    """A label that is safe as a folder's name."""
    parts = model.rpartition("/")[2], *more
    return "_".join(re.sub(r"[^A-Za-z0-9.]+", "-", part).strip("-.")[:40] for part in parts)


def stored_config(config: RunConfig) -> dict[str, Any]:
    stored = plain(config)
    for key in ("path", "references"):  # a URL can hold credentials
        stored["dataset"][key] = stored["dataset"][key] and SECRETS.sub("***", stored["dataset"][key])
    return stored


def pinned_config(job: Job) -> dict[str, Any]:
    """With the revisions that Hub ids stood for."""
    settings = stored_config(job.config)
    if job.model.source.on_hub:
        settings["model"]["revision"] = job.model.source.revision
    settings["dataset"]["revision"] = job.corpus.commit
    return settings


def command_for(job: Job) -> str:
    """The command that repeats this job alone."""
    settings = changed(pinned_config(job))
    method = settings.pop("decoding.method")
    return shlex.join(
        ["draftbench", f"decoding={method}", *(f"{key}={literal(value)}" for key, value in settings.items())]
    )


def hardware(device: str) -> str:
    if device != "cpu":
        return torch.cuda.get_device_name(device)
    cpuinfo, threads = Path("/proc/cpuinfo"), torch.get_num_threads()
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{named[1] if named else platform.machine()}, {threads} thread" + "s" * (threads > 1)


def git_commit() -> str | None:
    try:
        asked = subprocess.run(["git", "rev-parse", "--short=12", "--verify", "HEAD"], capture_output=True, text=True)
    except OSError:
        return None
    return asked.stdout.strip() or None


@functools.cache
def _code_digest(family_file: Path) -> str:
    files = [path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in PRESENTATION]
    files += Path(normalizer.__file__).parent.glob("*.*")
    return digest(sorted({hashlib.sha256(path.read_bytes()).hexdigest() for path in [*files, family_file]}))


@functools.cache
def _libraries() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES}
    return {"python": platform.python_version()} | {name: one.version for name, one in found.items() if one}
