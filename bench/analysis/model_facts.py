"""What the leaderboard asks to know of a model, as far as its run, its card and its weights' headers tell."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import huggingface_hub
from safetensors import safe_open

from bench.paths import BUNDLED
from bench.records import Run

_CARD = "README.md"
_WEIGHTS = "model.safetensors"
_NO_LANGUAGE = ("multilingual", "code")  # tags that a card's list may hold


@dataclass(frozen=True)
class ModelFacts:
    """None for what is not known."""

    hub_id: str | None = None
    license: str | None = None
    size_b: float | None = None  # billions of parameters
    languages: int | None = None
    encoder: str | None = None
    decoder: str | None = None
    training_data: str | None = None  # a link


def is_from_hub(run: Run) -> bool:
    """Whether the run's model was named by a Hub id, so that its revision is a commit there."""
    model = run.config["model"]["id"]
    return not run.model_path and model == run.signature.model and "/" in model and not model.startswith(BUNDLED)


def model_facts(run: Run, given: ModelFacts) -> ModelFacts:
    """`given`, with its gaps filled from the run and the checkpoint. Of a Hub model only small files are read."""
    facts = replace(given, hub_id=given.hub_id or (run.signature.model if is_from_hub(run) else None))
    if facts.license is None or facts.languages is None:
        card = _card(run)
        facts = replace(facts, license=facts.license or _license(card), languages=facts.languages or _languages(card))
    if facts.size_b is None and not run.signature.drafter:  # the total would have to include the drafter's
        parameters = run.parameters or _stored_parameters(run)
        facts = replace(facts, size_b=float(f"{parameters / 1e9:.3g}") if parameters else None)
    return facts


def _card(run: Run) -> dict[str, Any]:
    # Whatever keeps the card from being read, its facts are then listed as missing.
    with suppress(Exception):
        if run.model_path:
            return _front_matter(Path(run.model_path) / _CARD)
        if is_from_hub(run):
            path = huggingface_hub.hf_hub_download(run.signature.model, _CARD, revision=run.signature.model_revision)
            return _front_matter(Path(path))
    return {}


def _front_matter(card: Path) -> dict[str, Any]:
    return huggingface_hub.RepoCard(card.read_text("utf-8-sig")).data.to_dict()


def _license(card: dict[str, Any]) -> str | None:
    named = card.get("license_name") if card.get("license") == "other" else card.get("license")
    return ", ".join(map(str, _listed(named))) or None


def _languages(card: dict[str, Any]) -> int | None:
    return len({str(code) for code in _listed(card.get("language")) if code not in _NO_LANGUAGE}) or None


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _stored_parameters(run: Run) -> int | None:
    """For a run that recorded no count. An adapter's folder has no such files, and gets none."""
    with suppress(Exception):  # as for the card
        if run.model_path:
            return sum(map(_parameters_in, _weight_files(Path(run.model_path))))
        if is_from_hub(run):
            found = huggingface_hub.get_safetensors_metadata(run.signature.model, revision=run.signature.model_revision)
            return sum(found.parameter_count.values())
    return None


def _weight_files(folder: Path) -> set[Path]:
    if (folder / _WEIGHTS).is_file():
        return {folder / _WEIGHTS}
    index = json.loads((folder / f"{_WEIGHTS}.index.json").read_bytes())
    return {folder / name for name in index["weight_map"].values()}


def _parameters_in(file: Path) -> int:
    with safe_open(file, framework="numpy") as tensors:
        return sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118
