"""A CTC model in the loop that one would write with transformers. It runs none of the product's decoding."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from transformers import AutoModelForCTC

from bench.config.run import RunConfig
from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from tools.speed.options import Options
from tools.speed.peers.base import Peer
from tools.speed.subject import Subject


class CTCPeer(Peer):
    """The checkpoint's processor, on padded batches, around some runtime."""

    batch_sizes: ClassVar = {"cpu": (1, 4), "cuda": (64, 256)}

    def __init__(self, subject: Subject) -> None:
        self._processor = subject.source.processor

    @abstractmethod
    def best_paths(self, inputs: Any) -> list[list[int]]:
        """Each frame's likeliest label, from the feature extractor's tensors."""

    def transcribe(self, waves: list[np.ndarray], config: RunConfig) -> list[str]:
        extractor = self._processor.feature_extractor
        inputs = extractor(waves, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="pt")
        return self._processor.tokenizer.batch_decode(self.best_paths(inputs))


class PlainLoop(CTCPeer):
    """Stock transformers in float32."""

    def __init__(self, subject: Subject, model: Model, options: Options) -> None:
        super().__init__(subject)
        self._model = subject.source.load(AutoModelForCTC, torch.float32).to(subject.device)

    def best_paths(self, inputs: Any) -> list[list[int]]:
        inputs = inputs.to(self._model.device)
        if self._model.can_generate():  # which blanks the padded frames
            return self._model.generate(**inputs).tolist()
        return self._model(**inputs).logits.argmax(-1).tolist()
