"""Finding a checkpoint, in a folder or on the Hub, without fetching its weights."""

import hashlib
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from huggingface_hub.repocard import metadata_load
from huggingface_hub.utils import tqdm
from transformers import AutoConfig, AutoTokenizer

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.paths import BUNDLED, CONFIGS, locate
from bench.records import is_miniature
from bench.runtime.weights import load_weights, loading, merge_adapter

SMALL_FILES = ["*.json", "*.jinja", "*.txt", "*.model"]
LARGE_FILES = ["*.safetensors", "*.bin"]
CARD = "README.md"
NEMO = ".nemo"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "tokenizer.model", "spm_char.model", "vocab.txt", "tekken.json")
TOKENIZER_SETTINGS = ("tokenizer_config.json", "merges.txt", "added_tokens.json", "special_tokens_map.json")
EXTRACTOR_CONFIG = "preprocessor_config.json"
PROCESSOR_CONFIG = "processor_config.json"
EXTRACTOR_FILES = (EXTRACTOR_CONFIG, PROCESSOR_CONFIG)
NESTED_EXTRACTORS = ("feature_extractor", "audio_processor")  # keys of PROCESSOR_CONFIG, which outrank EXTRACTOR_CONFIG
TEMPLATE_FILES = ("chat_template.jinja", "chat_template.json")
WHOLE_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
# What a Trainer leaves in its run's folder, above the checkpoints.
PROCESSOR_FILES = (*TOKENIZER_FILES, *TOKENIZER_SETTINGS, *EXTRACTOR_FILES, *TEMPLATE_FILES)
DIGEST_BLOCK = 2**24
MINIATURE_NOTE = (
    "granite-mini is a miniature that knows only synthetic voices: its figures say nothing of real Granite."
)


@dataclass
class Source:
    """A checkpoint's files."""

    name: str  # the Hub id, or the folder's name
    revision: str  # the Hub commit, or a digest of the folder
    folder: Path  # holds at least the small files
    files: list[str]
    on_hub: bool
    trust_remote_code: bool
    base: "Source | None" = None  # the model that a PEFT adapter's folder changes

    @cached_property
    def config(self) -> Any:
        """As transformers reads it. A family of the user's own need not have one."""
        if self.base:
            return self.base.config
        if "config.json" not in self.files:
            if nemo := [file for file in self.files if file.endswith(NEMO)]:
                raise _only_nemo(self.name, nemo[0])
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

    @property
    def card_languages(self) -> list[str] | None:
        """The languages that its model card lists, if it has any."""
        if self.on_hub and CARD in self.files:
            self.fetch(CARD)
        if not (self.folder / CARD).exists():
            return None
        with loading(f"the card of {self.name}"):
            listed = (metadata_load(self.folder / CARD) or {}).get("language")
        listed = listed if isinstance(listed, list) or listed is None else [listed]
        return ["no" if code is False else str(code) for code in listed] if listed else None  # YAML's Norwegian

    def folder_with(self, *names: str) -> Path | None:
        """Where one of these small files is: in the checkpoint, in its training run's folder, or in its base model."""
        for folder in (self.folder, *self._run_folder):
            if any((folder / name).exists() for name in names):
                return folder
        return self.base.folder_with(*names) if self.base else None

    def read_json(self, name: str) -> dict[str, Any]:
        """A small file's contents; nothing if there is no such file."""
        folder = self.folder_with(name)
        with loading(f"{name} of {self.name}"):
            return dict(json.loads((folder / name).read_bytes())) if folder else {}

    @cached_property
    def tokenizer(self) -> Any:
        """Its own. For a folder without one, transformers would make up an empty one."""
        folder = self._required("tokenizer", TOKENIZER_FILES)
        with loading(f"the tokenizer of {self.name}"):
            return AutoTokenizer.from_pretrained(folder, config=self.config, trust_remote_code=self.trust_remote_code)

    @cached_property
    def processor(self) -> Any:
        """Its own `AutoProcessor`, wherever the parts were saved."""
        from transformers import AutoProcessor  # it takes two seconds, which a job that loads no model is spared

        folder = self.processor_folder
        with loading(f"the processor of {self.name}"):
            return AutoProcessor.from_pretrained(folder, trust_remote_code=self.trust_remote_code)

    @cached_property
    def processor_folder(self) -> Path:
        """One folder with the nearest tokenizer, feature extractor and chat template.

        Training can leave them in different places. Then this is a temporary folder of links.
        """
        self.require_processor()
        home = self._required("tokenizer", TOKENIZER_FILES)
        places = {name: self.folder_with(name) for name in ("config.json", *EXTRACTOR_FILES)}
        places |= dict.fromkeys(TEMPLATE_FILES, self.folder_with(*TEMPLATE_FILES))
        if set(places.values()) <= {home, None}:
            return home
        files = {path.name: path for path in home.iterdir() if path.name not in places}
        files |= {name: place / name for name, place in places.items() if place and (place / name).exists()}
        gathered = Path(tempfile.mkdtemp(prefix="draftbench-"))
        weakref.finalize(self, shutil.rmtree, gathered, ignore_errors=True)
        if places[PROCESSOR_CONFIG] not in (None, self.extractor_folder):
            del files[PROCESSOR_CONFIG]
            kept = {
                key: value for key, value in self.read_json(PROCESSOR_CONFIG).items() if key not in NESTED_EXTRACTORS
            }
            (gathered / PROCESSOR_CONFIG).write_text(json.dumps(kept))
        for name, path in files.items():
            (gathered / name).symlink_to(path.absolute())
        return gathered

    @property
    def extractor_folder(self) -> Path:
        """Where the feature extractor's settings are."""
        return self._required("feature extractor", EXTRACTOR_FILES)

    def require_processor(self, extractor: bool = True) -> None:
        """Refuse a checkpoint that lacks its tokenizer, or its feature extractor if it needs one."""
        self._required("tokenizer", TOKENIZER_FILES)
        if extractor:
            self._required("feature extractor", EXTRACTOR_FILES)

    def _required(self, part: str, names: tuple[str, ...]) -> Path:
        folder = self.folder_with(*names)
        if folder is None and "auto_map" not in self.read_json("tokenizer_config.json"):
            raise UserError(
                f"the model {self.name} has no {part} ({names[0]} or {names[1]}): "
                "save its processor into that folder, with processor.save_pretrained"
            )
        return folder or self.folder

    @property
    def _run_folder(self) -> list[Path]:
        is_training_checkpoint = (
            self.folder.resolve().name.startswith("checkpoint") or "trainer_state.json" in self.files
        )
        return [self.folder.resolve().parent] if is_training_checkpoint and not self.on_hub else []

    def fetch(self, *files: str) -> Path:
        """The folder, with these files in it, or else transformers' weights. All are of one revision."""
        wanted = (files or self._weight_files()) if self.on_hub else ()
        if absent := [file for file in wanted if not (self.folder / file).exists()]:
            _snapshot(self.name, self.revision, absent)
        return self.folder

    def load(self, auto_class: Any, dtype: torch.dtype, **options: Any) -> Any:
        """The transformers model on the CPU, with its adapter merged in if this is an adapter's folder."""
        if self.base:
            return merge_adapter(self.base.load(auto_class, dtype, **options), self.fetch())
        return load_weights(auto_class, self.fetch(), dtype, trust_remote_code=self.trust_remote_code, **options)

    def _weight_files(self) -> list[str]:
        """One copy of the weights: many repositories hold several, in other formats or precisions."""
        adapter = [file for file in ADAPTER_WEIGHTS if file in self.files][:1]
        for whole in WHOLE_WEIGHTS:
            if whole in self.files:
                return [whole, *adapter]
            if (index := self.folder / f"{whole}.index.json").exists():
                return [*sorted(set(json.loads(index.read_bytes())["weight_map"].values())), *adapter]
        if self.base and adapter:
            return adapter
        raise UserError(f"{self.name} has no weights on the Hub, or none in the cache while the Hub is out of reach")


class _NoBar(tqdm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": True})


def find_model(model: ModelConfig, key: str = "model.id") -> Source:
    """The checkpoint that these settings name. `key` is the setting that messages blame."""
    if model.url:  # a server shows none of its files
        return Source(model.id, model.revision or "", Path(os.devnull), [], on_hub=False, trust_remote_code=False)
    folder = Path(locate(model.id))
    if folder.is_dir():
        source = _in_folder(folder, model)
    elif folder.suffix == NEMO and folder.is_file():
        raise _only_nemo(folder.stem, folder.name)
    elif model.id.startswith((".", "/", "~", BUNDLED)) or model.id.count("/") > 1 or folder.exists():
        raise UserError(f"{key}={model.id} is not a folder")
    elif (CONFIGS / "model" / f"{model.id}.yaml").is_file():
        raise UserError(f"{model.id} is a preset, for model={model.id}; an id is a folder, or as on the Hub: org/name")
    else:
        source = _on_hub(model)
    return _with_base(source, model) if _is_adapter(source) and not model.family else source


def _only_nemo(name: str, file: str) -> UserError:
    return UserError(
        f"{name} has only NeMo's weights ({file}), which transformers cannot load: "
        "convert them with the family's script in transformers' repository, and give that folder as model.id"
    )


def _is_adapter(source: Source) -> bool:
    """Some training scripts save the base model's config beside an adapter, without its weights."""
    if ADAPTER_CONFIG not in source.files:
        return False
    if "config.json" not in source.files:
        return True
    return not source.on_hub and not any(file.startswith(WHOLE_WEIGHTS) for file in source.files)


def _in_folder(folder: Path, model: ModelConfig) -> Source:
    # A family of the user's own may keep its weights in any file.
    patterns = ["**/*"] if model.family else [*SMALL_FILES, *LARGE_FILES, "*.py"]
    found = {path.relative_to(folder) for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
    files = sorted(str(path) for path in found if not any(part.startswith(".") for part in path.parts))
    if "config.json" not in files and not model.family and (nemo := min(folder.glob(f"*{NEMO}"), default=None)):
        raise _only_nemo(folder.resolve().name, nemo.name)
    source = Source(folder.resolve().name, "", folder, files, on_hub=False, trust_remote_code=model.trust_remote_code)
    named = [(name, folder / name) for name in files]
    for name in (*PROCESSOR_FILES, "generation_config.json"):
        if name not in files and (above := source.folder_with(name)):
            named.append((name, above / name))
    return replace(source, revision=_digest(named))


def _on_hub(model: ModelConfig) -> Source:
    patterns = [*SMALL_FILES, "*.py"] if model.trust_remote_code else SMALL_FILES
    folder = _snapshot(model.id, model.revision, patterns, tqdm_class=_NoBar)
    files = _hub_files(model.id, folder)
    return Source(model.id, folder.name, folder, files, on_hub=True, trust_remote_code=model.trust_remote_code)


def _with_base(adapter: Source, model: ModelConfig) -> Source:
    settings = adapter.read_json(ADAPTER_CONFIG)
    base_id = settings.get("base_model_name_or_path")
    if not base_id or Path(base_id).resolve() == adapter.folder.resolve():
        raise UserError(f"the adapter {adapter.name} names no base_model_name_or_path in its {ADAPTER_CONFIG}")
    base = find_model(replace(model, id=base_id, revision=settings.get("revision")), f"{ADAPTER_CONFIG}'s base model")
    if adapter.on_hub:  # its revision must stay a commit, which commands pin
        return replace(adapter, base=base)
    revision = hashlib.sha256(f"{adapter.revision} {base.revision}".encode()).hexdigest()[:40]
    return replace(adapter, base=base, revision=revision)


def _snapshot(repository: str, revision: str | None, patterns: list[str], **options: Any) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=patterns, **options)
        )
    except Exception as error:  # the HTTP client's errors share no base with the Hub's
        model = f"{repository} at {revision}" if revision else repository
        if "os error" in str(error) or (isinstance(error, OSError) and error.errno):  # hf_xet's errors have no errno
            cache = huggingface_hub.constants.HF_HUB_CACHE
            raise UserError(f"cannot store model {model} in {cache} (HF_HUB_CACHE): {error}") from error
        raise UserError(
            f"cannot get model {model}: it is no folder here, and the Hub refused or was not reached "
            f"({type(error).__name__}). Check the id, the network and `hf auth login`"
        ) from error


def _hub_files(repository: str, snapshot: Path) -> list[str]:
    """The cache may hold only some: transformers itself never fetches a draft head."""
    try:
        return huggingface_hub.list_repo_files(repository, revision=snapshot.name)
    except Exception:  # offline, where the cache is all there is
        return sorted(path.name for path in snapshot.iterdir())


def _digest(files: Iterable[tuple[str, Path]]) -> str:
    """Of the files' names and contents, so that a copy of a checkpoint has the same revision."""
    blocks = [(name, path, at) for name, path in files for at in range(0, path.stat().st_size, DIGEST_BLOCK)]

    def digest(block: tuple[str, Path, int]) -> bytes:
        name, path, at = block
        with path.open("rb") as file:
            file.seek(at)
            return name.encode() + hashlib.sha256(file.read(DIGEST_BLOCK)).digest()

    with ThreadPoolExecutor() as pool:
        return hashlib.sha256(b"".join(pool.map(digest, blocks))).hexdigest()[:40]
