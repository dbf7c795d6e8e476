"""Checkpoints as users save them: they run as the whole model would, or are refused before any weights load."""

import json
import shutil

import peft
import pytest
import torch
import transformers
from safetensors.torch import save_file

from bench.config.run import ModelConfig
from bench.errors import UserError
from bench.runner.models import Model
from bench.runtime.weights import NarrowLinear
from bench.systems.source import find_model
from tests import checkpoints
from tests.models import Loaded, configured

WEIGHTS = ("config.json", "generation_config.json", "model.safetensors")


@pytest.fixture
def waves(speech):
    return [speech[0][:15_000], speech[1][:9_000]]


def resolved(folder, settings=""):
    return Model.of(configured(settings), find_model(ModelConfig(str(folder))))


@pytest.mark.parametrize("make", [checkpoints.whisper, checkpoints.wav2vec2])
def test_a_training_checkpoint_takes_its_runs_processor(tmp_path, device, waves, make):
    run = make(tmp_path / "run")
    wanted = Loaded(run, device).texts(waves)
    step = run / "checkpoint-500"
    step.mkdir()
    for name in WEIGHTS:
        if (run / name).exists():
            (run / name).rename(step / name)
    model = Loaded(step, device)
    assert model.texts(waves) == wanted
    (run / "tokenizer_config.json").write_text((run / "tokenizer_config.json").read_text() + " ")
    assert find_model(ModelConfig(str(step))).revision != model.source.revision
    with pytest.raises(UserError, match="checkpoint-500 has no tokenizer"):
        resolved(shutil.copytree(step, tmp_path / "elsewhere" / step.name))


def test_an_adapters_folder_runs_as_its_merged_model(whisper, tmp_path, device, waves):
    base = transformers.WhisperForConditionalGeneration.from_pretrained(whisper.source.folder)
    torch.manual_seed(0)
    adapted = peft.get_peft_model(base, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "adapter")
    merged = checkpoints.save(shutil.copytree(whisper.source.folder, tmp_path / "merged"), adapted.merge_and_unload())
    assert (
        Loaded(tmp_path / "adapter", device).texts(waves) == Loaded(merged, device).texts(waves) != whisper.texts(waves)
    )


def test_remote_code_runs_only_on_request(tmp_path, device):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}))
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="trust_remote_code=true"):
        Loaded(tmp_path, device)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_mms_takes_the_adapter_of_the_datas_language(tmp_path, device, waves):
    lower = {letter.lower(): label for letter, label in checkpoints.LETTERS.items()}
    vocabularies = {"eng": checkpoints.LETTERS, "fra": lower, "srp-script_latin": lower, "srp-script_cyrillic": lower}
    options = {"adapter_attn_dim": 4, "do_stable_layer_norm": True, "feat_extract_norm": "layer"}
    checkpoints.wav2vec2(tmp_path, vocabulary=vocabularies, language="eng", **options)
    shapes = transformers.Wav2Vec2ForCTC.from_pretrained(tmp_path)._get_adapters()
    for code in vocabularies:
        weights = {name: torch.randn_like(tensor) for name, tensor in shapes.items()}
        save_file(weights, tmp_path / f"adapter.{code}.safetensors", {"format": "pt"})
    model = Loaded(tmp_path, device)
    for language, code in (("fr", "fra"), ("en", "eng")):
        stock = transformers.Wav2Vec2ForCTC.from_pretrained(tmp_path, target_lang=code)
        processor = transformers.Wav2Vec2Processor.from_pretrained(tmp_path, target_lang=code)
        path = stock(**processor(waves[0], sampling_rate=16_000, return_tensors="pt")).logits[0].argmax(-1)
        wanted = processor.decode(path.masked_fill((path == 1) | (path == 2), 0))
        assert model.texts(waves, f"dataset.language={language}")[0] == wanted
    for language, message in (("de", "does not know the language de"), ("sr", "set model.options.adapter")):
        with pytest.raises(UserError, match=message):
            model.model(f"dataset.language={language}")


def test_a_run_says_that_it_ignores_an_n_gram_model(tmp_path):
    folder = checkpoints.wav2vec2(tmp_path)
    assert resolved(folder).config.model.options == {}
    (folder / "alphabet.json").write_text("{}")
    assert resolved(folder).config.model.options == {"search": "greedy, no LM"}


def test_special_tokens_part_letters_but_are_not_written(tmp_path, device):
    system = Loaded(checkpoints.granite_ctc(tmp_path), device).system
    a, nospeech = checkpoints.LETTERS["A"], checkpoints.LETTERS["<s>"]
    assert system.spell([a, a, nospeech, a, nospeech]) == system.spell([a, 0, a]) != system.spell([a])


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [checkpoints.parakeet, checkpoints.wav2vec2, lambda at: checkpoints.wav2vec2(at, "wavlm")]
)
def test_in_bfloat16_only_the_blocks_linear_layers_are_narrow(tmp_path, device, waves, make):
    model = resolved(make(tmp_path), f"dtype=bfloat16 device={device}")
    loaded = Loaded(tmp_path, device)
    exact = loaded.decode(waves)
    loaded.system = model.load()
    narrow = {name for name, module in loaded.system.model.named_modules() if isinstance(module, NarrowLinear)}
    for name, parameter in loaded.system.model.named_parameters():
        assert (parameter.dtype == torch.bfloat16) == (name.rpartition(".layer.")[0] in narrow)
    entropies = [one.entropy for one in loaded.decode(waves)]
    assert narrow and entropies == pytest.approx([one.entropy for one in exact], abs=0.05)
    loaded.decode(waves, "engine=transformers")
    assert {parameter.dtype for parameter in loaded.system.model.parameters()} == {torch.bfloat16}


def test_moonshine_writes_no_more_than_its_makers_allow(tmp_path, device, speech):
    (found,) = Loaded(checkpoints.moonshine(tmp_path), device).decode([speech[0][:32_000]])
    assert (found.llm_passes, found.truncated) == (15, True)
