"""The conformer and the projector on clips laid end to end. Nothing passes from one clip to another."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.config.choices import DraftHead
from bench.decoding.ctc import best_path
from bench.engine.graphs import Graphs
from bench.engine.ops.protocol import FrameLayout, Ops
from bench.engine.packing import starts_of
from bench.layers.conformer import ConformerBlock
from bench.systems.granite.checkpoint import Checkpoint
from bench.systems.granite.heads import BLANK, ctc_heads, pooled, windows

GRAPH_FRAMES = (128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)
FRAMES_PER_GRAPH_TILE = 16  # a batch of still shorter clips runs without a graph
SAMPLE_COUNTS = (70, 9)  # frames of the clips that each graph is checked on


class Encoder:
    """Runs the checkpoint's own weights."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.stock = checkpoint.model.model.encoder
        self.projector = checkpoint.model.model.projector
        self.config = self.stock.config
        self.blocks = [ConformerBlock(layer) for layer in self.stock.layers]
        self.heads = ctc_heads(checkpoint)
        self._graphs: Graphs | None = None

    def __call__(self, features: Tensor, counts: np.ndarray, ops: Ops) -> tuple[Tensor, Tensor]:
        """The projector's input, and each frame's chance of not being blank at the middle layer."""
        layout = self._layout(counts, ops)
        if ops.CAPTURABLE and self._graphs and (replayed := self._graphs.replay(features, layout.tiles, layout.room)):
            return replayed[0].clone(), replayed[1].clone()
        return self._forward(features, layout, ops)

    def capture(self, ops: Ops) -> None:
        """Capture the graphs for small batches, if these operations allow it and it is not done yet."""
        if self._graphs or not ops.CAPTURABLE:
            return
        layout = self._layout(np.array(SAMPLE_COUNTS), ops)
        generator = torch.Generator().manual_seed(0)
        features = torch.randn(sum(SAMPLE_COUNTS), self.config.input_dim, generator=generator).to(self.stock.device)

        def forward(features: Tensor, tiles: Tensor, room: Tensor) -> tuple[Tensor, Tensor]:
            return self._forward(features, replace(layout, tiles=tiles, room=room), ops)

        def padding(frames: int) -> tuple[Tensor, ...]:
            tiles = layout.tiles.new_zeros(frames // FRAMES_PER_GRAPH_TILE, 3)
            return features.new_zeros(frames, self.config.input_dim), tiles, layout.room.new_zeros(frames, 2)

        self._graphs = Graphs(forward, map(padding, GRAPH_FRAMES), (features, layout.tiles, layout.room))

    def _layout(self, counts: np.ndarray, ops: Ops) -> Any:
        return ops.frame_layout(counts, self.config.context_size, self.config.conv_kernel_size, self.stock.device)

    def _forward(self, features: Tensor, layout: FrameLayout, ops: Ops) -> tuple[Tensor, Tensor]:
        tapped_layers = getattr(self.config, "cat_hidden_layers", None) or ()
        x = self.stock.input_linear(features.to(self.stock.dtype))
        tapped = [x.clone()] if 0 in tapped_layers else []
        for number, block in enumerate(self.blocks, start=1):
            x = block(x, layout, ops)
            if number == len(self.blocks) // 2:
                posteriors = self.heads[DraftHead.char](x).softmax(-1)[:, : self.config.output_dim]
                x += self.stock.out_mid(posteriors.to(x.dtype))
            if number in tapped_layers:  # after the feedback, which transformers adds to its tap in place
                tapped.append(x.clone())
        states = torch.cat([*tapped, x], 1) if tapped else x
        return states, 1 - posteriors[:, BLANK]

    def draft(
        self, states: Tensor, speech: Tensor, counts: np.ndarray, head: DraftHead, detailed: bool
    ) -> tuple[list[Tensor], np.ndarray]:
        """The columns of `best_path`, and how many steps of them each clip has."""
        last = states[:, -self.config.hidden_dim :]
        if head == DraftHead.bpe:
            last, counts = pooled(last, speech, starts_of(counts), counts)
        return best_path(self.heads[head].in_chunks(last), detailed), counts

    def project(self, states: Tensor, starts: np.ndarray, counts: np.ndarray) -> list[Tensor]:
        """The audio tokens of the clips at these places of `states`."""
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):  # not cuDNN, which plans for each shape
            audio = self.projector(windows(states, starts, counts, self.projector.window_size).flatten(0, 1)[None])[0]
        return list(audio.split(audio_tokens(self.projector, counts).tolist()))


def audio_tokens(projector: Any, frames: np.ndarray) -> np.ndarray:
    """How many embeddings the projector makes of each clip."""
    return -(-frames // projector.window_size) * projector.num_queries
