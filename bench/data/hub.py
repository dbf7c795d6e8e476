"""Data sets in the Hub's layout, there or in a folder. `datasets` says which files make up a split."""

import glob
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.data.hub_repository import HubRepository, Unreachable, ask_hub, read_note, write_note
from bench.data.repository import Folder, explained
from bench.data.shards import LoadedTable, ParquetTable
from bench.data.splits import Split, choose, own_split
from bench.data.tables import TABLE_SUFFIXES, Table, TextTable, read_records
from bench.errors import UserError

if TYPE_CHECKING:
    from datasets.utils.metadata import MetadataConfigs


@dataclass(frozen=True)
class _Listing:
    name: str
    split: str
    commit: str
    files: list[str]


def open_hub_style(
    path: str, name: str | None, split: str | None, revision: str | None = None, streaming: bool = False
) -> Split:
    """A split of a Hub id, or of a folder that `datasets` can read."""
    local = Path(path).is_dir()
    location = str(Path(path).resolve()) if local else path
    if local and (card := read_card(Path(path))):
        listing = _list_card(Path(path), card, name, split)
    elif local:
        listing = _list_files(path, location, name, split, revision=None)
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
    tables = shards or [file for file in listing.files if file.lower().endswith(TABLE_SUFFIXES)] or listing.files
    return Split(
        table,
        repository,
        name="" if listing.name == "default" else listing.name,
        split=listing.split,
        hub_style=True,
        source=Path(tables[0]) if local and tables else None,
    )


def _check_shards(path: str, files: list[str]) -> None:
    """A download that was cut short must not pass for the whole split."""
    shards = filter(None, (re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.parquet", file) for file in files))
    for (stem, total), count in Counter(shard.groups() for shard in shards).items():
        if count < int(total):
            raise UserError(f"{path} has only {count} of the {int(total)} files {Path(stem).name}-*.parquet")


def read_card(folder: Path) -> "MetadataConfigs | None":
    """The `configs` in the header of the folder's README, by name. None if it has none."""
    card = folder / "README.md"
    with explained(str(card)):
        text = card.read_text("utf-8-sig", "replace") if card.is_file() else ""
        if "\nconfigs:" not in text:  # most are plain prose, and importing `datasets` takes a while
            return None
        from datasets.utils.metadata import MetadataConfigs
        from huggingface_hub import DatasetCard

        return MetadataConfigs.from_dataset_card_data(DatasetCard(text).data) or None


def _list_card(folder: Path, card: "MetadataConfigs", name: str | None, split: str | None) -> _Listing:
    """`load_dataset_builder` would refuse a copy of a repository that lacks some other name or split."""
    from datasets.data_files import get_data_patterns, resolve_pattern, sanitize_patterns

    with explained(str(folder)):
        configs = {str(key): config for key, config in card.items()}
        name = choose("name", name or str(card.get_default_config_name() or ""), configs, str(folder))
        base = glob.escape((folder / configs[name].get("data_dir", "")).resolve().as_posix())
        patterns = sanitize_patterns(configs[name].get("data_files") or get_data_patterns(base))
        split = choose("split", split, patterns, str(folder))
        files = []
        for pattern in patterns[split]:
            try:
                files += resolve_pattern(pattern, base)
            except FileNotFoundError:
                if "data_files" in configs[name]:  # otherwise the patterns are guesses, most of which fail
                    raise UserError(f"{folder} has no file {pattern}, which its README lists") from None
    return _Listing(name, split, commit="", files=files)


def _list_hub(path: str, name: str | None, split: str | None, revision: str | None) -> _Listing:
    """What the Hub lists now or, if it does not answer, what it listed last."""
    noted = None
    with suppress(TypeError):
        noted = _Listing(**read_note((path, name, split, revision)))
    try:
        listing = _list_files(path, path, name, split, revision)
    except Unreachable:
        if not noted:
            raise
        return noted
    if not listing.files:  # `datasets` fell back on its own cache
        return noted or listing
    for asked in (revision, listing.commit):  # a run's own command names the commit
        if read_note((path, name, split, asked)) != asdict(listing):
            write_note((path, name, split, asked), asdict(listing))
    return listing


def _list_files(path: str, location: str, name: str | None, split: str | None, revision: str | None) -> _Listing:
    import datasets

    with explained(path):
        try:
            builder = ask_hub(path, lambda: datasets.load_dataset_builder(location, name, revision=revision))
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
    files = builder.config.data_files or dict.fromkeys(builder.info.splits or (), ())  # none from its cache
    splits = {str(key): value for key, value in files.items()}
    split = choose("split", split, splits, path)
    commit = builder.hash if builder.config.data_files else Path(builder.cache_dir).name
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


def open_saved(folder: Path, wanted: str | None) -> Split:
    """A split of a folder that `save_to_disk` wrote."""
    import datasets

    with explained(str(folder)):
        rows = datasets.load_from_disk(str(folder))
    if isinstance(rows, dict):
        split = choose("split", wanted, rows, str(folder))
        rows = rows[split]
    else:
        split = wanted if wanted and wanted == str(rows.split) else own_split(folder, wanted)
    files = [entry["filename"] for entry in rows.cache_files]
    table = LoadedTable(str(folder), rows.features.arrow_schema, lambda: rows)
    return Split(table, Folder(folder, files), split=split, hub_style=True)
