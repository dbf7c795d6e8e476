"""Qwen3-ASR's encoder: convolutions within chunks of a second, then attention within windows of a few chunks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.engine.ops.protocol import Ops
from bench.engine.packing import ranges, starts_of, upload
from bench.layers.mel import lengthen
from bench.layers.transformer import whisper_block
from bench.layers.window_encoder import ENCODER_WIDTHS, MELS_PER_FRAME
from bench.systems.audio_llm.encoder import AudioEncoder, in_float32

MELS_PER_TOKEN = 8  # three strides of 2, which round up within each chunk
CHUNKS_AT_ONCE = {"cpu": 2, "cuda": 128}  # the first convolution makes 6 MB of each
CHUNK_MULTIPLE = {"cpu": 1, "cuda": 8}  # cuDNN plans anew for each shape


class Encoder(AudioEncoder):
    """Clips are laid end to end. Only the convolutions see the zeros that fill a clip's last chunk."""

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self.stock = model.model.audio_tower
        self.min_samples = max(processor.feature_extractor.min_length, self.log_mel.min_samples)
        self.chunk_mels = 2 * self.stock.n_window
        self.chunk_tokens = -(-self.chunk_mels // MELS_PER_TOKEN)
        self.window_tokens = self.chunk_tokens * (self.stock.n_window_infer // self.chunk_mels)
        self.first_convolution = in_float32(self.stock.conv2d1)
        self.positions = self.stock.positional_embedding(self.chunk_tokens)
        self.blocks = [whisper_block(layer) for layer in self.stock.layers]

    def _mel_counts(self, samples: np.ndarray) -> np.ndarray:
        return np.maximum(samples, self.min_samples) // self.log_mel.hop

    def frame_counts(self, samples: np.ndarray) -> np.ndarray:
        return self._mel_counts(samples) // MELS_PER_FRAME

    def token_counts(self, samples: np.ndarray) -> np.ndarray:
        chunks, rest = np.divmod(self._mel_counts(samples), self.chunk_mels)
        return chunks * self.chunk_tokens + -(-rest // MELS_PER_TOKEN)

    def working_values(self, frames: int) -> int:
        config = self.stock.config
        chunk_values = config.downsample_hidden_size * config.num_mel_bins * self.chunk_mels // 4
        convolved = 4 * CHUNKS_AT_ONCE[self.device.type] * chunk_values  # in float32, before and after its GELU
        return convolved + ENCODER_WIDTHS * config.d_model * frames * MELS_PER_FRAME // MELS_PER_TOKEN

    def __call__(self, waves: Sequence[np.ndarray], ops: Ops) -> Tensor:
        samples = np.array([len(wave) for wave in waves])
        mel_counts = self._mel_counts(samples)
        mels = self.log_mel([lengthen(wave, self.min_samples) for wave in waves], mel_counts)
        chunks, first_chunks = self._in_chunks(mels, mel_counts)
        x = torch.cat([self._convolve(part) for part in chunks.split(CHUNKS_AT_ONCE[self.device.type])])
        counts = self.token_counts(samples)
        x = x.flatten(0, 1)[upload(ranges(first_chunks * self.chunk_tokens, counts), self.device)]
        layout = ops.frame_layout(counts, self.window_tokens, 1, self.device)
        for block in self.blocks:
            x = block(x, lambda qkv: layout.attend(qkv, None))
        return self.projector(self.stock.ln_post(x))

    def _in_chunks(self, mels: Tensor, counts: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """[chunks, chunk mels, mels], and each clip's first chunk."""
        chunk_counts = -(-counts // self.chunk_mels)
        first_chunks = starts_of(chunk_counts)
        total = int(chunk_counts.sum())
        total += -total % CHUNK_MULTIPLE[self.device.type]
        spread = mels.new_zeros(total * self.chunk_mels, mels.shape[1])
        spread.index_copy_(0, upload(ranges(first_chunks * self.chunk_mels, counts), self.device), mels)
        return spread.unflatten(0, (total, self.chunk_mels)), first_chunks

    def _convolve(self, chunks: Tensor) -> Tensor:
        """To [chunks, chunk tokens, hidden]."""
        x = F.gelu(self.first_convolution(chunks.transpose(1, 2)[:, None]))
        x = x.to(self.stock.dtype, memory_format=torch.channels_last)
        x = F.gelu(self.stock.conv2d3(F.gelu(self.stock.conv2d2(x))))
        return self.stock.conv_out(x.permute(0, 3, 1, 2).flatten(2)).add_(self.positions)
