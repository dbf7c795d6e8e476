"""Any CTC model of transformers. Families with a faster or another way to their logits build on it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoModelForCTC

from bench.config.choices import EngineName, Method
from bench.config.run import RunConfig
from bench.decoding.ctc import WORD_MARKS, Alphabet, best_path, frames_of, peaks, piece_of
from bench.engine.packing import Download, one_behind, starts_of
from bench.errors import UserError
from bench.layers.mel import lengthen
from bench.records import Route, Transcript
from bench.runtime.clock import Clock
from bench.systems.base import STOCK
from bench.systems.encoders import EncoderSystem
from bench.systems.source import Source
from bench.systems.stock.batching import clip_batches
from bench.systems.stock.extractor import Extractor

# After their unpadded convolutions, these keep padding out wherever the attention mask says.
MASKED = ("wav2vec2", "hubert", "wavlm", "unispeech", "unispeech-sat")
WITHOUT_LM = "greedy, no LM"


@dataclass
class CTCOptions:
    """`search` is filled in for a checkpoint that ships an n-gram model, so that its rows say that none was used."""

    search: str | None = None


class CTC(EncoderSystem):
    """Greedy decoding."""

    methods = (Method.ctc,)
    Options: ClassVar[type] = CTCOptions
    needs_extractor: ClassVar[bool] = True  # in the checkpoint
    budget_scale: ClassVar[float] = 1

    def __init__(self, source: Source, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, device, dtype)
        self.tokenizer = source.tokenizer
        self.unspoken = unspoken_labels(self.tokenizer)
        self.extractor = self.load_extractor()

    def load_extractor(self) -> Any:
        """What `logits` makes its features with."""
        return Extractor(self.source, self.device)

    def load_model(self, dtype: torch.dtype) -> Any:
        return self.source.load(AutoModelForCTC, dtype)

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> RunConfig:
        source.require_processor(extractor=cls.needs_extractor)
        if cls.options(config).search not in (None, WITHOUT_LM):
            raise UserError(f"model.options.search can only be '{WITHOUT_LM}'")
        if source.folder_with("alphabet.json"):  # pyctcdecode's, saved beside language_model/
            model = replace(config.model, options=config.model.options | {"search": WITHOUT_LM})
            config = replace(config, model=model)
        return super().check(source, config)

    @classmethod
    def runs_on(cls, source: Source) -> str | None:
        return STOCK

    @classmethod
    def languages(cls, source: Source) -> Collection[str] | None:
        """Without a card, a vocabulary with no letter beyond a to z is taken for English."""
        if source.card_languages:
            return source.card_languages
        tokenizer = source.tokenizer
        pieces = tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)
        return ("en",) if all(piece.strip(WORD_MARKS).isascii() for piece in pieces) else None

    def may_pad(self) -> bool:
        """Whether `logits` gives clips of unequal length what they would get alone."""
        config = self.model.config
        leaks = getattr(config, "add_adapter", False) or getattr(config, "conv_pos_batch_norm", False)
        return config.model_type in MASKED and not leaks

    def batches(self, waves: Sequence[np.ndarray], config: RunConfig) -> Iterator[list[int]]:
        return clip_batches(waves, range(len(waves)), config, self.may_pad(), self.budget_scale)

    def logits(self, waves: list[np.ndarray], config: RunConfig) -> tuple[Tensor, np.ndarray]:
        """The clips' logits end to end, and how many frames each has."""
        if len(set(map(len, waves))) == 1:
            inputs = self.extractor(waves, self.input_dtype)
            logits = self.model(**inputs).logits
            return valid_frames(logits, self._unmasked_frames(inputs, logits))
        inputs = self.extractor(waves, self.input_dtype, padding="longest", return_attention_mask=True)
        if config.engine == EngineName.transformers:  # the leaderboard's runner decodes the padding too
            logits = self.model(**inputs).logits
            return valid_frames(logits, self._unmasked_frames(inputs, logits))
        samples = inputs["attention_mask"].sum(1).cpu()
        with self._norms_without_padding(samples):
            logits = self.model(**inputs).logits
        return valid_frames(logits, self.model._get_feat_extract_output_lengths(samples).numpy())

    def _unmasked_frames(self, inputs: Any, logits: Tensor) -> np.ndarray:
        """A model that masks its own frames, as conformers do, has `generate` blank them, even in a lone clip."""
        if "attention_mask" in inputs and hasattr(self.model, "_get_output_attention_mask"):
            mask = self.model._get_output_attention_mask(inputs["attention_mask"], target_length=logits.shape[1])
            return mask.sum(1).cpu().numpy()
        return np.full(len(logits), logits.shape[1])

    @contextmanager
    def _norms_without_padding(self, samples: Tensor) -> Iterator[None]:
        """The base models normalize their first layer over all of time, which no attention mask reaches."""
        first = self.model.base_model.feature_extractor.conv_layers[0]
        norm: Any = getattr(first, "layer_norm", None)
        if not isinstance(norm, torch.nn.GroupNorm):
            yield
            return
        steps = ((samples - first.conv.kernel_size[0]) // first.conv.stride[0] + 1).tolist()

        def each_alone(x: Tensor) -> Tensor:
            for clip, count in zip(x.split(1), steps, strict=True):
                clip[..., :count] = F.group_norm(clip[..., :count], norm.num_groups, norm.weight, norm.bias, norm.eps)
            return x

        norm.forward = each_alone  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            del norm.forward

    def spell(self, path: list[int]) -> str:
        """A best path's text. Repeats merge before special tokens go, or the letters that one parts would merge too."""
        blank = self.tokenizer.pad_token_id
        return self.tokenizer.decode([blank if label in self.unspoken else label for label in path]).strip()

    def _piece(self, label: int) -> str:
        return "" if label in self.unspoken else piece_of(self.tokenizer, label)

    def warm_up(self, waves: list[np.ndarray], config: RunConfig) -> None:
        best_path([self.logits(waves, config)[0]], config.decoding.needs_frames)

    @torch.inference_mode()
    def transcribe(
        self, waves: Sequence[np.ndarray], config: RunConfig, clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        def start(clips: list[int]) -> tuple[list[int], np.ndarray, Alphabet, Download]:
            logits, counts = self.logits([lengthen(waves[clip], self.min_samples) for clip in clips], config)
            alphabet = Alphabet(size=logits.shape[1], blank=self.tokenizer.pad_token_id, piece=self._piece)
            return clips, counts, alphabet, Download(*best_path([logits], config.decoding.needs_frames))

        clock.enter("encode")
        for clips, counts, alphabet, download in one_behind(map(start, self.batches(waves, config))):
            path, entropies, *_ = columns = download.wait()
            paths = np.split(path, starts_of(counts)[1:])
            evidence = zip(peaks(entropies, counts), frames_of(columns, counts, alphabet), strict=True)
            for clip, labels, (entropy, frames) in zip(clips, paths, evidence, strict=True):
                text = self.spell(labels.tolist())
                yield clip, Transcript(text, Route.ctc, ctc_text=text, entropy=entropy, frames=frames)

    @torch.inference_mode()
    def reference(self, wave: np.ndarray, config: RunConfig) -> Transcript:
        self.select(config)
        inputs = self.reference_inputs(lengthen(wave, self.min_samples))
        logits = self.model(**inputs).logits[0]
        path = self.model.generate(**inputs)[0] if self.model.can_generate() else logits.argmax(-1)
        text = self.spell(path.tolist())
        if "attention_mask" in inputs and hasattr(self.model, "_get_output_attention_mask"):
            logits = logits[self.model._get_output_attention_mask(inputs["attention_mask"], len(logits))[0]]
        entropy = torch.distributions.Categorical(logits=logits).entropy().max().item()
        return Transcript(text, Route.ctc, ctc_text=text, entropy=entropy)

    def reference_inputs(self, wave: np.ndarray) -> Any:
        """What the model's own processor makes of one clip."""
        return self.extractor([wave], self.input_dtype)


def valid_frames(logits: Tensor, counts: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """From a padded batch, as `CTC.logits` returns them."""
    return torch.cat([clip[:count] for clip, count in zip(logits, counts.tolist(), strict=True)]), counts


def unspoken_labels(tokenizer: Any) -> set[int]:
    """The special tokens, but for the word delimiter and the unknown token, which stand for something said."""
    added = tokenizer.added_tokens_decoder
    special = {label for label, token in added.items() if token.special or token.content.startswith("<|")}
    spoken = {getattr(tokenizer, "word_delimiter_token_id", None), tokenizer.unk_token_id}
    return (special | set(tokenizer.all_special_ids)) - spoken
