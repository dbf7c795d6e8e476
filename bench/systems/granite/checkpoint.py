"""Granite Speech's weights, as transformers loads them."""

from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoModelForSpeechSeq2Seq

from bench.errors import UserError
from bench.systems.source import ADAPTER_CONFIG, Source

BPE_HEAD_FILE = "out_llm.safetensors"
# Granite Speech Plus of October 2026 has one level more in its decoder's names.
RENAMED = {r"^language_model\.model\.model\.": "language_model.model."}


@dataclass
class Checkpoint:
    """The transformers model, and the draft head that transformers does not load."""

    model: Any
    bpe_head: dict[str, Tensor] | None  # weight and bias

    def text_model(self) -> Any:
        """The LLM with its own `generate`: some releases of the speech model's forget `logits_scaling`."""
        with torch.device("meta"):
            llm = AutoModelForCausalLM.from_config(self.model.config.text_config).eval()
        llm.model = self.model.model.language_model
        llm.lm_head = self.model.lm_head
        return llm


def has_bpe_head(source: Source) -> bool:
    """Whether the checkpoint, or the one that it adapts, has the second draft head."""
    return BPE_HEAD_FILE in (source.base or source).files


def load_checkpoint(source: Source, device: torch.device, dtype: torch.dtype) -> Checkpoint:
    """Fetch and load all of its weights."""
    model = source.load(AutoModelForSpeechSeq2Seq, dtype, key_mapping=RENAMED).to(device)
    if not source.base and (model.config.has_lora_adapter or ADAPTER_CONFIG in source.files):
        _merge_own_adapter(model, source)
    head = None
    if has_bpe_head(source):
        stored = load_file((source.base or source).fetch(BPE_HEAD_FILE) / BPE_HEAD_FILE)
        head = {name: tensor.to(device, dtype) for name, tensor in stored.items()}
    return Checkpoint(model, head)


def _merge_own_adapter(model: Any, source: Source) -> None:
    """Add the LoRA adapter into the weights, so that no way of calling the LLM can miss it."""
    from peft.tuners.lora import LoraLayer

    adapted = {name: module for name, module in model.named_modules() if isinstance(module, LoraLayer)}
    # An adapter whose weights failed to load keeps its initial zeros.
    if not any(part.weight.any() for module in adapted.values() for part in module.lora_B.values()):
        raise UserError(f"the model in {source.folder} needs its LoRA adapter, which is missing or did not load")
    for name, module in adapted.items():
        module.merge()
        model.set_submodule(name, module.get_base_layer())
