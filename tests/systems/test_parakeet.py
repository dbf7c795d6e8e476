"""What is particular to Parakeet. The conformance suite holds it to its reference."""

import json
import math
import shutil

import numpy as np
import pytest
import tokenizers
import torch
import transformers

from bench.config.run import ModelConfig
from bench.decoding.transducer import LabelLooping, label_groups
from bench.engine import graphs
from bench.engine.ops import choice, plain
from bench.errors import UserError
from bench.layers import relative_attention, subsampling
from bench.layers.fastconformer import FastConformer
from bench.runner.models import Model
from bench.runtime.weights import narrow_block_linears
from bench.systems.parakeet.network import Network
from bench.systems.source import find_model
from tests import checkpoints
from tests.models import Loaded, configured, edit_weights

pytestmark = pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
TRANSDUCERS = ["parakeet-tdt", "parakeet-rnnt"]


@pytest.fixture
def waves(speech):
    sizes = (9_000, 30_000, 640, 12_800, 17_000, 1_280)
    return [wave[2_000 : 2_000 + size] for wave, size in zip(speech, sizes, strict=False)]


@pytest.fixture
def copy_of(tiny, tmp_path):
    return lambda name: (
        checkpoints.parakeet(tmp_path) if name == "ctc" else shutil.copytree(tiny(name), tmp_path / name)
    )


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def resolved(folder, settings=""):
    return Model.of(configured(settings), find_model(ModelConfig(str(folder))))


@torch.inference_mode()
def as_the_model_card_says(folder, waves):
    model = transformers.AutoModel.from_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    outputs = [model.generate(**processor(wave, sampling_rate=16_000)).sequences for wave in waves]
    return [processor.decode(output, skip_special_tokens=True)[0].strip() for output in outputs]


def favour(folder, biases):
    def change(weights):
        for column, bias in biases.items():
            weights["joint.head.bias"][column] += bias
        return weights

    edit_weights(folder, change)


@pytest.mark.slow
@pytest.mark.parametrize("name", TRANSDUCERS)
def test_every_batch_size_and_engine_gives_the_text_of_a_plain_generate(tiny, device, waves, name):
    expected = as_the_model_card_says(tiny(name), waves)
    model = Loaded(tiny(name), device)
    for settings in ("batch_size=1", "batch_size=4", "batch_size=auto", "engine=transformers", "batch_size=2"):
        assert model.texts(waves, settings) == expected
    assert len(set(expected)) > 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ctc", *TRANSDUCERS])
def test_silence_a_few_samples_and_a_clip_that_is_cut(copy_of, device, speech, name):
    waves = [np.zeros(8_000, np.float32), speech[0][3_000:3_010], np.concatenate(speech[:2])[:70_000]]
    model = Loaded(copy_of(name), device)
    assert model.mismatches(waves, "model.max_clip_s=2 batch_size=3") == []
    assert len(model.timed(waves, "model.max_clip_s=2").pieces[2]) > 2


def test_a_model_that_stays_on_a_frame_ends_where_stock_does_and_is_flagged(copy_of, device, waves):
    folder = copy_of("parakeet-tdt")
    config = transformers.AutoConfig.from_pretrained(folder)
    favour(folder, {config.blank_token_id: -1e3, config.vocab_size: 1e3})
    found = Loaded(folder, device).decode(waves[2:4])
    assert [one.text for one in found] == as_the_model_card_says(folder, waves[2:4])
    assert {(one.truncated, one.entropy) for one in found} == {(True, math.log(config.vocab_size))}


def test_an_rnnt_that_never_says_blank_moves_on_after_its_most_symbols(copy_of, device, waves):
    folder = copy_of("parakeet-rnnt")
    favour(folder, {transformers.AutoConfig.from_pretrained(folder).blank_token_id: -1e3})
    found = Loaded(folder, device).decode(waves[2:4])
    assert [one.text for one in found] == as_the_model_card_says(folder, waves[2:4])
    assert not found[1].truncated  # its masked frame leaves it steps to spare


@pytest.mark.slow
@pytest.mark.parametrize("name", TRANSDUCERS)
def test_an_end_label_ends_the_search_and_a_limit_counts_no_blanks(copy_of, device, waves, name):
    folder = copy_of(name)
    model = Loaded(folder, device)
    whole = model.texts(waves)[1]
    labels = model.system._stock(waves[1:2], model.config(""))[0].labels
    cut = model.decode(waves, "decoding.max_new_tokens=4")[1]
    assert cut.truncated and cut.text == model.system.tokenizer.decode(labels[:4], group_tokens=False).strip()

    edit_json(folder / "generation_config.json", eos_token_id=labels[4])
    model = Loaded(folder, device)
    ended = model.decode(waves)[1]
    assert whole.startswith(ended.text) and ended.text != whole and not ended.truncated
    assert model.mismatches(waves) == []


def test_a_checkpoint_runs_without_its_generation_config(tiny, copy_of, device, waves):
    folder = copy_of("parakeet-tdt")
    (folder / "generation_config.json").unlink()
    model = Loaded(folder, device)
    assert model.texts(waves) == model.texts(waves, "engine=transformers")
    assert model.texts(waves) == Loaded(tiny("parakeet-tdt"), device).texts(waves)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "changes", "settings", "message"),
    [
        ("config.json", {}, "decoding.num_beams=2", "takes decoding.num_beams=1"),
        ("config.json", {}, "decoding.repetition_penalty=1.2", "takes no decoding.repetition_penalty"),
        ("config.json", {}, "decoding=ctc", "cannot do decoding=ctc; it has ar"),
        ("config.json", {}, "task=punctuation", "takes no prompt"),
        ("config.json", {"durations": [0, 1, 2, 4, 8]}, "", r"durations \[0, 1, 2, 4, 8\]"),
        ("generation_config.json", {"suppress_tokens": [5]}, "", "sets suppress_tokens"),
    ],
)
def test_what_the_search_cannot_do_is_refused_without_the_weights(copy_of, file, changes, settings, message):
    folder = copy_of("parakeet-tdt")
    (folder / "model.safetensors").unlink()
    edit_json(folder / file, **changes)
    with pytest.raises(UserError, match=message):
        resolved(folder, settings)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ctc", "parakeet-tdt"])
def test_a_language_that_the_card_lacks_is_refused(copy_of, name):
    folder = copy_of(name)
    resolved(folder, "dataset.language=ja")  # nothing tells yet
    (folder / "README.md").write_text("---\nlanguage: [de, fr]\n---\n")
    for settings in ("", "dataset.language=de", "dataset.language=auto"):
        resolved(folder, settings)
    for language in ("ja", "en"):
        with pytest.raises(UserError, match=f"does not know the language {language}"):
            resolved(folder, f"dataset.language={language}")


def test_doubt_of_case_and_punctuation_is_no_entropy():
    pieces = ["<unk>", "▁the", "▁The", "the", ",", "."]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 0))
    backend.decoder = tokenizers.decoders.Metaspace()
    tokenizer = transformers.ParakeetTokenizer(tokenizer_object=backend, unk_token="<unk>")
    assert label_groups(tokenizer, labels=7, blank=6).tolist() == [0, 1, 1, 3, 6, 6, 6]


def test_a_transducer_drafts_for_another_model(copy_of, device, whisper, waves):
    folder = copy_of("parakeet-tdt")
    (folder / "README.md").write_text("---\nlanguage: en\n---\n")
    waves = [wave[:5_000] for wave in waves]
    drafts = [one for one in Loaded(folder, device).decode(waves) if one.text]
    surest = min(drafts, key=lambda one: one.entropy)
    asked = f"decoding=speculative decoding.drafter={folder} decoding.ctc_threshold={surest.entropy + 1e-4}"
    asked += " decoding.max_new_tokens=4"
    assert [one.text for one in whisper.decode(waves, asked) if one.route == "gate"] == [surest.text]
    assert whisper.mismatches(waves, asked) == []


def test_in_bfloat16_a_transducer_changes_engines_and_keeps_its_search_in_float32(tiny, device, waves):
    model = Loaded(tiny("parakeet-tdt"), device)
    model.system = resolved(tiny("parakeet-tdt"), f"dtype=bfloat16 device={device}").load()
    first = model.texts(waves)
    assert model.system.model.joint.head.weight.dtype == torch.float32
    assert model.system.encoder.blocks[0].dtype == torch.bfloat16
    model.texts(waves, "engine=transformers")
    assert {parameter.dtype for parameter in model.system.model.parameters()} == {torch.bfloat16}
    assert model.texts(waves) == first


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ctc", *TRANSDUCERS])
def test_kernels_and_graphs_give_stocks_text(copy_of, waves, monkeypatch, name):
    from tests.engine.test_without_a_gpu import fused, replaying_on_a_cpu

    if torch.cuda.is_available():
        pytest.skip("the other tests run the real thing")
    monkeypatch.setattr(graphs, "capturing", replaying_on_a_cpu)
    monkeypatch.setattr(choice, "has_triton", lambda device: True)
    monkeypatch.setattr("bench.decoding.transducer.GRAPH_CLIPS", (1, 3))  # four clips start without a graph
    monkeypatch.setattr("bench.decoding.transducer.LABELS_PER_BLOCK", 2)
    replays, replay = [], graphs.Graphs.replay
    monkeypatch.setattr(graphs.Graphs, "replay", lambda *given: replays.append(len(given[1])) or replay(*given))
    model = Loaded(copy_of(name), torch.device("cpu"))
    assert model.mismatches(waves[:4]) == []
    assert (model.system.ops_choice.ops, model.system.notes) == (fused, [])
    assert name == "ctc" or set(replays) >= {1, 4}


@pytest.mark.parametrize(
    ("kind", "encoder", "top"),
    [
        ("parakeet_ctc", {"num_hidden_layers": 42}, {}),
        ("parakeet_rnnt", {}, {"vocab_size": 1025, "blank_token_id": 1024}),
        ("parakeet_tdt", {"num_mel_bins": 128, "attention_bias": False, "convolution_bias": False}, {}),
    ],
)
@pytest.mark.slow
def test_real_shapes_on_the_meta_device(monkeypatch, kind, encoder, top):
    if kind not in transformers.CONFIG_MAPPING:
        pytest.skip("needs a newer transformers")
    monkeypatch.setitem(relative_attention.GROUP_SCORES, "meta", relative_attention.GROUP_SCORES["cuda"])
    monkeypatch.setitem(subsampling.STRETCH_FRAMES, "meta", subsampling.STRETCH_FRAMES["cuda"])
    config = transformers.AutoConfig.for_model(kind, encoder_config=encoder, **top)
    extractor = transformers.ParakeetFeatureExtractor(config.encoder_config.num_mel_bins)
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    narrow_block_linears(model, torch.bfloat16)
    waves = [np.zeros(samples, np.float32) for samples in (960_000, 900_000)]
    states, counts = FastConformer(model.encoder, extractor)(waves, plain)
    assert (states.shape, states.dtype, counts.tolist()) == ((1454, 1024), torch.float32, [750, 704])
    if kind != "parakeet_ctc":
        model.generation_config.decoder_start_token_id = config.blank_token_id
        search = LabelLooping(Network(model, ends=[3]), torch.arange(config.vocab_size, device="meta"))
        clips = search._start(counts, 10 * counts, None)
        *_, labels = search._block(model.encoder_projector(states), clips, detailed=False)
        assert labels.shape == (2, 8)
