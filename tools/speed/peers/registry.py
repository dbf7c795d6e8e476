"""Each peer's class, by the name that rows give it."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from bench.errors import UserError
from tools.speed.peers.ctranslate2 import CTranslate2, CTranslate2Int8
from tools.speed.peers.leaderboard import TransformersEngine, Yardstick
from tools.speed.peers.onnx_runtime import OnnxRuntime, OnnxRuntimeInt8
from tools.speed.peers.plain_loop import PlainLoop
from tools.speed.rows import PeerName

PEERS: dict[PeerName, Any] = {
    PeerName.ctranslate2_float32: CTranslate2,
    PeerName.ctranslate2_int8: CTranslate2Int8,
    PeerName.onnx_float32: OnnxRuntime,
    PeerName.onnx_int8: OnnxRuntimeInt8,
    PeerName.plain_loop: PlainLoop,
    PeerName.leaderboard: TransformersEngine,
    PeerName.yardstick: Yardstick,
}


def required_packages(names: Iterable[PeerName]) -> list[str]:
    """What these peers import beyond the product's own dependencies. One that is not installed is an error."""
    packages = sorted({package for name in names for package in PEERS[name].packages})
    if lacking := [package for package in packages if not find_spec(package)]:
        raise UserError(f"these rows need {', '.join(lacking)}: pip install -e '.[peers]'")
    return packages
