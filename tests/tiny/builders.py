"""Each builder saves a family's processor, and gives its model's config and generation settings."""

import base64
import json

import transformers as hf

from bench.records import SAMPLE_RATE
from tools.speed.random_weights import builders
from tools.speed.random_weights.builders import NEMO_IDS, SAY
from tools.speed.random_weights.vocabulary import PIECES, byte_level, sentencepiece

STACK = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
CONFORMER = STACK | {"hidden_size": 48, "num_mel_bins": 128, "subsampling_conv_channels": 16, "scale_input": False}
WHISPER = STACK | {"hidden_size": 32, "num_attention_heads": 2}  # four frames side by side fill intermediate_size
QWEN_ENCODER = {"d_model": 48, "encoder_layers": 2, "encoder_attention_heads": 4, "encoder_ffn_dim": 128}
QWEN = {
    "audio_config": QWEN_ENCODER | {"downsample_hidden_size": 16, "output_dim": 64},
    "text_config": STACK | {"num_key_value_heads": 2, "head_dim": 32},
}
GLM_TEMPLATE = SAY.replace("AUDIO", "<|begin_of_audio|><|pad|><|end_of_audio|><|user|>\\n") + (
    "{% for m in messages %}<|{{ m.role }}|>\n{{ say(m) | trim }}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>\n{% endif %}"
)
CANARY_TEMPLATE = (
    "{% set c = messages[0].content[-1] %}<|startofcontext|><|startoftranscript|><|emo:undefined|>"
    "<|{{ c.source_language }}|><|{{ c.target_language }}|><|{{ 'pnc' if c.punctuation else 'nopnc' }}|>"
    "<|noitn|><|notimestamp|><|nodiarize|>"
)


def transducer(kind, folder):
    encoder, extra = CONFORMER | {"attention_bias": False, "convolution_bias": False}, {}
    if kind == "parakeet_tdt":
        return builders.parakeet_tdt(folder, encoder_config=encoder, decoder_hidden_size=64)
    tokenizer = sentencepiece(hf.ParakeetTokenizer, ["<unk>"], ["<blank>"], pad_token="<unk>")
    if kind == "parakeet_rnnt":
        processor = hf.ParakeetProcessor(hf.ParakeetFeatureExtractor(80), tokenizer, decoder_type="rnnt")
        encoder = CONFORMER | {"num_mel_bins": 80, "scale_input": True}
    elif kind == "nemotron_asr_streaming":
        processor = hf.NemotronAsrStreamingProcessor(hf.NemotronAsrStreamingFeatureExtractor(128), tokenizer)
    else:
        features = hf.NemotronAsrStreamingFeatureExtractor(128)
        processor = hf.Nemotron3_5AsrProcessor(features, tokenizer, supported_num_lookahead_tokens=[3, 0, 6, 13])
        encoder |= {"sliding_window": 57, "default_num_lookahead_tokens": 3}
        extra = {"prompt_intermediate_size": 96}
    processor.save_pretrained(folder)
    return builders.transducer(kind, tokenizer, encoder_config=encoder, decoder_hidden_size=64, **extra)


def qwen(kind, folder):
    return builders.qwen3_asr(folder, **QWEN)


def glm(kind, folder):
    names = ("endoftext", "system", "user", "assistant", "observation", "pad", "begin_of_audio", "end_of_audio")
    special = [f"<|{name}|>" for name in names]
    roles = {"eos_token": special[0], "pad_token": special[0]}
    tokenizer = hf.TokenizersBackend(tokenizer_object=byte_level(special).backend_tokenizer, **roles)
    hf.GlmAsrProcessor(hf.WhisperFeatureExtractor(128), tokenizer, GLM_TEMPLATE).save_pretrained(folder)
    end, _, user, _, observation, slot, _, _ = tokenizer.convert_tokens_to_ids(special)
    ids = {"eos_token_id": [end, user, observation]}
    text = STACK | ids | {"vocab_size": len(tokenizer), "num_key_value_heads": 1}
    encoder = WHISPER | {"model_type": "glmasr_encoder"}
    return hf.GlmAsrConfig(audio_config=encoder, text_config=text, audio_token_id=slot, tie_word_embeddings=False), ids


def tekken(**audio):
    """The contents of Mistral's tokenizer file, with these audio settings."""
    named = {0: "<unk>", 1: "<s>", 2: "</s>", 3: "[INST]", 4: "[/INST]", 5: "[AVAILABLE_TOOLS]", 11: "<pad>"}
    named |= {6: "[/AVAILABLE_TOOLS]", 7: "[TOOL_RESULTS]", 8: "[/TOOL_RESULTS]", 9: "[TOOL_CALLS]", 14: "[PREFIX]"}
    named |= {16: "[SUFFIX]", 17: "[SYSTEM_PROMPT]", 18: "[/SYSTEM_PROMPT]", 19: "[TOOL_CONTENT]", 24: "[AUDIO]"}
    named |= {25: "[BEGIN_AUDIO]", 32: "[STREAMING_PAD]", 33: "[STREAMING_WORD]", 34: "[TRANSCRIBE]"}
    special = [{"rank": n, "token_str": named.get(n, f"<SPECIAL_{n}>"), "is_control": True} for n in range(40)]
    pieces = [base64.b64encode(piece.encode("latin-1")).decode() for piece in [*map(chr, range(256)), *PIECES]]
    vocab = [{"rank": n, "token_bytes": piece, "token_str": None} for n, piece in enumerate(pieces)]
    size = len(special) + len(vocab)
    config = {"pattern": r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+", "version": "v7", "num_vocab_tokens": len(vocab)}
    config |= {"default_vocab_size": size, "default_num_special_tokens": len(special)}
    audio |= {"sampling_rate": SAMPLE_RATE, "frame_rate": 12.5}
    audio["audio_encoding_config"] = {"num_mel_bins": 128, "hop_length": 160, "window_size": 400}
    return {"config": config, "vocab": vocab, "special_tokens": special, "audio": audio}


def voxtral(kind, folder):
    vocabulary = tekken(chunk_length_s=30.0)
    hf.WhisperFeatureExtractor(128).save_pretrained(folder)
    (folder / "tekken.json").write_text(json.dumps(vocabulary))
    size = vocabulary["config"]["default_vocab_size"]
    text = STACK | {"vocab_size": size, "num_key_value_heads": 2, "head_dim": 32}
    ids = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 11}
    return hf.VoxtralConfig(audio_config=WHISPER, text_config=text, audio_token_id=24), ids


def prompted(kind, folder):
    decoder = STACK | {"num_key_value_heads": 4, "head_dim": 16}
    if kind == "cohere_asr":
        return builders.cohere_asr(folder, encoder_config=dict(CONFORMER), **decoder)  # transformers 5.17 writes in it
    tokenizer = builders.nemo_tokenizer()
    decoder["vocab_size"] = len(tokenizer)
    ids = NEMO_IDS | {"decoder_start_token_id": 7}
    hf.CanaryProcessor(hf.ParakeetFeatureExtractor(128), tokenizer, CANARY_TEMPLATE).save_pretrained(folder)
    return hf.CanaryConfig(encoder_config=CONFORMER | STACK, decoder_config=decoder, vocab_size=len(tokenizer)), ids


def moonshine(kind, folder):
    tokenizer = sentencepiece(hf.TokenizersBackend, ["<unk>", "<s>", "</s>"], [], pad_token="<unk>")
    features = hf.Wav2Vec2FeatureExtractor(do_normalize=False, return_attention_mask=True)
    hf.MoonshineStreamingProcessor(features, tokenizer).save_pretrained(folder)
    encoder = STACK | {"hidden_size": 48, "num_key_value_heads": 4, "head_dim": 8}
    encoder |= {"sliding_windows": [[16, 4], [16, 0]]}
    decoder = STACK | {"hidden_size": 80, "num_key_value_heads": 4, "vocab_size": len(tokenizer)}
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    return hf.MoonshineStreamingConfig(encoder_config=encoder, **decoder, **ids), ids


SEQ2SEQ = "AutoModelForSpeechSeq2Seq"
BUILDERS = {  # the model type, its builder and its auto class
    "parakeet-tdt": ("parakeet_tdt", transducer, "AutoModelForTDT"),
    "parakeet-rnnt": ("parakeet_rnnt", transducer, "AutoModelForRNNT"),
    "nemotron-speech-streaming-en": ("nemotron_asr_streaming", transducer, "AutoModelForRNNT"),
    "nemotron-3.5-asr-streaming": ("nemotron3_5_asr", transducer, "AutoModelForRNNT"),
    "qwen3-asr": ("qwen3_asr", qwen, SEQ2SEQ),
    "glm-asr": ("glmasr", glm, "AutoModelForMultimodalLM"),
    "voxtral": ("voxtral", voxtral, SEQ2SEQ),
    "cohere-transcribe": ("cohere_asr", prompted, SEQ2SEQ),
    "canary": ("canary", prompted, SEQ2SEQ),
    "moonshine-streaming": ("moonshine_streaming", moonshine, SEQ2SEQ),
}
