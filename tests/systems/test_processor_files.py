"""A processor whose parts training left in the checkpoint, in the run's folder and in an adapter's base."""

import json
import shutil

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.systems.source import find_model
from tests import checkpoints
from tests.models import Loaded
from tests.tiny.builders import BUILDERS

FAMILIES = ["parakeet-tdt", "qwen3-asr", "glm-asr", "voxtral", "cohere-transcribe", "canary"]
LIMIT = "decoding.max_new_tokens=8"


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


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_a_trainers_checkpoint_with_bin_weights_runs_as_the_whole_model(tiny, tmp_path, device, speech, name):
    run = shutil.copytree(tiny(name), tmp_path / "run")
    step = run / "checkpoint-5"
    step.mkdir()
    torch.save(load_file(run / "model.safetensors"), step / "pytorch_model.bin")
    (run / "model.safetensors").unlink()
    for file in ("config.json", "generation_config.json"):
        shutil.move(run / file, step)
    waves = [speech[0][:15_000]]
    assert Loaded(step, device).texts(waves, LIMIT) == Loaded(tiny(name), device).texts(waves, LIMIT)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_an_adapter_runs_as_its_merged_model(tiny, tmp_path, device, speech, name):
    base = getattr(transformers, BUILDERS[name][2]).from_pretrained(tiny(name))
    torch.manual_seed(0)
    lora = peft.LoraConfig(target_modules=["q_proj", "v_proj"], lora_alpha=64, init_lora_weights=False)
    adapted = peft.get_peft_model(base, lora)
    adapted.save_pretrained(tmp_path / "adapter")
    adapted.merge_and_unload().save_pretrained(shutil.copytree(tiny(name), tmp_path / "merged"))
    folders = tmp_path / "adapter", tmp_path / "merged", tiny(name)
    ours, merged, plain = (Loaded(folder, device).texts([speech[0][:15_000]], LIMIT) for folder in folders)
    assert ours == merged != plain


def test_nemos_weights_are_refused_with_the_way_out(tmp_path):
    (tmp_path / "mine.nemo").touch()
    for path in (tmp_path, tmp_path / "mine.nemo"):
        with pytest.raises(UserError, match=r"only NeMo's weights \(mine.nemo\)"):
            found(path)
