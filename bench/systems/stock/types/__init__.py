"""What each type that runs on stock transformers needs, by the `model_type` in config.json."""

from bench.systems.stock.types import chat, encoder_decoders, requests, streaming
from bench.systems.stock.types.base import TypeCall

CALLS: dict[str, type[TypeCall]] = {
    "audioflamingo3": requests.AudioFlamingo,
    "cohere_asr_v2": encoder_decoders.CohereV2,
    "fun_asr_nano": requests.FunASR,
    "gemma4": chat.Gemma,
    "gemma4_unified": chat.Gemma,
    "kyutai_speech_to_text": streaming.Kyutai,
    "moonshine_streaming": encoder_decoders.MoonshineStreaming,
    "nemo_speechlm": requests.NemotronTranscribe,
    "omniasr": requests.OmniASR,
    "qwen2_audio": chat.Qwen2Audio,
    "seamless_m4t": encoder_decoders.Seamless,
    "seamless_m4t_v2": encoder_decoders.Seamless,
    "vibevoice_asr": requests.VibeVoice,
    "voxtral_realtime": streaming.VoxtralRealtime,
}
