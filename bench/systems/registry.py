"""Which family runs a checkpoint. A family is imported only when it is needed, and imports no other."""

import pkgutil

from transformers.models.auto import modeling_auto

from bench.errors import UserError
from bench.systems.base import System
from bench.systems.source import Source
from bench.systems.stock import refusals
from bench.systems.stock.types import CALLS

FAMILIES = {  # by the `model_type` in config.json
    "canary": "bench.systems.canary.system:Canary",
    "cohere_asr": "bench.systems.canary.system:Cohere",
    "glmasr": "bench.systems.glm_asr.system:GlmAsr",
    "granite_speech": "bench.systems.granite.system:Granite",
    "granite_speech_plus": "bench.systems.granite.system:Granite",
    "granite_speech5_ctc": "bench.systems.granite_ctc.system:GraniteCTC",
    "moss_transcribe_diarize": "bench.systems.moss.system:Moss",
    "parakeet_ctc": "bench.systems.parakeet.ctc:ParakeetCTC",
    "parakeet_rnnt": "bench.systems.parakeet.transducer:ParakeetTransducer",
    "parakeet_tdt": "bench.systems.parakeet.transducer:ParakeetTransducer",
    "qwen3_asr": "bench.systems.qwen3_asr.system:Qwen3ASR",
    "voxtral": "bench.systems.voxtral.system:Voxtral",
    "wav2vec2": "bench.systems.wav2vec2.system:Wav2Vec2",
    "whisper": "bench.systems.whisper.system:Whisper",
}
STOCK_FAMILIES = {
    "nemotron3_5_asr": "bench.systems.stock.nemotron:NemotronStreaming",
    "nemotron_asr_streaming": "bench.systems.stock.nemotron:NemotronStreaming",
    "omniasr_ctc": "bench.systems.stock.omniasr_ctc:OmniCTC",
    **dict.fromkeys(CALLS, "bench.systems.stock.system:Stock"),
}
STOCK_CTC = "bench.systems.stock.ctc:CTC"
STOCK_SEQ2SEQ = "bench.systems.stock.seq2seq:Seq2Seq"


def family_of(source: Source, named: str | None) -> type[System]:
    """The class that `model.family` names, or else the one for the checkpoint's config."""
    if not named:
        return pkgutil.resolve_name(_built_in(source))
    try:
        family = pkgutil.resolve_name(named)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"model.family={named} cannot be imported ({error}): is its folder on PYTHONPATH?") from error
    if not (isinstance(family, type) and issubclass(family, System)):
        raise UserError(f"model.family={named} is not a subclass of bench.systems.base.System")
    return family


def _built_in(source: Source) -> str:
    families = STOCK_FAMILIES | FAMILIES
    refusals.refuse_known(source, families)
    model_type = source.config.model_type
    remote = getattr(source.config, "auto_map", {})
    if model_type in families:
        return families[model_type]
    if model_type in modeling_auto.MODEL_FOR_CTC_MAPPING_NAMES or "AutoModelForCTC" in remote:
        return STOCK_CTC
    if model_type in modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES or "AutoModelForSpeechSeq2Seq" in remote:
        return STOCK_SEQ2SEQ
    raise refusals.unknown(source)
