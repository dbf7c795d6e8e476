"""Each family's processor and `generate`, called as the leaderboard's runner does, by none of the package's code."""

import re

from bench.records import SAMPLE_RATE

MAX_NEW_TOKENS = 24


def request(kind, processor, clips):
    if kind == "voxtral":
        return processor.apply_transcription_request(
            clips, kind, language="en", sampling_rate=SAMPLE_RATE, format="wav"
        )
    if hasattr(processor, "apply_transcription_request"):
        return processor.apply_transcription_request(clips, **({"language": "en"} if kind == "qwen3_asr" else {}))
    options = {"language": "en", "punctuation": False} if kind == "cohere_asr" else {}
    options |= {"language": "en-US"} if kind == "nemotron3_5_asr" else {}
    return processor(clips, sampling_rate=SAMPLE_RATE, return_tensors="pt", **options)


def transcribe(model, processor, clip):
    kind, limit = model.config.model_type, MAX_NEW_TOKENS
    inputs = request(kind, processor, [clip]).to(model.dtype)
    if hasattr(model, "joint"):  # no limit: it would count blanks
        return processor.decode(model.generate(**inputs).sequences, skip_special_tokens=True)[0]
    if kind == "moonshine_streaming":
        limit = min(limit, int(len(clip) * 6.5 // SAMPLE_RATE + 2))
    ids = model.generate(**inputs, max_new_tokens=limit)
    ids = ids[:, inputs["input_ids"].shape[1] :] if "input_ids" in inputs else ids
    if kind == "qwen3_asr":
        return processor.decode(ids, return_format="transcription_only")[0]
    if kind == "cohere_asr":
        chunks = inputs["audio_chunk_index"]
        text = processor.decode(ids, skip_special_tokens=True, audio_chunk_index=chunks, language="en")[0]
        return re.sub(r"[()\s]+", " ", text)
    return processor.decode(ids, skip_special_tokens=True)[0]
