"""The GPU's rows on random weights, here on a CPU and at shrunken sizes."""

import math
from dataclasses import replace

import pytest
import torch
import transformers

from tests.checkpoints import WHISPER_SIZES
from tests.tiny import lacking
from tests.tiny.builders import CONFORMER, QWEN, STACK
from tools.speed.benchmark import measure
from tools.speed.inputs import Inputs
from tools.speed.options import read_options
from tools.speed.random_weights.models import SHAPES, write_random_model
from tools.speed.rows import chosen_rows
from tools.speed.subject import Subject
from tools.speed.table import cells

SMALL = {  # the model type, its sizes, and the real model's parameters in billions
    "qwen3-asr-1.7b": ("qwen3_asr", QWEN, 2.04),
    "cohere-transcribe-03-2026": ("cohere_asr", STACK | {"encoder_config": CONFORMER}, 2.07),
    "whisper-large-v3-turbo": ("whisper", WHISPER_SIZES, 0.81),
    "parakeet-tdt-0.6b-v3": ("parakeet_tdt", {"encoder_config": CONFORMER, "decoder_hidden_size": 64}, 0.63),
}


@pytest.fixture(params=SHAPES)
def name(request):
    if reason := lacking(SMALL[request.param][0]):
        pytest.skip(reason)
    return request.param


@pytest.mark.slow
def test_both_sides_write_the_same_tokens_and_as_many_as_real_speech_takes(name, monkeypatch, tmp_path):
    monkeypatch.setitem(SHAPES, name, replace(SHAPES[name], sizes=SMALL[name][1] | {"vocab_size": 3000}))
    options = read_options([f"--cache={tmp_path}", "--voice-sets=clean", "--clips=2", "--batches=1"])
    subject = Subject.of(name, options, "cpu")
    (outcome,) = measure(subject, chosen_rows([name], on_gpu=True), Inputs(options, "cpu"), options)
    (ours,), (theirs,) = outcome.ours, outcome.trials
    assert ours.texts == theirs.texts and all(ours.texts)
    if subject.tokens_per_s:
        for (piece,) in ours.timed.pieces:
            assert 1 <= piece.transcript.llm_passes - subject.tokens_per_s * piece.stop / 16_000 < 3
    shown = cells(outcome)
    assert shown["Weights"].startswith("random") and shown["Peer"] == "engine=transformers, batch 1"
    assert shown["Required"] and not shown["WER"]


@pytest.mark.slow
def test_the_shapes_have_the_real_models_parameters(name, tmp_path):
    shape = SHAPES[name]
    config, _ = shape.builder(tmp_path, **shape.sizes)
    with torch.device("meta"):
        model = getattr(transformers, shape.auto_class).from_config(config)
    assert model.num_parameters() / 1e9 == pytest.approx(SMALL[name][2], abs=0.01)
    assert config.get_text_config().vocab_size == shape.sizes["vocab_size"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
def test_a_random_transducer_writes_a_label_for_every_two_frames(tmp_path, speech):
    shape = replace(SHAPES["parakeet-tdt-0.6b-v3"], sizes=SMALL["parakeet-tdt-0.6b-v3"][1])
    write_random_model(shape, tmp_path, "cpu")
    model = transformers.AutoModelForTDT.from_pretrained(tmp_path, dtype=torch.float32)
    inputs = transformers.AutoProcessor.from_pretrained(tmp_path)(speech[0], sampling_rate=16_000, return_tensors="pt")
    labels = model.generate(**inputs).sequences[0, 1:]
    assert model.config.blank_token_id not in labels
    assert len(labels) == pytest.approx(math.ceil(6.25 * len(speech[0]) / 16_000), abs=1)
