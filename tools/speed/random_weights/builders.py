"""Checkpoints without weights, of any size, with their families' special tokens and prompts.

Each builder saves a processor into the folder, and gives the model's config and its generation settings. `sizes` go to
the config. Without a `vocab_size`, the vocabulary is the smallest.
"""

from pathlib import Path
from typing import Any

import transformers as hf

from tools.speed.random_weights import vocabulary
from tools.speed.random_weights.vocabulary import WHISPER_LANGUAGES, WHISPER_TOKENS, byte_level, sentencepiece

NEMO_TOKENS = ["<unk>", "<|nospeech|>", "<pad>", "<|endoftext|>", "<|startoftranscript|>", "<|pnc|>", "<|nopnc|>"]
NEMO_TOKENS += [f"<|{name}|>" for name in ("startofcontext", "itn", "noitn", "timestamp", "notimestamp", "diarize")]
NEMO_TOKENS += [f"<|{name}|>" for name in ("nodiarize", "emo:undefined", "de", "en", "es", "fr")]
NEMO_IDS = {"pad_token_id": 2, "eos_token_id": 3, "bos_token_id": 4}
SAY = (
    "{% macro say(m) %}{% if m.content is string %}{{ m.content }}{% else %}{% for c in m.content %}"
    "{{ c.text if c.type == 'text' else 'AUDIO' }}{% endfor %}{% endif %}{% endmacro %}"
)
QWEN_TEMPLATE = SAY.replace("AUDIO", "<|audio_start|><|audio_pad|><|audio_end|>") + (
    "{% if messages[0].role != 'system' %}<|im_start|>system\n<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ say(m) }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WHISPER_WINDOW_S = 30

Built = tuple[Any, dict[str, Any]]


def qwen3_asr(folder: Path, audio_config: dict, text_config: dict, vocab_size: int = 0) -> Built:
    """Qwen3-ASR."""
    audio = {"audio_bos_token": "<|audio_start|>", "audio_eos_token": "<|audio_end|>", "audio_token": "<|audio_pad|>"}
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *audio.values()]
    tokenizer = byte_level(special, vocab_size - 1, eos_token="<|im_end|>", extra_special_tokens=audio)
    tokenizer.add_tokens(["<asr_text>"])  # not special: it survives decoding, and the processor splits on it
    hf.Qwen3ASRProcessor(hf.Qwen3ASRFeatureExtractor(), tokenizer, QWEN_TEMPLATE).save_pretrained(folder)
    end, _, stop, _, _, slot = tokenizer.convert_tokens_to_ids(special)
    ids = {"eos_token_id": [end, stop], "pad_token_id": stop}
    text = text_config | {"vocab_size": len(tokenizer), "rope_theta": 1e6, "tie_word_embeddings": True}
    return hf.Qwen3ASRConfig(audio_config=audio_config, text_config=text, audio_token_id=slot, **ids), ids


def nemo_tokenizer(vocab_size: int = 0) -> Any:
    """That of Canary and of Cohere Transcribe."""
    roles = {"pad_token": "<pad>", "bos_token": "<|startoftranscript|>", "eos_token": "<|endoftext|>"}
    return sentencepiece(hf.TokenizersBackend, NEMO_TOKENS, [], vocab_size, **roles)


def cohere_asr(folder: Path, vocab_size: int = 0, **sizes: Any) -> Built:
    """Cohere Transcribe 03-2026."""
    tokenizer = nemo_tokenizer(vocab_size)
    hf.CohereAsrProcessor(hf.CohereAsrFeatureExtractor(), tokenizer).save_pretrained(folder)
    generation = NEMO_IDS | {"decoder_start_token_id": tokenizer.convert_tokens_to_ids("▁")}
    return hf.CohereAsrConfig(vocab_size=len(tokenizer), **sizes), generation


def transducer(model_type: str, tokenizer: Any, **sizes: Any) -> Built:
    """For any transducer whose blank is its tokenizer's last token. It saves nothing."""
    blank, pad = len(tokenizer) - 1, tokenizer.pad_token_id
    config = hf.AutoConfig.for_model(model_type, vocab_size=blank + 1, blank_token_id=blank, pad_token_id=pad, **sizes)
    return config, {"decoder_start_token_id": blank, "pad_token_id": pad}


def parakeet_tdt(folder: Path, vocab_size: int = 0, **sizes: Any) -> Built:
    """Parakeet TDT v3."""
    tokenizer = sentencepiece(hf.ParakeetTokenizer, NEMO_TOKENS, ["<blank>"], vocab_size, pad_token="<pad>")
    hf.ParakeetProcessor(hf.ParakeetFeatureExtractor(128), tokenizer, decoder_type="tdt").save_pretrained(folder)
    config, generation = transducer("parakeet_tdt", tokenizer, **sizes)
    durations = range(len(tokenizer), len(tokenizer) + len(config.durations))  # they share the tokens' head
    return config, generation | {"suppress_tokens": list(durations)}


def whisper_around(tokenizer: Any, multilingual: bool = True, **sizes: Any) -> Built:
    """For a `whisper_tokenizer`. It saves nothing."""
    ids = {name: tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in [*WHISPER_TOKENS, "endoftext"]}
    roles = {f"{role}_token_id": ids["endoftext"] for role in ("pad", "bos", "eos")}
    roles["decoder_start_token_id"] = ids["startoftranscript"]
    generation = roles | {
        "is_multilingual": multilingual,
        "no_timestamps_token_id": ids["notimestamps"],
        "prev_sot_token_id": ids["startofprev"],
    }
    if multilingual:
        generation["lang_to_id"] = {f"<|{code}|>": ids[code] for code in WHISPER_LANGUAGES}
        generation["task_to_id"] = {task: ids[task] for task in ("translate", "transcribe")}
    return hf.WhisperConfig(vocab_size=len(tokenizer), **roles, **sizes), generation


def whisper(folder: Path, vocab_size: int = 0, **sizes: Any) -> Built:
    """A multilingual Whisper."""
    added = 1 + len(WHISPER_TOKENS) + len(vocabulary.whisper_times(WHISPER_WINDOW_S))
    tokenizer = vocabulary.whisper_tokenizer(*vocabulary.byte_pieces(vocab_size - added), WHISPER_WINDOW_S)
    config, generation = whisper_around(tokenizer, **sizes)
    tokenizer.save_pretrained(folder)
    hf.WhisperFeatureExtractor(config.num_mel_bins, chunk_length=WHISPER_WINDOW_S).save_pretrained(folder)
    return config, generation
