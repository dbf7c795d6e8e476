"""Tiny random checkpoints with their families' true architectures, file layouts, special tokens and prompts.

They say nonsense that depends on the audio and ends at all lengths. Tests get them from the `tiny` fixture.
"""

import pytest
import torch
import transformers as hf

from tests.tiny import builders
from tests.tiny.weights import calibrate, randomize

SEED = 6  # with some seeds, two tokens come too near a tie
BUILDERS = builders.BUILDERS


def lacking(model_type):
    """What the installed libraries lack to run this type, if anything."""
    if model_type not in hf.CONFIG_MAPPING:
        return f"transformers {hf.__version__} has no {model_type}"
    if model_type.startswith("voxtral") and not hf.utils.is_mistral_common_available():
        return "Voxtral needs mistral-common"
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
    randomize(model)
    calibrate(model, hf.AutoProcessor.from_pretrained(folder))
    model.save_pretrained(folder)
    return folder
