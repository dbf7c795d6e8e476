"""A tiny random checkpoint of each family but Granite Speech, with its real processor. They all say nonsense."""

import json

import torch
import transformers
from tokenizers import pre_tokenizers

from tests.models import MINI
from tools.speed.random_weights import builders
from tools.speed.random_weights.vocabulary import whisper_tokenizer as whisper_tokenizer_of

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
CONVOLUTIONS = {"conv_dim": [16] * 7, "num_conv_pos_embedding_groups": 2, "num_conv_pos_embeddings": 16}
LETTERS = {letter: at for at, letter in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", *"ABCDEFGHIJK"])}
WHISPER_SIZES = {
    f"{side}_{part}": size
    for side in ("encoder", "decoder")
    for part, size in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 32))
} | {"d_model": 32}
WHISPER_WINDOW_S = 1


def randomized(model, gain=1.5):
    """Weights large enough that every part matters."""
    torch.manual_seed(0)
    for parameter in model.parameters():
        if parameter.ndim > 1:
            parameter.data.normal_(0, gain * parameter[0].numel() ** -0.5)
        else:
            parameter.data += 0.1 * torch.randn_like(parameter)
    return model.eval()


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def wav2vec2(folder, kind="wav2vec2", vocabulary=LETTERS, language=None, **options):
    config = transformers.AutoConfig.for_model(kind, vocab_size=16, **SMALL, **CONVOLUTIONS, **options)
    save(folder, randomized(transformers.AutoModelForCTC.from_config(config)))
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", target_lang=language)
    return save(folder, tokenizer, transformers.Wav2Vec2FeatureExtractor())


def letter_tokenizer():
    letters = {name.replace("<s>", "<|nospeech|>"): at for name, at in LETTERS.items()}
    backend = transformers.BertTokenizer(letters, unk_token="<unk>").backend_tokenizer
    tokenizer = transformers.ParakeetTokenizer(tokenizer_object=backend, pad_token="<pad>")
    tokenizer.add_tokens(["<|nospeech|>"], special_tokens=True)
    return tokenizer


def granite_ctc(folder):
    encoder = SMALL | {"vocab_size": 16, "num_key_value_heads": 2, "head_dim": 16, "context_size": 16}
    config = transformers.GraniteSpeech5CTCConfig(
        encoder_config=encoder | {"num_hidden_layers": 4}, vocab_size=16, pad_token_id=0
    )
    return save(folder, randomized(transformers.AutoModelForCTC.from_config(config)), letter_tokenizer())


def parakeet(folder):
    encoder = SMALL | {"subsampling_conv_channels": 8}
    config = transformers.ParakeetCTCConfig(encoder_config=encoder, vocab_size=16, pad_token_id=0)
    model = randomized(transformers.AutoModelForCTC.from_config(config))
    return save(folder, model, letter_tokenizer(), transformers.ParakeetFeatureExtractor())


def moonshine(folder):
    sizes = {
        f"{side}_num_{part}": 2 for side in ("encoder", "decoder") for part in ("hidden_layers", "attention_heads")
    }
    config = transformers.MoonshineConfig(
        vocab_size=2048, hidden_size=32, intermediate_size=32, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSpeechSeq2Seq.from_config(config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINI)
    tokenizer.chat_template = None
    return save(folder, model, transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True), tokenizer)


def whisper_tokenizer():
    merges = [("Ġ", "a"), ("Ġ", "A"), ("Ġ", "B"), ("ĠB", "o"), ("ĠBo", "b"), ("'", "s")]
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    return whisper_tokenizer_of(pieces, merges, WHISPER_WINDOW_S)


def whisper(folder, multilingual=True):
    """Its window is a second long, so that long-form decoding takes no time."""
    tokenizer = whisper_tokenizer()
    config, generation = builders.whisper_around(
        tokenizer, multilingual, max_source_positions=50 * WHISPER_WINDOW_S, max_target_positions=28, **WHISPER_SIZES
    )
    model = randomized(transformers.WhisperForConditionalGeneration(config), gain=2.5)
    model.proj_out.weight.data[config.eos_token_id] *= 2  # so that answers end at all lengths
    model.generation_config = transformers.GenerationConfig(
        max_initial_timestamp_index=10,
        suppress_tokens=[*range(94, 200), config.decoder_start_token_id, generation["no_timestamps_token_id"] + 1],
        begin_suppress_tokens=[*range(40), config.eos_token_id],
        **generation,
    )
    return save(folder, model, tokenizer, transformers.WhisperFeatureExtractor(chunk_length=WHISPER_WINDOW_S))
