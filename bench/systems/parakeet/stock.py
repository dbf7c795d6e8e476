"""Stock `generate` for a Parakeet transducer."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList

from bench.decoding.transducer import Hypothesis


def set_greedy_search(model: Any) -> None:
    """Clear the checkpoint's own search and lengths, and add what `generate` needs and a checkpoint may lack."""
    config, generation = model.config, model.generation_config
    generation.num_beams = 1
    generation.do_sample = False
    generation.repetition_penalty = 1.0
    generation.max_length = None
    generation.max_new_tokens = None
    if generation.decoder_start_token_id is None:
        generation.decoder_start_token_id = config.blank_token_id
    durations = range(config.vocab_size, model.joint.head.out_features)  # they share the labels' head
    generation.suppress_tokens = sorted({*(generation.suppress_tokens or ()), *durations}) or None


def end_labels(model: Any) -> list[int]:
    """The labels at which `generate` stops before the last frame."""
    labels = model.generation_config.eos_token_id
    return [] if labels is None else np.ravel(labels).tolist()


class _Entropies(LogitsProcessor):
    """Notes each step's entropies, since a transducer's `generate` returns no scores."""

    def __init__(self, groups: Tensor | None) -> None:
        self.groups = groups
        self.steps: list[Tensor] = []

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self.groups is None:
            self.steps.append(scores.new_zeros(len(scores)))
        else:
            by_group = [torch.bincount(self.groups, row[: len(self.groups)].softmax(0)) for row in scores]
            self.steps.append(torch.distributions.Categorical(probs=torch.stack(by_group)).entropy())
        return scores


def generate(model: Any, inputs: Any, max_labels: int | None, groups: Tensor | None) -> list[Hypothesis]:
    """One padded batch, with entropies among `groups` of labels if they are given.

    `max_new_tokens` would count blanks too, so the labels are cut afterwards.
    """
    recorder = _Entropies(groups)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Using the model-agnostic default")  # the limit is in fact from the frames
        output = model.generate(**inputs, logits_processor=LogitsProcessorList([recorder]))
    labels, advances = output.sequences[:, 1:], output.durations[:, 1:]
    entropies = torch.stack(recorder.steps, 1)
    counts = model._get_output_attention_mask(inputs["attention_mask"]).sum(1).tolist()
    rows = zip(labels.tolist(), advances.tolist(), entropies.tolist(), strict=True)
    return [
        _hypothesis(model, zip(*row, strict=True), count, max_labels) for row, count in zip(rows, counts, strict=True)
    ]


def _hypothesis(model: Any, steps: Iterable[tuple[int, int, float]], frames: int, max_labels: int | None) -> Hypothesis:
    """A row's steps up to its last frame. Without an end label, a finished row of a batch goes on emitting."""
    hypothesis = Hypothesis([])
    ends = end_labels(model)
    for label, advance, entropy in steps:
        hypothesis.entropy = max(hypothesis.entropy, entropy)
        if label in ends:
            return hypothesis
        if label != model.config.blank_token_id:
            hypothesis.labels.append(label)
        frames -= advance
        if frames <= 0 or len(hypothesis.labels) == max_labels:
            break
    hypothesis.truncated = frames > 0
    return hypothesis
