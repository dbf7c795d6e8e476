"""GLM-ASR, on either engine."""

from bench.config.run import RunConfig
from bench.errors import UserError
from bench.systems.audio_llm.call import AudioLLMCall
from bench.systems.audio_llm.system import WINDOW_S, WindowedAudioLLM
from bench.systems.glm_asr.encoder import Encoder
from bench.systems.source import Source


def _heard_s(source: Source) -> float:
    """The processor drops all audio past this."""
    return source.processor.max_audio_len // WINDOW_S * WINDOW_S


class Call(AudioLLMCall):
    """The prompt names no language."""

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        super().check(source, config)
        if (config.model.max_clip_s or 0) > _heard_s(source):
            raise UserError(f"{source.name} drops audio past {_heard_s(source):g} s: lower model.max_clip_s")


class GlmAsr(WindowedAudioLLM):
    """GLM-ASR-Nano."""

    Call = Call
    Encoder = Encoder

    @classmethod
    def unsupported_trait(cls, source: Source) -> str | None:
        encoder = source.config.audio_config
        if encoder.model_type != "glmasr_encoder":
            return f"a {encoder.model_type}"
        if encoder.num_key_value_heads != encoder.num_attention_heads:
            return "grouped keys in its encoder"
        return super().unsupported_trait(source)

    @classmethod
    def max_clip_s(cls, source: Source, config: RunConfig) -> float:
        return min(super().max_clip_s(source, config), _heard_s(source))
