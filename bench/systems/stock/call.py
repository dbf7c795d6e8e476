"""How stock transformers is called for a family: its processor and prompt, `generate`, and its way back to text."""

import importlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
import transformers

from bench.config.run import RunConfig
from bench.decoding.batchwise import search_options
from bench.errors import UserError
from bench.layers.mel import lengthen
from bench.records import SAMPLE_RATE, Route, Transcript
from bench.runtime.weights import loading
from bench.systems.languages import AUTO, require_language
from bench.systems.source import Source
from bench.systems.stock.extractor import at_rate

MIN_TOKEN_LIMIT = 200
ENGLISH_TOKENS_PER_S = 12
OTHER_TOKENS_PER_S = 24  # some scripts take a token for each letter
MOONSHINE_TOKENS_PER_S = 6.5  # its makers' guard against loops
UNSPACED_LANGUAGES = ("ja", "zh")
REQUIREMENTS = {"mistral-common": "mistral-common>=1.11.5"}  # where the bare name could bring too old a release


class StockCall:
    """One job's calls. A family overrides `inputs`, and whatever else it does in a way of its own."""

    auto_class: ClassVar[str] = "AutoModelForSpeechSeq2Seq"
    attention: ClassVar[str | None] = None  # as `attn_implementation`; by default transformers chooses
    needs: ClassVar[tuple[str, ...]] = ()  # packages that its processor imports, and that draftbench does not install
    detects_language: ClassVar[bool] = False  # it can follow `dataset.language=auto`
    min_samples: ClassVar[int] = 1600  # shorter clips are filled with silence, or a convolution would have no output
    token_scale: ClassVar[int] = 1  # of the default token limit, for a model that writes more than the words

    def __init__(self, source: Source, model: Any, processor: Any, config: RunConfig) -> None:
        self.source = source
        self.model = model
        self.processor = processor
        self.config = config
        self.language = self.language_code(source, config)

    @classmethod
    def languages(cls, source: Source) -> Collection[str] | None:
        """The codes that its prompt takes, or None if the prompt names no language."""
        return None

    @classmethod
    def language_code(cls, source: Source, config: RunConfig) -> str | None:
        """The model's code for the data's language, or None if it is not told. An unknown language is refused."""
        known = cls.languages(source)
        if known is None or (config.dataset.language == AUTO and cls.detects_language):
            return None
        return require_language(source.name, known, config.dataset.language)

    @classmethod
    def check(cls, source: Source, config: RunConfig) -> None:
        """Refuse what the call cannot do, without the weights."""
        for package in cls.needs:
            _require_package(source, package)
        source.require_processor()
        cls.language_code(source, config)

    @classmethod
    def load_model(cls, source: Source, dtype: torch.dtype) -> Any:
        """On the CPU."""
        return source.load(getattr(transformers, cls.auto_class), dtype, attn_implementation=cls.attention)

    @classmethod
    def load_processor(cls, source: Source) -> Any:
        """With its tokenizer and its chat template."""
        return source.processor

    def inputs(self, waves: list[np.ndarray]) -> Any:
        """The processor's padded batch, with the prompt for `self.language`."""
        return self.processor.apply_transcription_request(waves)

    @property
    def input_dtype(self) -> torch.dtype:
        """That of the layer that first reads the audio."""
        return self.model.dtype

    def token_limit(self, samples: int) -> int:
        """What a search may add for a clip of so many samples."""
        tokens_per_s = ENGLISH_TOKENS_PER_S if self.config.dataset.language == "en" else OTHER_TOKENS_PER_S
        default = self.token_scale * max(MIN_TOKEN_LIMIT, tokens_per_s * samples // SAMPLE_RATE)
        return self.config.decoding.max_new_tokens or default

    @property
    def end_tokens(self) -> list[int]:
        """Each token that ends an answer."""
        tokens = self.model.generation_config.eos_token_id
        return [] if tokens is None else np.ravel(tokens).tolist()

    def search_options(self) -> dict[str, Any]:
        """What `generate` is told, whatever the checkpoint's generation config says."""
        return search_options(self.config) | {"num_return_sequences": 1, "return_dict_in_generate": False}

    def generate(self, inputs: Any, limit: int) -> list[list[int]]:
        """What the search adds to each row's prompt, with any end token and padding."""
        rows = self.model.generate(**inputs, **self.search_options(), max_new_tokens=limit)
        prompt = inputs.get("input_ids", inputs.get("decoder_input_ids"))
        return rows[:, 1 if prompt is None else prompt.shape[1] :].tolist()

    def text(self, tokens: list[int]) -> str:
        """An answer's text. The tokens come without the prompt and the end token."""
        return self.processor.decode(tokens, skip_special_tokens=True).strip()

    def transcripts(self, answers: list[Transcript], inputs: Any) -> list[Transcript]:
        """Each clip's transcript from the rows' answers, for a processor that cuts a clip into several rows."""
        return answers

    @torch.inference_mode()
    def __call__(self, waves: Sequence[np.ndarray]) -> list[Transcript]:
        """One padded batch. Given one clip, this is the family's reference."""
        waves = [lengthen(wave, self.min_samples) for wave in waves]
        inputs = self.inputs(list(map(self._at_own_rate, waves))).to(self.model.device, self.input_dtype)
        limits = [self.token_limit(len(wave)) for wave in waves]
        rows = self.generate(inputs, max(limits))
        if len(rows) == len(waves):
            rows = [row[:limit] for row, limit in zip(rows, limits, strict=True)]
        return self.transcripts([self._answer(row) for row in rows], inputs)

    def in_batches(self, waves: Sequence[np.ndarray], batches: Iterable[list[int]]) -> Iterator[tuple[int, Transcript]]:
        """Each clip's position and transcript, from a call for each batch of positions."""
        for batch in batches:
            yield from zip(batch, self([waves[clip] for clip in batch]), strict=True)

    def _at_own_rate(self, wave: np.ndarray) -> np.ndarray:
        return at_rate(wave, self.processor.feature_extractor.sampling_rate)

    def _answer(self, row: list[int]) -> Transcript:
        end_tokens = self.end_tokens
        end = next((at for at, token in enumerate(row) if token in end_tokens), None)
        passes = len(row) if end is None else end + 1
        return Transcript(self.text(row[:end]), Route.ar, truncated=end is None, llm_passes=passes)


def without_parentheses(text: str) -> str:
    """As the leaderboard's runner treats Cohere's text, since the normalizer would drop the words between them."""
    return re.sub(r"[()\s]+", " ", text).strip()


def joined_chunks(
    answers: list[Transcript], chunk_index: list[tuple[int, int | None]], language: str | None
) -> list[Transcript]:
    """Each clip's transcript, where Cohere's feature extractor has made several rows of a long one."""
    separator = "" if language in UNSPACED_LANGUAGES else " "
    by_clip: dict[int, list[Transcript]] = {}
    for (clip, _), answer in zip(chunk_index, answers, strict=True):
        by_clip.setdefault(clip, []).append(answer)
    return [
        Transcript(
            separator.join(chunk.text for chunk in chunks if chunk.text),
            Route.ar,
            truncated=any(chunk.truncated for chunk in chunks),
            llm_passes=sum(chunk.llm_passes for chunk in chunks),
        )
        for chunks in by_clip.values()
    ]


def moonshine_token_limit(samples: int, limit: int, config: RunConfig) -> int:
    """At most what the leaderboard's runner allows in English, which counts the start and end tokens too."""
    guard = int(samples * MOONSHINE_TOKENS_PER_S // SAMPLE_RATE) + 2
    return min(limit, guard) if config.dataset.language == "en" else limit


def _require_package(source: Source, package: str) -> None:
    module = package.replace("-", "_")
    if not getattr(transformers.utils, f"is_{module}_available")():
        requirement = REQUIREMENTS.get(package, package)
        raise UserError(f"the processor of {source.name} needs {package}: pip install '{requirement}'")
    with loading(f"{package}, which the processor of {source.name} needs"):
        importlib.import_module(module)  # a build for another torch installs, and then fails here
