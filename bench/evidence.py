"""What a gate and a verifier see of a draft. A trace stores the same values, bit for bit."""

import base64
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

RENYI_ORDER = 1 / 3  # the best in Laptev and Ginsburg's study of word confidence (arXiv 2212.08703)


class _Packable:
    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # so that one rule cannot change what the next one sees

    def packed(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {key: _packed(value) if isinstance(value, np.ndarray) else value for key, value in vars(self).items()}

    @classmethod
    def unpacked(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `packed`. Unknown keys are ignored."""
        known = {key.name: stored[key.name] for key in fields(cls) if key.name in stored}  # type: ignore[arg-type]
        return cls(**{key: _unpacked(**value) if isinstance(value, dict) else value for key, value in known.items()})


@dataclass(eq=False)
class Frames(_Packable):
    """The drafter's output. Each array but `word_starts` has a value for each frame, or step of a transducer."""

    label: np.ndarray  # the likeliest, which the draft is made of
    probability: np.ndarray  # of that label
    runner_up: np.ndarray  # the second likeliest label
    runner_up_probability: np.ndarray
    entropy: np.ndarray  # in nats
    renyi_entropy: np.ndarray  # of order 1/3, in nats; unlikely labels count for more in it
    word_starts: np.ndarray  # each word's first frame; a word lasts until the next one starts
    blank: int  # the label that writes nothing
    vocabulary_size: int
    merges_repeats: bool = True  # as CTC does; a transducer writes every label

    def sum_by_word(self, values: np.ndarray) -> np.ndarray:
        """The sum of each word's values, given one for each frame. Frames before the first word count toward it."""
        return np.add.reduceat(values, np.append(0, self.word_starts[1:]), dtype=float)

    @classmethod
    def joined(cls, parts: Sequence["Frames"]) -> "Frames":
        """Those of a clip's pieces, end to end."""
        offsets = np.cumsum([0, *(len(part.label) for part in parts)], dtype=np.int32)
        arrays = [key for key, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
        values: dict[str, Any] = {key: np.concatenate([getattr(part, key) for part in parts]) for key in arrays}
        values["word_starts"] += np.repeat(offsets[:-1], [len(part.word_starts) for part in parts])
        return cls(**vars(parts[0]) | values)


@dataclass(eq=False)
class Tokens(_Packable):
    """The main model's view of each of a draft's tokens, given the audio and the tokens before it.

    With a separate drafter, tokens that differ only in case or punctuation count as one.
    """

    text: list[str]  # with the space before a word; empty for the end token
    probability: np.ndarray
    best_probability: np.ndarray  # of the token that the model would have written there
    entropy: np.ndarray  # in nats

    @classmethod
    def of_probabilities(cls, probability: np.ndarray) -> "Tokens":
        """Only what the default verifier reads."""
        return cls(text=[], probability=probability, best_probability=probability[:0], entropy=probability[:0])

    @property
    def word_starts(self) -> np.ndarray:
        """Each word's first token."""
        return word_starts(self.text)

    def first(self, count: int) -> "Tokens":
        """The evidence on the first `count` tokens."""
        return Tokens(**{key: values[:count] for key, values in vars(self).items()})


class Draft(NamedTuple):
    """A clip's greedy transcript by the drafter."""

    text: str
    entropy: float  # the peak over its frames, in nats
    frames: Frames | None = None  # only if a rule or a trace needs them


def word_starts(pieces: Sequence[str]) -> np.ndarray:
    """The places of the pieces that begin a word. In a script without spaces, each piece does."""
    starts = []
    parted = True
    for place, piece in enumerate(pieces):
        letters = piece.strip()
        if letters and (parted or piece[0].isspace() or unicodedata.east_asian_width(letters[0]) == "W"):
            starts.append(place)
        if piece:
            parted = piece[-1].isspace()
    return np.array(starts, np.int32)


def packed_evidence(record: Any) -> dict[str, Any]:
    """The `frames` and `tokens` that a record has, as JSON can hold them."""
    return {key: evidence.packed() for key in ("frames", "tokens") if (evidence := getattr(record, key))}


def unpacked_evidence(stored: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `packed_evidence`."""
    kinds: dict[str, type[_Packable]] = {"frames": Frames, "tokens": Tokens}
    return {key: kind.unpacked(stored[key]) for key, kind in kinds.items() if stored.get(key)}


def _packed(values: np.ndarray) -> dict[str, str]:
    kind = "<f4" if values.dtype.kind == "f" else "<i4"
    # Like bytes of all values side by side compress far better.
    planes = values.astype(kind).view(np.uint8).reshape(-1, 4).T
    return {"kind": kind, "data": base64.b64encode(zlib.compress(planes.tobytes())).decode()}


def _unpacked(kind: str, data: str) -> np.ndarray:
    try:
        planes = np.frombuffer(zlib.decompress(base64.b64decode(data)), np.uint8).reshape(4, -1)
    except zlib.error as error:
        raise ValueError(f"damaged evidence: {error}") from error
    return planes.T.flatten().view(kind)
