"""Parakeet CTC on ONNX Runtime, exported from the same weights."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCTC

from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from bench.systems.source import Source
from tools.speed.cache import cached, derived_name
from tools.speed.options import Options
from tools.speed.peers.plain_loop import CTCPeer
from tools.speed.subject import Subject

FILE = "model.onnx"
INPUTS = ("input_features", "attention_mask")
OUTPUT = "paths"


class _BestPaths(nn.Module):
    """The model's `generate`, as a module to export."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_features: Tensor, attention_mask: Tensor) -> Tensor:
        return self.model.generate(input_features, attention_mask)


def export(source: Source, folder: Path) -> None:
    """In float32, for any number and length of clips. The traced batch is padded, so that the masks are kept."""
    waves = [np.random.default_rng(0).normal(0, 0.1, size).astype(np.float32) for size in (SAMPLE_RATE, 7000)]
    inputs = source.processor.feature_extractor(waves, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    with warnings.catch_warnings(action="ignore"):  # the tracer's, on transformers' checks of shapes
        torch.onnx.export(
            _BestPaths(source.load(AutoModelForCTC, torch.float32)).eval(),
            tuple(inputs[name] for name in INPUTS),
            str(folder / FILE),
            input_names=list(INPUTS),
            output_names=[OUTPUT],
            dynamic_axes={name: {0: "clips", 1: "mels"} for name in INPUTS} | {OUTPUT: {0: "clips", 1: "frames"}},
            dynamo=False,
        )


def quantize(exported: Path, folder: Path) -> None:
    """Dynamic int8, for the matrix products alone: ONNX Runtime's integer convolutions are slower than its float32."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(
        exported / FILE,
        folder / FILE,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # or its sums overflow on a processor without VNNI, and it transcribes nothing
        weight_type=QuantType.QInt8,
    )


class OnnxRuntime(CTCPeer):
    """On its CPU provider, with all its graph optimizations."""

    packages = ("onnx", "onnxruntime")

    def __init__(self, subject: Subject, model: Model, options: Options) -> None:
        import onnxruntime

        super().__init__(subject)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = torch.get_num_threads()
        path = self.folder(subject.source, options.cache) / FILE
        self._session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])

    def folder(self, source: Source, cache: Path) -> Path:
        """That of the model to run, built if need be."""
        return cached(cache, derived_name(source, "onnx"), partial(export, source))

    def best_paths(self, inputs: Any) -> list[list[int]]:
        return self._session.run([OUTPUT], {name: inputs[name].numpy() for name in INPUTS})[0].tolist()


class OnnxRuntimeInt8(OnnxRuntime):
    """The export, quantized."""

    def folder(self, source: Source, cache: Path) -> Path:
        return cached(cache, derived_name(source, "onnx-int8"), partial(quantize, super().folder(source, cache)))
