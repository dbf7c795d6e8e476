"""Whisper on CTranslate2, the engine of faster-whisper, called as that package's batched pipeline calls it."""

from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from bench.config.run import RunConfig
from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from bench.systems.source import Source
from tools.speed.cache import cached, derived_name
from tools.speed.options import Options
from tools.speed.peers.base import Peer
from tools.speed.subject import Subject


def convert(source: Source, folder: Path) -> None:
    """In float32. CTranslate2 quantizes as it loads."""
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(str(source.fetch())).convert(str(folder), quantization="float32", force=True)


class CTranslate2(Peer):
    """English, without timestamps, and with the tokens suppressed that the checkpoint names."""

    packages = ("ctranslate2",)
    batch_sizes: ClassVar = {"cpu": (1, 8), "cuda": (16, 64)}
    compute_type: ClassVar[str] = "float32"

    def __init__(self, subject: Subject, model: Model, options: Options) -> None:
        import ctranslate2

        source = subject.source
        folder = cached(options.cache, derived_name(source, "ctranslate2"), partial(convert, source))
        self._whisper = ctranslate2.models.Whisper(
            str(folder), subject.device, compute_type=self.compute_type, intra_threads=torch.get_num_threads()
        )
        self._as_input = ctranslate2.StorageView.from_array
        self._processor = source.processor
        task = ["<|en|>", "<|transcribe|>"] if self._whisper.is_multilingual else []
        prompt = ["<|startoftranscript|>", *task, "<|notimestamps|>"]
        self._prompt = self._processor.tokenizer.convert_tokens_to_ids(prompt)

    def max_clip_s(self, config: RunConfig) -> float:
        return self._processor.feature_extractor.chunk_length

    def transcribe(self, waves: list[np.ndarray], config: RunConfig) -> list[str]:
        inputs = self._processor.feature_extractor(waves, sampling_rate=SAMPLE_RATE, return_tensors="np")
        features = np.ascontiguousarray(inputs["input_features"])
        results = self._whisper.generate(
            self._as_input(features), [self._prompt] * len(waves), beam_size=config.decoding.num_beams
        )
        return self._processor.batch_decode([result.sequences_ids[0] for result in results], skip_special_tokens=True)


class CTranslate2Int8(CTranslate2):
    """With its products in int8."""

    compute_type = "int8"
