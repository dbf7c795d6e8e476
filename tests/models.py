"""Models for tests: the miniatures, and small random checkpoints in the real file layouts."""

import json
import shutil
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForSpeechSeq2Seq

from bench.cli.settings import read_settings
from bench.config.run import ModelConfig
from bench.paths import ASSETS
from bench.runner.conformance import mismatches
from bench.runner.models import Model
from bench.runner.pieces import joined
from bench.runner.timing import Timer
from bench.systems.source import find_model

MINI, PLUS = ASSETS / "granite-mini", Path(__file__).parent / "assets" / "granite-mini-plus"


@cache
def configured(settings):
    return read_settings(settings.split())[0].run


class Loaded:
    def __init__(self, name, device):
        self.source, self.device = find_model(ModelConfig(str(name))), device
        self.system = self.model("").load()

    def model(self, settings):
        return Model.of(configured(f"dtype=float32 device={self.device} {settings}"), self.source)

    def decode(self, waves, settings=""):
        return [joined(pieces) for pieces in self.timed(waves, settings).pieces]

    def config(self, settings):
        """Resolved, with the system ready for it."""
        model = self.model(settings)
        model.attach_drafter(self.system)
        return model.config

    def timed(self, waves, settings=""):
        return Timer(self.system, self.config(settings)).decode(list(waves))

    def mismatches(self, waves, settings=""):
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return list(mismatches(self.system, list(waves), self.config(settings)))

    def texts(self, waves, settings=""):
        return [transcript.text for transcript in self.decode(waves, settings)]


def random_granite(folder, like=MINI, text=None, encoder=None, **top):
    """A two-layer checkpoint with some config changed. Its weights are large enough that every part matters."""
    config = json.loads((like / "config.json").read_text()) | {"dtype": "float32"} | top
    config["encoder_config"] |= {"num_layers": 2} | (encoder or {})
    config["text_config"] |= {"num_hidden_layers": 2, "tie_word_embeddings": config["tie_word_embeddings"]} | (
        text or {}
    )
    shutil.copytree(like, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    (folder / "config.json").write_text(json.dumps(config))
    torch.manual_seed(0)
    model = AutoModelForSpeechSeq2Seq.from_config(AutoConfig.from_pretrained(folder))
    weights = {}
    for name, tensor in model.state_dict().items():
        if tensor.ndim > 1:
            tensor = torch.randn_like(tensor) * (0.02 if "embed_tokens" in name else tensor[0].numel() ** -0.5)
        elif tensor.is_floating_point():
            tensor = tensor + 0.2 * torch.rand_like(tensor)
        if name == "lm_head.weight":
            weights |= {} if config["tie_word_embeddings"] else {"language_model.lm_head.weight": 20 * tensor}
        else:
            weights[name.removeprefix("model.").replace("language_model.", "language_model.model.")] = tensor
    save_weights(folder, weights)
    return folder


def save_weights(folder, weights):
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def edit_weights(folder, change):
    save_weights(
        folder, change({name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()})
    )
