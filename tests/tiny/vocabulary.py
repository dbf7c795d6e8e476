"""Small vocabularies of made-up words, in each kind of tokenizer."""

import tokenizers as tk
import transformers as hf

WORDS = [f" {a}{b}{c}" for a in "bdfgklmnprvz" for b in "aeiou" for c in "bdgkz"]
SPOKEN = [*WORDS, "ing", "ly", "s", ",", ".", "?", "(", ")"]  # all that a model here says
PIECES = sorted({piece[:n] for piece in SPOKEN for n in range(2, len(piece) + 1)})  # with the steps that merge to them


def bpe(space, alphabet):
    pieces = [piece.replace(" ", space) for piece in PIECES]
    return alphabet + pieces, [(piece[:-1], piece[-1]) for piece in pieces]


def sentencepiece(cls, first, last, **roles):
    pieces, merges = bpe("▁", ["▁", *map(chr, range(33, 127))])
    core = tk.Tokenizer(tk.models.BPE({piece: n for n, piece in enumerate(first + pieces)}, merges, unk_token="<unk>"))
    core.pre_tokenizer, core.decoder = tk.pre_tokenizers.Metaspace(), tk.decoders.Metaspace()
    core.add_special_tokens(first + last)
    return cls(tokenizer_object=core, unk_token="<unk>", **roles)


def byte_level(special, **roles):
    pieces, merges = bpe("Ġ", sorted(tk.pre_tokenizers.ByteLevel.alphabet()))
    tokenizer = hf.Qwen2Tokenizer({piece: n for n, piece in enumerate(pieces + special)}, merges, **roles)
    tokenizer.add_tokens(special, special_tokens=True)
    return tokenizer
