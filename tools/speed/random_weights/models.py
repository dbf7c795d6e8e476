"""The real models' shapes, and checkpoints of them that cost what the real ones do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers as hf

from tools.speed.random_weights import builders

MUTED = 0.01  # of a special token's row in the head, which then never wins
TDT_DURATION = 2  # frames of 80 ms for each label: 6.25 a second, where real speech takes 5.1 and some blanks
CERTAIN = 100.0  # a logit that outweighs any random one


@dataclass(frozen=True)
class Shape:
    """How to build a model. The sizes that are not given are transformers' defaults, which are the real ones."""

    builder: Callable[..., builders.Built]
    auto_class: str
    sizes: dict[str, Any]
    tokens_per_s: float | None  # of audio, to hold its decoder to; None where its weights fix that


# The rates are those of punctuated transcripts of LibriSpeech test-clean, under Whisper's tokenizer and Canary's.
# Whisper's stands for Qwen's, which is also a large byte-level one, and Canary's for Cohere's, which is as large.
WHISPER_TOKENS_PER_S, CANARY_TOKENS_PER_S = 3.4, 4.5
QWEN_LLM = {"hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 28, "head_dim": 128}
QWEN_LLM |= {"num_attention_heads": 16, "num_key_value_heads": 8}
TURBO = {"d_model": 1280, "num_mel_bins": 128, "encoder_layers": 32, "decoder_layers": 4}
TURBO |= {"encoder_attention_heads": 20, "decoder_attention_heads": 20}
TURBO |= {"encoder_ffn_dim": 5120, "decoder_ffn_dim": 5120}
TDT_ENCODER = {"num_mel_bins": 128, "attention_bias": False, "convolution_bias": False, "scale_input": False}
SEQ2SEQ = "AutoModelForSpeechSeq2Seq"
SHAPES = {  # by preset
    "qwen3-asr-1.7b": Shape(
        builders.qwen3_asr,
        SEQ2SEQ,
        {"vocab_size": 151_936, "audio_config": {"output_dim": 2048}, "text_config": QWEN_LLM},
        WHISPER_TOKENS_PER_S,
    ),
    "cohere-transcribe-03-2026": Shape(builders.cohere_asr, SEQ2SEQ, {"vocab_size": 16_384}, CANARY_TOKENS_PER_S),
    "whisper-large-v3-turbo": Shape(builders.whisper, SEQ2SEQ, TURBO | {"vocab_size": 51_866}, WHISPER_TOKENS_PER_S),
    "parakeet-tdt-0.6b-v3": Shape(
        builders.parakeet_tdt, "AutoModelForTDT", {"vocab_size": 8193, "encoder_config": TDT_ENCODER}, None
    ),
}


@torch.no_grad()
def write_random_model(shape: Shape, folder: Path, device: str) -> None:
    """Save a model that writes no special token, and so never ends an answer. It is initialized on `device`."""
    config, generation = shape.builder(folder, **shape.sizes)
    torch.manual_seed(0)
    with torch.device(device):
        model = getattr(hf, shape.auto_class).from_config(config, dtype=torch.bfloat16)
    model.generation_config = hf.GenerationConfig(**generation)
    is_transducer = hasattr(model, "joint")
    head = model.joint.head if is_transducer else model.get_output_embeddings()
    special = list(hf.AutoTokenizer.from_pretrained(folder, config=config).added_tokens_decoder)
    head.weight[special] *= MUTED
    if is_transducer:
        head.bias[config.vocab_size + TDT_DURATION] = CERTAIN
    model.save_pretrained(folder)
