"""Greedy search for RNN-T and TDT models, by label looping (Bataev et al., arXiv 2406.06220).

An inner loop moves each clip over blank frames to its next label; then the prediction network takes all the labels at
once. Both loops have fixed lengths within a block, and a clip that is not ready waits, so that a block is one graph.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from bench.decoding.ctc import Alphabet, frame_details, frames_of
from bench.decoding.verifiers import PUNCTUATION, spelling_groups
from bench.engine.graphs import Graphs, Tensors
from bench.engine.packing import Download, starts_of, upload
from bench.evidence import Frames

LABELS_PER_BLOCK = 8
# The inner loop's length. A TDT model's durations skip most blanks; an RNN-T takes a step for each.
RNNT_STEPS_PER_LABEL, TDT_STEPS_PER_LABEL = 4, 1
GRAPH_CLIPS = (1, 8, 32, 128, 256, 512)
GRAPH_FRAMES = 2**16  # a larger batch runs without a graph


class Transducer(Protocol):
    """All that the search sees of a model."""

    labels: int  # with the blank
    blank: int
    start: int  # what the prediction network reads first
    ends: list[int]  # labels that end a transcript
    has_durations: bool  # if so, the joint's logit `labels + n` is for moving on by n frames
    max_symbols: int  # on one frame, for a model without durations

    def zero_state(self, clips: int) -> Tensor:
        """The prediction network's state before it reads anything: [clips, ..., width]."""

    def predict(self, labels: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read a label for each clip. Gives the prediction, [clips, width], and the new state."""

    def joint(self, frames: Tensor, predictions: Tensor) -> Tensor:
        """The logits, from each clip's projected frame and its prediction."""


@dataclass
class Hypothesis:
    """What the search found for one clip."""

    labels: list[int]
    entropy: float = 0.0  # in nats, among the groups of `label_groups`: the peak over its steps
    truncated: bool = False  # it reached a limit before its last frame
    steps: list[np.ndarray] = field(default_factory=list)  # of a detailed search: [steps, columns] for each block

    def frames(self, alphabet: Alphabet) -> Frames | None:
        """Each step's evidence. There is none if the search was not detailed, or did not reach the clip's end."""
        if self.truncated or not self.steps:
            return None
        label, entropy, probability, runner_up, *others = np.concatenate(self.steps).T
        columns = [label.astype(int), entropy, probability, runner_up.astype(int), *others]
        return frames_of(columns, np.array([len(label)]), alphabet)[0]


def label_groups(tokenizer: Any, labels: int, blank: int) -> Tensor:
    """For each label, one that stands for all of its spelling without case. Punctuation goes with the blank.

    A model that writes both is often unsure of them where it is sure of the words, which is no reason to shut a gate.
    """
    spelled = spelling_groups(tokenizer)[:labels]
    groups = torch.cat([spelled, torch.arange(len(spelled), labels)])
    groups[blank] = blank
    return groups.masked_fill_(groups == PUNCTUATION, blank)


class _Clips(NamedTuple):
    """The search's state, with a row for each clip. A row of zeros is a finished clip."""

    prediction: Tensor
    state: Tensor
    frame: Tensor  # among all clips' frames
    end: Tensor  # just past its last frame
    symbols: Tensor  # emitted on this frame
    steps_left: Tensor
    labels_left: Tensor
    entropy: Tensor

    @property
    def searching(self) -> Tensor:
        return (self.frame < self.end) & (self.steps_left > 0) & (self.labels_left > 0)


class LabelLooping:
    """The search of one model. Each clip gets what it would get alone."""

    def __init__(self, model: Transducer, groups: Tensor) -> None:
        """`groups` is from `label_groups`, on the model's device."""
        self.model = model
        self.device = groups.device
        self._groups = groups
        self._is_end = upload(np.isin(np.arange(model.labels), model.ends), self.device)
        self._graphs: Graphs | None = None
        self._graphs_detailed = False
        self._graph_frames = torch.empty(0)

    def __call__(
        self, frames: Tensor, counts: np.ndarray, max_steps: np.ndarray, max_labels: int | None, detailed: bool = False
    ) -> list[Hypothesis]:
        """frames: [frames, width], the projected states of clips laid end to end. Blanks count toward `max_steps`.

        A `detailed` search keeps the evidence of each step.
        """
        run_block = self._block_runner(frames, detailed)
        hypotheses = [Hypothesis([]) for _ in counts]
        unfinished = hypotheses
        clips = self._start(counts, max_steps, max_labels)
        while unfinished:
            outputs = run_block(clips)
            clips = _Clips(*outputs[: len(clips)])
            entropies, short, searching, found, *details = Download(
                clips.entropy, clips.frame < clips.end, clips.searching, *outputs[len(clips) :]
            ).wait()
            for at, hypothesis in enumerate(unfinished):
                hypothesis.labels += found[at, found[at] != self.model.blank].tolist()
                hypothesis.entropy = float(entropies[at])
                hypothesis.truncated = bool(short[at])
                if details:
                    steps = details[0][at]
                    hypothesis.steps.append(steps[steps[:, 0] > 0, 1:])
            kept = np.flatnonzero(searching)
            unfinished = [unfinished[at] for at in kept]
            rows = upload(kept, self.device)
            clips = _Clips(*(tensor.index_select(0, rows) for tensor in clips))
        return hypotheses

    def capture(self, detailed: bool = False) -> None:
        """Capture the block's graphs, which later searches then replay."""
        one = np.array([LABELS_PER_BLOCK])
        sample = self._start(one, max_steps=one, max_labels=None)
        frames = self._graph_frames = sample.prediction.new_zeros(GRAPH_FRAMES, sample.prediction.shape[1])
        frames[:LABELS_PER_BLOCK].normal_(generator=torch.Generator(self.device).manual_seed(0))
        paddings = [tuple(tensor.new_zeros(size, *tensor.shape[1:]) for tensor in sample) for size in GRAPH_CLIPS]
        self._graphs = Graphs(lambda *state: self._block(frames, _Clips(*state), detailed), paddings, sample)
        self._graphs_detailed = detailed

    def release(self) -> None:
        """Free the graphs."""
        self._graphs = None
        self._graph_frames = torch.empty(0)

    def _block_runner(self, frames: Tensor, detailed: bool) -> Callable[[_Clips], Tensors]:
        graphs = self._graphs if len(frames) <= GRAPH_FRAMES and detailed == self._graphs_detailed else None
        if graphs:
            self._graph_frames[: len(frames)] = frames
        return lambda clips: (graphs and graphs.replay(*clips)) or self._block(frames, clips, detailed)

    def _start(self, counts: np.ndarray, max_steps: np.ndarray, max_labels: int | None) -> _Clips:
        starts = starts_of(counts)
        labels = torch.full((len(counts),), self.model.start, device=self.device)
        prediction, state = self.model.predict(labels, self.model.zero_state(len(counts)))
        steps_left = upload(max_steps, self.device)
        return _Clips(
            prediction=prediction,
            state=state,
            frame=upload(starts, self.device),
            end=upload(starts + counts, self.device),
            symbols=torch.zeros_like(labels),
            steps_left=steps_left,
            labels_left=torch.full_like(labels, max_labels) if max_labels else steps_left,
            entropy=prediction.new_zeros(len(counts)),
        )

    def _block(self, frames: Tensor, clips: _Clips, detailed: bool) -> Tensors:
        """The state afterwards, and the labels: [clips, LABELS_PER_BLOCK], blank where a clip found none.

        If `detailed`, [clips, steps, columns] follows: whether the clip took the step, then `best_path`'s columns.
        """
        found = []
        steps: list[Tensor] | None = [] if detailed else None
        for _ in range(LABELS_PER_BLOCK):
            labels = torch.full_like(clips.frame, self.model.blank)
            for _ in range(TDT_STEPS_PER_LABEL if self.model.has_durations else RNNT_STEPS_PER_LABEL):
                clips, labels = self._step(frames, clips, labels, steps)
            clips = self._read(clips, labels)
            found.append(labels)
        return *clips, torch.stack(found, 1), *([torch.stack(steps, 1)] if steps else [])

    def _step(self, frames: Tensor, clips: _Clips, labels: Tensor, steps: list[Tensor] | None) -> tuple[_Clips, Tensor]:
        """One call of the joint, for the clips whose label is still blank. Its evidence is added to any `steps`."""
        model = self.model
        active = clips.searching & (labels == model.blank)
        logits = model.joint(frames.index_select(0, clips.frame * active), clips.prediction)
        label_logits = logits[:, : model.labels]
        best = label_logits.argmax(-1)
        by_group = label_logits.new_zeros(label_logits.shape).index_add_(1, self._groups, label_logits.softmax(-1))
        entropy = torch.special.entr(by_group).sum(-1)
        if steps is not None:
            columns = active, best, entropy, *frame_details(by_group, self._groups[best])
            steps.append(torch.stack([column.float() for column in columns], 1))
        is_blank = best == model.blank
        symbols = clips.symbols
        if model.has_durations:
            advance = torch.maximum(logits[:, model.labels :].argmax(-1), is_blank)
        else:
            advance = is_blank | (symbols + 1 >= model.max_symbols)
            symbols = torch.where(active, (symbols + 1) * ~advance, symbols)
        ended = self._is_end[best]
        moved = clips._replace(
            frame=torch.where(active, torch.where(ended, clips.end, clips.frame + advance), clips.frame),
            symbols=symbols,
            steps_left=clips.steps_left - active.long(),
            entropy=torch.where(active, torch.maximum(clips.entropy, entropy), clips.entropy),
        )
        return moved, torch.where(active & ~ended, best, labels)

    def _read(self, clips: _Clips, labels: Tensor) -> _Clips:
        """One call of the prediction network, for the clips that found a label."""
        found = labels != self.model.blank
        prediction, state = self.model.predict(labels, clips.state)
        return clips._replace(
            prediction=torch.where(found[:, None], prediction, clips.prediction),
            state=torch.where(found.view(-1, *[1] * (state.ndim - 1)), state, clips.state),
            labels_left=clips.labels_left - found.long(),
        )
