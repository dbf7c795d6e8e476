"""Which family runs a checkpoint, and on what."""

import os
import pkgutil

import torch
from transformers.models.auto import modeling_auto

from bench.config.choices import Dtype
from bench.config.run import RunConfig
from bench.errors import UserError
from bench.systems.base import System
from bench.systems.ctc import CTC, GraniteCTC
from bench.systems.granite import Granite
from bench.systems.seq2seq import Seq2Seq, Whisper
from bench.systems.source import Source


def family_of(source: Source, named: str | None) -> type[System]:
    if named:
        try:
            family = pkgutil.resolve_name(named)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(
                f"model.family={named} cannot be imported ({error}): is its folder on PYTHONPATH?"
            ) from error
        if not (isinstance(family, type) and issubclass(family, System)):
            raise UserError(f"model.family={named} is not a subclass of bench.systems.base.System")
        return family
    kind, remote = source.config.model_type, getattr(source.config, "auto_map", {})
    if kind in ("granite_speech", "granite_speech_plus"):
        return Granite
    if kind == "granite_speech5_ctc":
        return GraniteCTC
    if kind == "whisper":
        return Whisper
    if kind in modeling_auto.MODEL_FOR_CTC_MAPPING_NAMES or "AutoModelForCTC" in remote:
        return CTC
    if kind in modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES or "AutoModelForSpeechSeq2Seq" in remote:
        return Seq2Seq
    raise UserError(f"{source.name} is a {kind} model, not Granite Speech, a speech seq2seq model or a CTC model")


def device_of(config: RunConfig) -> torch.device:
    name = config.device if config.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # under torchrun, a device for each worker
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device("cpu")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise UserError(f"device={name} is not auto, cpu, cuda or cuda:N")
    if int(number or 0) >= torch.cuda.device_count():
        raise UserError(f"device={name}, but torch sees {torch.cuda.device_count()} CUDA devices")
    return torch.device("cuda", int(number or 0))


def dtype_of(config: RunConfig, device: torch.device) -> Dtype:
    if config.dtype != "auto":
        return config.dtype
    # GPUs before Ampere have no bfloat16 arithmetic.
    return (
        Dtype.bfloat16
        if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
        else Dtype.float32
    )
