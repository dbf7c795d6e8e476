"""Finding a checkpoint, in a folder or on the Hub, without fetching its weights."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.utils import tqdm
from transformers import AutoConfig

from bench.config.run import ModelConfig
from bench.engine.checkpoint import BPE_HEAD_FILE
from bench.errors import UserError
from bench.paths import BUNDLED, CONFIGS, locate
from bench.records import is_miniature

SMALL_FILES = ["*.json", "*.jinja", "*.txt", "*.model"]
LARGE_FILES = ["*.safetensors", "*.bin"]
EXTRA_WEIGHTS = ("adapter_model.safetensors", BPE_HEAD_FILE)
DIGEST_BLOCK = 2**24
MINIATURE_NOTE = (
    "granite-mini is a miniature that knows only synthetic voices: its figures say nothing of real Granite."
)


@dataclass
class Source:
    name: str  # the Hub id, or the folder's name
    revision: str  # the Hub commit, or a digest of the folder
    folder: Path  # holds at least the small files
    files: list[str]
    on_hub: bool
    trust_remote_code: bool

    @cached_property
    def config(self) -> Any:
        """As transformers reads it. A family of the user's own need not have one."""
        if "config.json" not in self.files:
            raise UserError(f"the model {self.name} has no config.json, so it is not a transformers checkpoint")
        try:
            return AutoConfig.from_pretrained(self.folder, trust_remote_code=self.trust_remote_code)
        except Exception as error:  # config classes validate with error types of their own
            hint = "set model.trust_remote_code=true to run its own code" if "trust_remote_code" in str(error) else ""
            raise UserError(f"the model {self.name}: {hint or str(error).strip().splitlines()[0]}") from error

    @property
    def notes(self) -> list[str]:
        """What a reader of this model's numbers must know."""
        return [MINIATURE_NOTE] if is_miniature(self.name) else []

    def fetch(self, *files: str) -> Path:
        """The folder, with these files in it, or else transformers' weights. All are of one revision."""
        wanted = (files or self._weight_files()) if self.on_hub else ()
        if absent := [file for file in wanted if not (self.folder / file).exists()]:
            _snapshot(self.name, self.revision, absent)
        return self.folder

    def _weight_files(self) -> list[str]:
        """One copy of the weights: many repositories hold several, in other formats or precisions."""
        extras = [file for file in EXTRA_WEIGHTS if file in self.files]
        for whole in ("model.safetensors", "pytorch_model.bin"):
            if whole in self.files:
                return [whole, *extras]
            if (index := self.folder / f"{whole}.index.json").exists():
                return [*sorted(set(json.loads(index.read_bytes())["weight_map"].values())), *extras]
        raise UserError(f"{self.name} has no weights on the Hub, or none in the cache while the Hub is out of reach")


class _NoBar(tqdm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": True})


def find_model(model: ModelConfig) -> Source:
    folder = Path(locate(model.id))
    on_hub = not folder.is_dir()
    if not on_hub:
        # A family of the user's own may keep its weights in any file.
        patterns = ["**/*"] if model.family else [*SMALL_FILES, *LARGE_FILES, "*.py"]
        found = {path.relative_to(folder) for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
        files = sorted(str(path) for path in found if not any(part.startswith(".") for part in path.parts))
        name, revision = folder.resolve().name, _digest(folder, files)
    elif model.id.startswith((".", "/", "~", BUNDLED)) or model.id.count("/") > 1 or folder.exists():
        raise UserError(f"model.id={model.id} is not a folder")
    elif (CONFIGS / "model" / f"{model.id}.yaml").is_file():
        raise UserError(f"{model.id} is a preset, for model={model.id}; an id is a folder, or as on the Hub: org/name")
    else:
        folder = _snapshot(
            model.id, model.revision, SMALL_FILES + ["*.py"] * model.trust_remote_code, tqdm_class=_NoBar
        )
        name, revision, files = model.id, folder.name, _hub_files(model.id, folder)
    return Source(name, revision, folder, files, on_hub, model.trust_remote_code)


def _snapshot(repository: str, revision: str | None, patterns: list[str], **options: Any) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=patterns, **options)
        )
    except Exception as error:  # the HTTP client's errors share no base with the Hub's
        raise UserError(
            f"cannot get model {repository}{f' at {revision}' if revision else ''}: it is no folder here, and the Hub "
            f"refused or was not reached ({type(error).__name__}). Check the id, the network and `hf auth login`"
        ) from error


def _hub_files(repository: str, snapshot: Path) -> list[str]:
    """The cache may hold only some: transformers itself never fetches a draft head."""
    try:
        return huggingface_hub.list_repo_files(repository, revision=snapshot.name)
    except Exception:  # offline, where the cache is all there is
        return sorted(path.name for path in snapshot.iterdir())


def _digest(folder: Path, files: list[str]) -> str:
    """Of the files' contents, so that a copy of a checkpoint has the same revision."""
    blocks = [(name, at) for name in files for at in range(0, (folder / name).stat().st_size, DIGEST_BLOCK)]

    def digest(block: tuple[str, int]) -> bytes:
        with (folder / block[0]).open("rb") as file:
            file.seek(block[1])
            return block[0].encode() + hashlib.sha256(file.read(DIGEST_BLOCK)).digest()

    with ThreadPoolExecutor() as pool:
        return hashlib.sha256(b"".join(pool.map(digest, blocks))).hexdigest()[:40]
