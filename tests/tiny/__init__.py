"""Tiny random checkpoints with their families' true architectures, file layouts, special tokens and prompts.

They say nonsense that depends on the audio and ends at all lengths. Tests get them from the `tiny` fixture.
"""

import pytest
import torch
import transformers as hf

from bench.systems.stock.refusals import lacks_librosa
from tests.checkpoints import randomized
from tests.tiny import builders, stock_builders
from tests.tiny.weights import calibrate, randomize

SEED = 6  # with some seeds, two tokens come too near a tie
BUILDERS = builders.BUILDERS | stock_builders.BUILDERS
PACKAGES = {"voxtral": "mistral_common", "fun_asr": "torchaudio", "gemma4": "torchvision"}  # by a type's start
UNCALIBRATED = ("omniasr_ctc", "voxtral_realtime", "kyutai_speech_to_text")  # they take no text to be fitted on


def lacking(model_type):
    """What the installed libraries lack to run this type, if anything."""
    if model_type not in hf.CONFIG_MAPPING:
        return f"transformers {hf.__version__} has no {model_type}"
    if lacks_librosa(model_type):
        return f"{model_type} needs librosa"
    for start, package in PACKAGES.items():
        if model_type.startswith(start) and not getattr(hf.utils, f"is_{package}_available")():
            return f"{model_type} needs {package}"
    return None


@torch.no_grad()
def build(name, folder):
    """Save a checkpoint into the folder, or skip the test if the installed libraries cannot run it."""
    model_type, builder, auto_class = BUILDERS[name]
    if reason := lacking(model_type):
        pytest.skip(reason)
    folder.mkdir(parents=True, exist_ok=True)
    config, generation = builder(model_type, folder)
    model = getattr(hf, auto_class).from_config(config).eval()
    model.generation_config = hf.GenerationConfig(**generation)
    config.save_pretrained(folder)
    torch.manual_seed(SEED)
    if model_type in UNCALIBRATED:
        randomized(model)
    else:
        randomize(model)
        calibrate(model, hf.AutoProcessor.from_pretrained(folder))
    model.save_pretrained(folder)
    return folder
