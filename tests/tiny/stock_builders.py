"""Builders, as in `builders`, for the types that run only on stock transformers."""

import json

import transformers as hf

from tests.tiny.builders import SEQ2SEQ, STACK, WHISPER, tekken
from tools.speed.random_weights.builders import NEMO_TOKENS, QWEN_TEMPLATE, SAY
from tools.speed.random_weights.vocabulary import byte_level, sentencepiece

MULTIMODAL = "AutoModelForMultimodalLM"
QWEN_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|audio_start|>", "<|audio_end|>", "<|audio_pad|>"]
WAV2VEC2 = STACK | {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
OMNI_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]
OMNI_TEMPLATE = (
    "{% set c = messages[0].content[-1] %}<extra_id_1><|lang:{{ c.language if c.type == 'language' else 'auto' }}|><s>"
)
COHERE_TEMPLATE = (
    "{% set c = messages[0].content[-1] %}<|startofcontext|><|startoftranscript|><|{{ c.language }}|>"
    "<|{{ 'noitn' if c.transcript_mode == 'verbatim' else 'itn' }}|>"
)
FUN_TEMPLATE = QWEN_TEMPLATE.replace("c.text if", "c.language if c.type == 'language' else c.text if")
GEMMA_TEMPLATE = SAY.replace("AUDIO", "<|audio|>") + (
    "<bos>{% for m in messages %}<|turn>{{ m.role }}\n{{ say(m) }}<turn|>\n{% endfor %}<|turn>model\n"
)


def qwen_parts(**text):
    """A chat tokenizer, the settings of a language model for it, its audio token and its generation settings."""
    tokenizer = byte_level(QWEN_TOKENS, eos_token="<|im_end|>", padding_side="left")
    pad, _, end, _, _, slot = tokenizer.convert_tokens_to_ids(QWEN_TOKENS)
    text = STACK | {"vocab_size": len(tokenizer), "num_key_value_heads": 2, "head_dim": 16} | text
    return tokenizer, text, slot, {"eos_token_id": end, "pad_token_id": pad}


def moss(kind, folder):
    tokenizer, text, slot, ids = qwen_parts()
    features = hf.MossTranscribeDiarizeFeatureExtractor()
    hf.MossTranscribeDiarizeProcessor(features, tokenizer, QWEN_TEMPLATE).save_pretrained(folder)
    return hf.MossTranscribeDiarizeConfig(audio_config=WHISPER, text_config=text, audio_token_id=slot), ids


def fun(kind, folder):
    tokenizer, text, slot, ids = qwen_parts()
    processor = hf.FunAsrNanoProcessor(hf.FunAsrNanoFeatureExtractor(), tokenizer, FUN_TEMPLATE, "<|audio_pad|>")
    processor.save_pretrained(folder)
    parts = {"audio_config": STACK | {"num_timestamp_prediction_layers": 1}, "text_config": text}
    parts["adaptor_config"] = STACK | {"intermediate_size": 16, "projector_hidden_size": 64}
    return hf.FunAsrNanoConfig(**parts, audio_token_id=slot), ids


def flamingo(kind, folder):
    tokenizer, text, slot, ids = qwen_parts()
    processor = hf.AudioFlamingo3Processor(hf.WhisperFeatureExtractor(128), tokenizer, QWEN_TEMPLATE, "<|audio_pad|>")
    processor.save_pretrained(folder)
    return hf.AudioFlamingo3Config(audio_config=WHISPER, text_config=text, audio_token_id=slot), ids


def qwen2_audio(kind, folder):
    tokenizer, text, slot, ids = qwen_parts()
    marks = "<|audio_pad|>", "<|audio_start|>", "<|audio_end|>"
    hf.Qwen2AudioProcessor(hf.WhisperFeatureExtractor(128), tokenizer, QWEN_TEMPLATE, *marks).save_pretrained(folder)
    encoder = {"d_model": 32, "encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 64}
    return hf.Qwen2AudioConfig(audio_config=encoder, text_config=text, audio_token_index=slot), ids


def vibevoice(kind, folder):
    tokenizer, text, slot, ids = qwen_parts()
    template = QWEN_TEMPLATE.replace("<|audio_end|>", "<|audio_end|><|AUDIO_DURATION|>")
    marks = "<|audio_pad|>", "<|audio_start|>", "<|audio_end|>"
    features = hf.VibeVoiceAcousticTokenizerFeatureExtractor()
    hf.VibeVoiceAsrProcessor(features, tokenizer, template, *marks).save_pretrained(folder)
    encoder = {"hidden_size": 16, "num_filters": 2, "depths": [1] * 7, "ffn_expansion": 1}
    encoders = {f"{side}_tokenizer_encoder_config": dict(encoder) for side in ("acoustic", "semantic")}
    return hf.VibeVoiceAsrConfig(**encoders, text_config=text, audio_token_id=slot), ids


def nemotron_transcribe(kind, folder):
    mamba = {"mamba_num_heads": 8, "mamba_head_dim": 16, "n_groups": 2, "ssm_state_size": 8, "chunk_size": 16}
    experts = {"n_routed_experts": 4, "moe_intermediate_size": 32, "moe_shared_expert_intermediate_size": 32}
    tokenizer, text, slot, ids = qwen_parts(hybrid_override_pattern="M*E", **mamba, **experts)
    del text["num_hidden_layers"]
    features = hf.NemotronAsrStreamingFeatureExtractor(128)
    template = QWEN_TEMPLATE + "{% if enable_thinking %}<think>{% endif %}"
    processor = hf.Nemotron3_5TranscribeProcessor(features, tokenizer, tokenizer, template, "<|audio_pad|>")
    processor.save_pretrained(folder)
    speakers = {"audio_config": STACK, "head_config": {"audio_hidden_size": 64, "hidden_size": 16}}
    speakers |= {"chunk_length": 40, "chunk_left_context": 4, "chunk_right_context": 4}
    parts = {"audio_config": {"asr_config": STACK, "diarization_config": speakers}, "text_config": text}
    parts["word_timestamp_config"] = STACK | {"vocab_size": 8, "blank_token_id": 7}
    return hf.Nemotron3_5TranscribeConfig(**parts, audio_token_id=slot), ids


def omniasr(kind, folder):
    roles = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "padding_side": "left"}
    if kind == "omniasr_ctc":
        tokenizer = sentencepiece(hf.ParakeetTokenizer, OMNI_TOKENS, [], **roles)
        hf.OmniASRCTCProcessor(hf.OmniASRFeatureExtractor(), tokenizer).save_pretrained(folder)
        return hf.OmniASRCTCConfig(audio_config=WAV2VEC2, vocab_size=len(tokenizer)), {}
    added = ["<extra_id_1>", *(f"<|lang:{code}|>" for code in ("auto", "eng_latn", "deu_latn", "cmn_hans", "cmn_hant"))]
    tokenizer = sentencepiece(hf.TokenizersBackend, OMNI_TOKENS, added, **roles)
    hf.OmniASRProcessor(hf.OmniASRFeatureExtractor(), tokenizer, OMNI_TEMPLATE).save_pretrained(folder)
    text = STACK | {"vocab_size": len(tokenizer), "num_key_value_heads": 4}
    config = hf.OmniASRConfig(audio_config=WAV2VEC2, text_config=text, audio_token_id=tokenizer.vocab[added[0]])
    return config, {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}


def cohere_v2(kind, folder):
    roles = {"pad_token": "<pad>", "bos_token": "<|startoftranscript|>", "eos_token": "<|endoftext|>"}
    tokenizer = sentencepiece(hf.TokenizersBackend, NEMO_TOKENS, [], **roles)
    hf.CohereAsrV2Processor(hf.CohereAsrFeatureExtractor(), tokenizer, tokenizer, COHERE_TEMPLATE).save_pretrained(
        folder
    )
    ids = {"pad_token_id": 2, "eos_token_id": 3, "bos_token_id": 4, "decoder_start_token_id": tokenizer.vocab["▁"]}
    parts = {
        "encoder_config": STACK | {"subsampling_conv_channels": 16},
        "decoder_config": STACK | {"vocab_size": len(tokenizer), "num_key_value_heads": 2, "head_dim": 16},
        "alignment_head_config": {
            "word_timestamp_layer": 0,
            "word_boundary_layer": 1,
            "hidden_size": 8,
            "vocab_size": 8,
        },
    }
    return hf.CohereAsrV2Config(**parts, vocab_size=len(tokenizer), **ids), ids


def gemma(kind, folder):
    marks = {"image_token": "<|image|>", "boi_token": "<|image>", "eoi_token": "<image|>"}
    marks |= {"audio_token": "<|audio|>", "boa_token": "<|audio>", "eoa_token": "<audio|>"}
    added = ["<|turn>", "<turn|>", "<|channel>", "<|video|>", *marks.values()]
    roles = {"pad_token": "<pad>", "eos_token": "<eos>", "bos_token": "<bos>", "extra_special_tokens": marks}
    tokenizer = sentencepiece(hf.TokenizersBackend, ["<pad>", "<eos>", "<bos>", "<unk>"], added, **roles)
    size = len(tokenizer)
    text = STACK | {"vocab_size": size, "num_key_value_heads": 2, "head_dim": 16, "global_head_dim": 16}
    text |= {"sliding_window": 32, "layer_types": ["sliding_attention", "full_attention"]}
    name, audio = "Gemma4Unified", {}
    if kind == "gemma4":
        name = "Gemma4"
        text |= {"vocab_size_per_layer_input": size, "hidden_size_per_layer_input": 8}
        audio = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "output_proj_dims": 32}
        audio |= {"subsampling_conv_channels": [128, 8], "use_clipped_linears": False}
    features, images, videos = (
        getattr(hf, name + part)() for part in ("AudioFeatureExtractor", "ImageProcessor", "VideoProcessor")
    )
    getattr(hf, f"{name}Processor")(features, images, tokenizer, videos, GEMMA_TEMPLATE).save_pretrained(folder)
    slots = {f"{medium}_token_id": tokenizer.vocab[f"<|{medium}|>"] for medium in ("image", "video", "audio")}
    config = hf.AutoConfig.for_model(kind, text_config=text, audio_config=audio, **slots)
    return config, {"pad_token_id": 0, "eos_token_id": [1, tokenizer.vocab["<turn|>"]], "do_sample": True}


def seamless(kind, folder):
    roles = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    codes = ("eng", "deu", "cmn", "cmn_Hant")
    added = [f"__{code}__" for code in codes]
    tokenizer = sentencepiece(hf.TokenizersBackend, ["<pad>", "<unk>", "<s>", "</s>"], added, **roles)
    hf.SeamlessM4TProcessor(hf.SeamlessM4TFeatureExtractor(), tokenizer).save_pretrained(folder)
    sizes = {"decoder_layers": 2, "decoder_ffn_dim": 128, "decoder_attention_heads": 4, "speech_encoder_layers": 2}
    sizes |= {"speech_encoder_attention_heads": 4, "speech_encoder_intermediate_size": 128, "hidden_size": 64}
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "decoder_start_token_id": 3}
    ids["text_decoder_lang_to_code_id"] = dict(zip(codes, tokenizer.convert_tokens_to_ids(added), strict=True))
    return hf.AutoConfig.for_model(kind, vocab_size=len(tokenizer), scale_embedding=False, **sizes), ids


def voxtral_realtime(kind, folder):
    audio = {"transcription_format": "streaming", "transcription_delay_ms": 480, "streaming_n_left_pad_tokens": 4}
    vocabulary = tekken(streaming_look_ahead_ms=2.5, streaming_look_back_ms=52.5, **audio)
    (folder / "tekken.json").write_text(json.dumps(vocabulary))
    hf.VoxtralRealtimeFeatureExtractor().save_pretrained(folder)
    text = STACK | {"vocab_size": vocabulary["config"]["default_vocab_size"], "num_key_value_heads": 2, "head_dim": 16}
    config = hf.VoxtralRealtimeConfig(audio_config=STACK | {"head_dim": 16, "sliding_window": 40}, text_config=text)
    return config, {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 11}


def kyutai(kind, folder):
    tokenizer = sentencepiece(hf.TokenizersBackend, ["<unk>", "<s>", "</s>", "<pad>"], [], pad_token="<pad>")
    features = hf.KyutaiSpeechToTextFeatureExtractor(audio_delay_seconds=0.1, audio_silence_prefix_seconds=0.1)
    hf.KyutaiSpeechToTextProcessor(features, tokenizer).save_pretrained(folder)
    codec = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_filters": 2, "head_dim": 8}
    codec |= {"num_attention_heads": 2, "num_key_value_heads": 2, "codebook_size": 16, "codebook_dim": 8}
    codec |= {"num_quantizers": 2, "vector_quantization_hidden_dimension": 8, "upsample_groups": 16}
    size = len(tokenizer)
    ids = {"bos_token_id": 1, "pad_token_id": 3}
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "ffn_dim": 128}
    audio = {"num_codebooks": 2, "codebook_vocab_size": 17, "audio_bos_token_id": 16, "audio_pad_token_id": size + 34}
    config = hf.KyutaiSpeechToTextConfig(codec_config=hf.MimiConfig(**codec), vocab_size=size, **sizes, **audio, **ids)
    generation = {"audio_window_size": 1, "codec_cache_implementation": "sliding_window", "codec_use_cache": True}
    return config, ids | generation


BUILDERS = {
    "audio-flamingo": ("audioflamingo3", flamingo, "AutoModelForSeq2SeqLM"),
    "cohere-transcribe-2": ("cohere_asr_v2", cohere_v2, SEQ2SEQ),
    "fun-asr": ("fun_asr_nano", fun, SEQ2SEQ),
    "gemma": ("gemma4", gemma, MULTIMODAL),
    "gemma-unified": ("gemma4_unified", gemma, MULTIMODAL),
    "kyutai": ("kyutai_speech_to_text", kyutai, SEQ2SEQ),
    "moss": ("moss_transcribe_diarize", moss, MULTIMODAL),
    "nemotron-transcribe": ("nemo_speechlm", nemotron_transcribe, MULTIMODAL),
    "omniasr-ctc": ("omniasr_ctc", omniasr, "AutoModelForCTC"),
    "omniasr-llm": ("omniasr", omniasr, SEQ2SEQ),
    "qwen2-audio": ("qwen2_audio", qwen2_audio, MULTIMODAL),
    "seamless": ("seamless_m4t", seamless, SEQ2SEQ),
    "seamless-v2": ("seamless_m4t_v2", seamless, SEQ2SEQ),
    "vibevoice": ("vibevoice_asr", vibevoice, SEQ2SEQ),
    "voxtral-realtime": ("voxtral_realtime", voxtral_realtime, SEQ2SEQ),
}
