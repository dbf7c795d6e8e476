"""The closed sets of values that settings take. Members are in lower case, as users type them."""

from enum import StrEnum


class Method(StrEnum):
    """The built-in decoding methods. A family from outside may name others."""

    auto = "auto"  # the family's first
    ar = "ar"
    speculative = "speculative"
    lossless = "lossless"
    ctc = "ctc"
    served = "served"  # whatever the server at `model.url` does


class DraftHead(StrEnum):
    """Which of Granite's own CTC heads drafts."""

    char = "char"
    bpe = "bpe"


class Fallback(StrEnum):
    """Where the search starts after the verifier rejects a draft."""

    restart = "restart"
    resume = "resume"


class Task(StrEnum):
    """What the model is asked for."""

    asr = "asr"
    speakers = "speakers"
    timestamps = "timestamps"
    punctuation = "punctuation"
    translation = "translation"


class Scenario(StrEnum):
    """How clips arrive. The names are MLPerf's."""

    offline = "offline"  # all at once
    single = "single"  # each when the one before is answered
    server = "server"  # at random times, at a mean rate


class EngineName(StrEnum):
    """Our own engine, or the leaderboard's way with stock transformers."""

    packed = "packed"
    transformers = "transformers"


class Dtype(StrEnum):
    """The type of weights and activations."""

    auto = "auto"
    float32 = "float32"
    bfloat16 = "bfloat16"
    float16 = "float16"
    int8 = "int8"  # the blocks' products alone, in a float32 model


class Sample(StrEnum):
    """Which rows `max_eval_samples` takes."""

    random = "random"
    first = "first"  # as the leaderboard's script takes them
