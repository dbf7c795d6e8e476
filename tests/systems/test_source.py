"""Models on the Hub, against a stand-in for its two calls."""

import json
import shutil
from fnmatch import fnmatch

import huggingface_hub
import pytest

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.systems.registry import family_of
from bench.systems.source import find_model
from tests.models import MINI


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A sharded repository with spare copies of its weights, and the snapshot folder of its commit."""
    remote, snapshot = tmp_path / "remote", tmp_path / "snapshots" / "c0ffee"
    remote.mkdir()
    snapshot.mkdir(parents=True)
    shutil.copy(MINI / "config.json", remote)
    shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
    (remote / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    for name in (*shards.values(), "out_llm.safetensors", "model.fp32.safetensors", "pytorch_model.bin", "code.py"):
        (remote / name).touch()

    def download(repository, revision, allow_patterns, **_):
        assert revision in (None, "c0ffee")
        for file in remote.iterdir():
            if any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, snapshot)
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, **__: [file.name for file in remote.iterdir()])
    return snapshot


def test_a_partly_cached_model_is_completed_with_one_copy_of_its_weights(hub):
    (hub / "model-1.safetensors").touch()
    source = find_model(ModelConfig("org/model"))
    assert source.revision == "c0ffee" and "out_llm.safetensors" in source.files
    assert not (hub / "model-2.safetensors").exists()
    fetched = {file.name for file in source.fetch().iterdir() if file.suffix != ".json"}
    assert fetched == {"model-1.safetensors", "model-2.safetensors"}


def test_a_cached_model_needs_no_network_and_a_missing_one_says_so(hub, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    find_model(ModelConfig("org/model")).fetch("out_llm.safetensors")
    monkeypatch.setattr(huggingface_hub, "list_repo_files", offline)
    assert "out_llm.safetensors" in find_model(ModelConfig("org/model")).files
    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(UserError, match="cannot get model org/other at v1"):
        find_model(ModelConfig("org/other", "v1"))


def test_a_folders_revision_follows_its_contents(tmp_path):
    copy = shutil.copytree(MINI, tmp_path / "copy")
    revision = find_model(ModelConfig(str(MINI))).revision
    assert find_model(ModelConfig(str(copy))).revision == revision
    with (copy / "model.safetensors").open("r+b") as weights:
        weights.seek(-1, 2)
        weights.write(b"!")
    assert find_model(ModelConfig(str(copy))).revision != revision


def test_a_family_of_ones_own_needs_no_config_and_any_of_its_files_counts(tmp_path):
    weights = tmp_path / "exported" / "encoder.onnx"
    weights.parent.mkdir()
    revisions = set()
    for content in ("old", "new"):
        weights.write_text(content)
        revisions.add(find_model(ModelConfig(str(tmp_path), family="mine.Own")).revision)
    assert len(revisions) == 2
    with pytest.raises(UserError, match="not a transformers checkpoint"):
        family_of(find_model(ModelConfig(str(tmp_path))), None)


def test_a_family_fetches_the_files_that_it_names(hub):
    assert {file.name for file in find_model(ModelConfig("org/model")).fetch("pytorch_model.bin").glob("*model*")} == {
        "pytorch_model.bin",
        "model.safetensors.index.json",
    }


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), RuntimeError("No space left (os error 28)")])
def test_a_full_disk_is_named(monkeypatch, error):
    def download(*_, **__):
        raise error

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(UserError, match=r"cannot store model org/model .*No space left"):
        find_model(ModelConfig("org/model"))
