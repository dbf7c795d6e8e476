"""Each family's processor and `generate`, called as the leaderboard's runner does, by none of the package's code."""

import re

import soxr
import torch

from bench.records import SAMPLE_RATE

MAX_NEW_TOKENS = 24
INSTRUCTION = "Transcribe."  # for the assistants that are asked in words
CHATS = ("gemma4", "gemma4_unified", "qwen2_audio")
STREAMING = ("voxtral_realtime", "kyutai_speech_to_text")
TOLD_THE_LANGUAGE = ("qwen3_asr", "cohere_asr_v2", "fun_asr_nano", "omniasr")
READINGS = {
    "qwen3_asr": {"return_format": "transcription_only"},
    "vibevoice_asr": {"return_format": "transcription_only"},
    "audioflamingo3": {"strip_prefix": True},
}


def request(kind, processor, clips):
    rate = processor.feature_extractor.sampling_rate
    clips = [clip if rate == SAMPLE_RATE else soxr.resample(clip, SAMPLE_RATE, rate) for clip in clips]
    if kind == "voxtral":
        return processor.apply_transcription_request(clips, kind, language="en", sampling_rate=rate, format="wav")
    if hasattr(processor, "apply_transcription_request"):
        language = {"language": "en"} if kind in TOLD_THE_LANGUAGE else {}
        return processor.apply_transcription_request(clips, return_tensors="pt", **language)
    if kind in CHATS:
        turns = [[{"type": "audio", "audio": clip}, {"type": "text", "text": INSTRUCTION}] for clip in clips]
        chats = [[{"role": "user", "content": turn}] for turn in turns]
        return processor.apply_chat_template(
            chats, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )
    options = {"language": "en", "punctuation": False} if kind == "cohere_asr" else {}
    options |= {"language": "en-US"} if kind == "nemotron3_5_asr" else {}
    return processor(audio=clips, sampling_rate=rate, return_tensors="pt", **options)


def search_options(kind, processor, clip):
    options = {"do_sample": False, "max_new_tokens": MAX_NEW_TOKENS}
    if kind in STREAMING:
        del options["max_new_tokens"]
    elif kind == "moonshine_streaming":
        options["max_new_tokens"] = min(MAX_NEW_TOKENS, int(len(clip) * 6.5 // SAMPLE_RATE + 2))
    elif kind.startswith("seamless"):
        options["tgt_lang"] = "eng"
    elif kind.startswith("gemma"):
        options["suppress_tokens"] = [processor.tokenizer.vocab["<|channel>"]]
    return options


def transcribe(model, processor, clip):
    kind = model.config.model_type
    inputs = request(kind, processor, [clip]).to(model.device, model.dtype)
    if hasattr(model, "joint"):  # no limit: it would count blanks
        return processor.decode(model.generate(**inputs).sequences, skip_special_tokens=True)[0]
    if kind == "omniasr_ctc":
        return processor.decode(model.generate(**inputs), skip_special_tokens=True)[0]
    torch.manual_seed(42)  # VibeVoice adds noise
    ids = model.generate(**inputs, **search_options(kind, processor, clip))
    ids = ids[:, inputs["input_ids"].shape[1] :] if "input_ids" in inputs else ids
    if kind.startswith("cohere_asr"):
        chunks = {"audio_chunk_index": inputs["audio_chunk_index"]} | (
            {"language": "en"} if kind == "cohere_asr" else {}
        )
        return re.sub(r"[()\s]+", " ", processor.decode(ids, skip_special_tokens=True, **chunks)[0])
    return processor.decode(ids, skip_special_tokens=True, **READINGS.get(kind, {}))[0]
