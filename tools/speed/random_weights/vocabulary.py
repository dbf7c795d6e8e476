"""Vocabularies of made-up words, in each kind of tokenizer. With a `size`, numbered words fill them up."""

from typing import Any

import tokenizers as tk
import transformers as hf

WORDS = [f" {a}{b}{c}" for a in "bdfgklmnprvz" for b in "aeiou" for c in "bdgkz"]
SPOKEN = [*WORDS, "ing", "ly", "s", ",", ".", "?", "(", ")"]  # all that the tests' models say
PIECES = sorted({piece[:n] for piece in SPOKEN for n in range(2, len(piece) + 1)})  # with the steps that merge to them
WHISPER_LANGUAGES = ["en", "zh", "de", "jw"]
WHISPER_TOKENS = ["startoftranscript", *WHISPER_LANGUAGES, "translate", "transcribe", "startofprev", "notimestamps"]
WHISPER_FRAMES_PER_S = 50

Merges = list[tuple[str, str]]


def bpe(space: str, alphabet: list[str], count: int = 0) -> tuple[list[str], Merges]:
    """At least `count` pieces, in which `space` starts a word, and the merges that make `SPOKEN`."""
    pieces = [piece.replace(" ", space) for piece in PIECES]
    numbered = [f"{space}w{n}" for n in range(count - len(alphabet) - len(pieces))]
    return alphabet + pieces + numbered, [(piece[:-1], piece[-1]) for piece in pieces]


def byte_pieces(count: int = 0) -> tuple[list[str], Merges]:
    """`bpe` over bytes."""
    return bpe("Ġ", sorted(tk.pre_tokenizers.ByteLevel.alphabet()), count)


def sentencepiece(cls: type, first: list[str], last: list[str], size: int = 0, **roles: Any) -> Any:
    """A tokenizer of this class, with special tokens before and after its pieces."""
    pieces, merges = bpe("▁", ["▁", *map(chr, range(33, 127))], size - len(first) - len(last))
    core = tk.Tokenizer(tk.models.BPE({piece: n for n, piece in enumerate(first + pieces)}, merges, unk_token="<unk>"))
    core.pre_tokenizer, core.decoder = tk.pre_tokenizers.Metaspace(), tk.decoders.Metaspace()
    core.add_special_tokens(first + last)
    return cls(tokenizer_object=core, unk_token="<unk>", **roles)


def byte_level(special: list[str], size: int = 0, **roles: Any) -> Any:
    """Qwen's tokenizer, with these special tokens at its end."""
    pieces, merges = byte_pieces(size - len(special))
    tokenizer = hf.Qwen2Tokenizer({piece: n for n, piece in enumerate(pieces + special)}, merges, **roles)
    tokenizer.add_tokens(special, special_tokens=True)
    return tokenizer


def whisper_times(window_s: int) -> list[str]:
    """The tokens that end Whisper's vocabulary."""
    return [f"<|{step / WHISPER_FRAMES_PER_S:.2f}|>" for step in range(WHISPER_FRAMES_PER_S * window_s + 1)]


def whisper_tokenizer(pieces: list[str], merges: Merges, window_s: int) -> Any:
    """The pieces, then the end token, `WHISPER_TOKENS` and the times."""
    tokenizer = hf.WhisperTokenizer({piece: at for at, piece in enumerate([*pieces, "<|endoftext|>"])}, merges)
    tokenizer.add_special_tokens({"extra_special_tokens": [f"<|{name}|>" for name in WHISPER_TOKENS]})
    tokenizer.add_tokens(whisper_times(window_s))
    return tokenizer
