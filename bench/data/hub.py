"""Data sets in the Hub's layout, there or in a folder. `datasets` says which files make up a split."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from bench.data.columns import choose
from bench.data.repository import Folder, HubRepository, Repository, explained
from bench.data.shards import LoadedTable, ParquetTable
from bench.data.tables import TABLE_SUFFIXES, Table, TextTable, read_records
from bench.errors import UserError

UNREACHABLE = {"ConnectionError", "TransportError", "LocalEntryNotFoundError"}


class _Unreachable(UserError):
    pass


@dataclass(frozen=True)
class Split:
    """The rows that a path, a name and a split select."""

    name: str  # empty if the data set has no names
    split: str
    table: Table
    repository: Repository
    hub_style: bool = False
    timed_file: str | None = None  # the STM or CTM file that the rows came from


@dataclass(frozen=True)
class _Listing:
    name: str
    split: str
    commit: str
    files: list[str]


def open_hub_style(path: str, name: str | None, split: str | None, revision: str | None, streaming: bool) -> Split:
    local = Path(path).is_dir()
    location = str(Path(path).resolve()) if local else path
    if local:
        listing = _list_card(Path(path), name, split) or _list_files(path, location, name, split, None)
    else:
        listing = _list_hub(path, name, split, revision)
    _check_shards(path, listing.files)
    hub = HubRepository(path, listing.commit, streaming)
    repository = Folder(Path(path), listing.files) if local else hub
    table: Table
    if shards := [file for file in listing.files if file.lower().endswith(".parquet")]:
        table = ParquetTable(repository, shards)
    elif texts := [file for file in listing.files if file.lower().endswith(TABLE_SUFFIXES)]:
        table = TextTable(
            replace(record, file=file)
            for file in texts
            for record in read_records(Path(file) if local else hub.download(file))
        )
    else:
        table = _load_other(location, listing, revision, streaming)
    return Split("" if listing.name == "default" else listing.name, listing.split, table, repository, True)


def _check_shards(path: str, files: list[str]) -> None:
    """A download that was cut short must not pass for the whole split."""
    shards = filter(None, (re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.parquet", file) for file in files))
    for (stem, total), count in Counter(shard.groups() for shard in shards).items():
        if count < int(total):
            raise UserError(f"{path} has only {count} of the {int(total)} files {Path(stem).name}-*.parquet")


def read_card(folder: Path) -> list[dict[str, Any]]:
    """The `configs` in the header of the folder's README."""
    card = folder / "README.md"
    with explained(str(card)):
        text = card.read_text("utf-8-sig", "replace") if card.is_file() else ""
        header = re.match(r"\s*---\n(.*?\n)---", text, re.DOTALL)
        if not (header and re.search("^configs:", header[1], re.MULTILINE)):
            return []
        return [config for config in yaml.safe_load(header[1])["configs"] if isinstance(config, dict)]


def _list_card(folder: Path, name: str | None, split: str | None) -> _Listing | None:
    """For a card that spells out its tables, which spares the seconds that importing `datasets` takes."""
    configs = {str(config.get("config_name")): config for config in read_card(folder)}
    if not configs or (not name and any(config.get("default") for config in configs.values())):
        return None
    name = choose("name", name or ("default" if "default" in configs else None), configs, str(folder))
    entries = configs[name].get("data_files")
    if "data_dir" in configs[name] or not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
        return None
    with explained(str(folder)):
        patterns = {str(entry["split"]): entry["path"] for entry in entries}
        split = choose("split", split, patterns, str(folder))
        wanted = patterns[split] if isinstance(patterns[split], list) else [patterns[split]]
        if any("**" in pattern or Path(pattern).is_absolute() for pattern in wanted):
            return None
        found = [sorted(f for f in folder.glob(pattern) if not f.name.startswith(".")) for pattern in wanted]
    if not all(found):
        raise UserError(f"{folder} has no file {wanted[found.index([])]}, which its README lists")
    return _Listing(name, split, "", [str(file) for files in found for file in files])


def _list_hub(path: str, name: str | None, split: str | None, revision: str | None) -> _Listing:
    """Keeps a note for runs without a network: the Hub's cache has files, but not which make up a split."""
    from huggingface_hub import constants

    def note(revision: str | None) -> Path:
        key = quote(",".join(part or "" for part in (path, name, split, revision)), safe="")
        return Path(constants.HF_ASSETS_CACHE, "draftbench", f"{key}.json")

    noted = None
    with suppress(OSError, ValueError, TypeError):
        noted = _Listing(**json.loads(note(revision).read_text()))
    try:
        listing = _list_files(path, path, name, split, revision)
    except _Unreachable:
        if not noted:
            raise
        return noted
    if not listing.files:  # `datasets` fell back on its own cache
        return noted or listing
    pinned = note(listing.commit)  # a run's own command names the commit
    if listing != noted or not pinned.exists():
        with suppress(OSError):  # the cache may be read-only
            pinned.parent.mkdir(parents=True, exist_ok=True)
            for file in {note(revision), pinned}:
                file.write_text(json.dumps(asdict(listing)))
    return listing


def _list_files(path: str, location: str, name: str | None, split: str | None, revision: str | None) -> _Listing:
    import datasets

    with explained(path):
        try:
            builder = datasets.load_dataset_builder(location, name, revision=revision)
        except datasets.exceptions.DatasetNotFoundError as error:
            if "gated" in str(error):
                raise UserError(
                    f"{path} is gated: accept its terms at https://huggingface.co/datasets/{path}, "
                    "then run `hf auth login` or set HF_TOKEN"
                ) from None
            raise UserError(f"{path} is not a local file or folder. {error}") from None
        except ValueError:
            choose("name", name, datasets.get_dataset_config_names(location, revision=revision), path)
            raise
        except Exception as error:
            # By name, since the Hub's client has changed its HTTP library between releases.
            if not {kind.__name__ for kind in type(error).__mro__} & UNREACHABLE:
                raise
            raise _Unreachable(f"{path} is not a local file or folder, and the Hub cannot be reached") from None
    files = builder.config.data_files or dict.fromkeys(builder.info.splits or (), ())  # none from its cache
    splits = {str(key): value for key, value in files.items()}
    split = choose("split", split, splits, path)
    commit = Path(builder.cache_dir).name if not builder.config.data_files else builder.hash
    names = [file.partition(f"@{commit}/")[2] or file for file in splits[split]]
    return _Listing(builder.config.name, split, commit, names)


def _load_other(location: str, listing: _Listing, revision: str | None, streaming: bool) -> Table:
    import datasets

    def load(streaming: bool) -> Any:
        return datasets.load_dataset(
            location, listing.name, split=listing.split, revision=revision, streaming=streaming
        )

    with explained(location):
        features = load(streaming=bool(listing.files)).features
        if features is None:
            raise ValueError("its format does not state its columns")
    return LoadedTable(location, features.arrow_schema, lambda: load(streaming))


def open_saved(folder: Path, split: str | None) -> Split:
    """A folder that `save_to_disk` wrote."""
    import datasets

    with explained(str(folder)):
        dataset = datasets.load_from_disk(str(folder))
    split = choose("split", split, dataset if isinstance(dataset, dict) else ["test"], str(folder))
    rows = dataset[split] if isinstance(dataset, dict) else dataset
    files = [entry["filename"] for entry in rows.cache_files]
    table = LoadedTable(str(folder), rows.features.arrow_schema, lambda: rows)
    return Split("", split, table, Folder(folder, files), True)
