"""The checkpoint behind a model's rows, and each row's settings for it."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from pathlib import Path

from bench.cli.settings import read_settings
from bench.config.run import ModelConfig, RunConfig
from bench.paths import ASSETS
from bench.runner.models import Model
from bench.systems.source import Source, find_model
from tools.speed import yardstick
from tools.speed.cache import cached, derived_name
from tools.speed.options import Options
from tools.speed.random_weights.models import SHAPES, write_random_model
from tools.speed.rows import MINI, MINI_PLUS, TWIN, TWIN_PLUS, Row, Shape
from tools.speed.twin import write_twin

MINIATURES = {MINI: ASSETS / MINI, MINI_PLUS: Path(__file__).parents[2] / "tests/assets" / MINI_PLUS}
TWINS = {TWIN: MINI, TWIN_PLUS: MINI_PLUS}
WHOLE_CLIPS_S = 120  # Granite's clips stay whole, as the leaderboard's script leaves them
GRANITE_PIECE_S = 10  # of a recording, on both sides; the miniature knows no longer clips
WINDOW_S = 30  # random weights write no timestamps to follow through a longer clip


class Weights(StrEnum):
    """What a figure was measured on."""

    real = "real"
    miniature = "miniature"
    twin = "twin"
    random = "random"


@cache
def _read(settings: tuple[str, ...]) -> RunConfig:
    return read_settings(list(settings))[0].run


@dataclass
class Subject:
    """A checkpoint to time on a device."""

    name: str  # of its rows' model
    weights: Weights
    naming: str  # the setting that names it
    device: str
    tokens_per_s: float | None = None  # what its answers are held to

    @classmethod
    def of(cls, name: str, options: Options, device: str) -> "Subject":
        """Builds a twin or a random model if that is needed and not in the cache."""
        if given := options.checkpoints.get(name):
            return cls(name, Weights.real, _naming(given), device)
        if name in MINIATURES:
            return cls(name, Weights.miniature, _naming(MINIATURES[name]), device)
        if name in TWINS and not options.real_weights:
            small = find_model(ModelConfig(str(MINIATURES[TWINS[name]])))
            twin = cached(options.cache, derived_name(small, "twin"), lambda to: write_twin(small.folder, to, device))
            return cls(name, Weights.twin, _naming(twin), device)
        if name in SHAPES and not options.real_weights:
            shape = SHAPES[name]
            digest = hashlib.sha256(repr(shape.sizes).encode()).hexdigest()[:12]
            folder = cached(options.cache, f"{name}-{digest}-random", lambda to: write_random_model(shape, to, device))
            return cls(name, Weights.random, _naming(folder), device, shape.tokens_per_s)
        return cls(name, Weights.real, f"model={name}", device)

    def miniature(self) -> "Subject":
        """The model whose function a twin computes."""
        return Subject(self.name, Weights.miniature, _naming(MINIATURES[TWINS[self.name]]), self.device)

    @cached_property
    def source(self) -> Source:
        """Its files."""
        return find_model(_read((self.naming,)).model)

    def model(self, row: Row, settings: str, dtype: str = "auto") -> Model:
        """Ready to load, with these settings and the limits that both sides of the row share."""
        words = [self.naming, f"device={self.device}", f"dtype={dtype}", *settings.split(), *self._limits(row)]
        return Model.of(_read(tuple(words)), self.source)

    def _limits(self, row: Row) -> list[str]:
        if self.weights == Weights.random:
            return [f"model.max_clip_s={WINDOW_S}"]
        if self.name in (MINI_PLUS, TWIN_PLUS):
            return [f"model.max_clip_s={WHOLE_CLIPS_S}"]
        if self.name in (MINI, TWIN):
            max_clip_s = GRANITE_PIECE_S if row.shape == Shape.recording else WHOLE_CLIPS_S
            return [f"model.max_clip_s={max_clip_s}", f"decoding.max_new_tokens={yardstick.MAX_NEW_TOKENS}"]
        return []


def _naming(where: str | Path) -> str:
    return f"model.id={where}"
