"""A processor whose parts training left in the checkpoint, in the run's folder and in an adapter's base."""

import json
import shutil

import pytest
import transformers

from bench.config.run import ModelConfig
from bench.systems.source import find_model
from tests import checkpoints


@pytest.fixture
def run(tmp_path):
    """A run's folder with the whole processor, above a checkpoint that has only its config."""
    folder = checkpoints.whisper(tmp_path / "run")
    transformers.AutoProcessor.from_pretrained(folder).save_pretrained(folder)
    (folder / "chat_template.jinja").write_text("of the run")
    (folder / "checkpoint-5").mkdir()
    shutil.move(folder / "config.json", folder / "checkpoint-5")
    return folder


def found(folder):
    return find_model(ModelConfig(str(folder)))


@pytest.mark.slow
def test_each_part_comes_from_the_nearest_folder_that_has_it(run):
    transformers.WhisperFeatureExtractor(feature_size=17).save_pretrained(run / "checkpoint-5")
    source = found(run / "checkpoint-5")
    assert source.processor.feature_extractor.feature_size == 17
    assert source.processor.tokenizer.get_vocab() == source.tokenizer.get_vocab()
    assert source.processor.tokenizer.chat_template == "of the run"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chat_template.jinja", "tekken.json", "special_tokens_map.json"])
def test_a_file_of_the_run_is_part_of_the_checkpoints_revision(run, name):
    before = found(run / "checkpoint-5").revision
    (run / name).write_text("{}")
    assert found(run / "checkpoint-5").revision != before


@pytest.mark.slow
def test_an_adapter_with_a_config_and_a_template_takes_the_rest_from_its_base(run, tmp_path):
    adapter = tmp_path / "adapter"
    adapter.mkdir()
    (adapter / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(run / "checkpoint-5")}))
    (adapter / "chat_template.jinja").write_text("of the adapter")
    shutil.copy(run / "checkpoint-5/config.json", adapter)
    source = found(adapter)
    assert source.base.name == "checkpoint-5"
    assert source.processor.tokenizer.chat_template == "of the adapter"
    assert isinstance(source.processor, transformers.WhisperProcessor)
