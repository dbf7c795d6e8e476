import gc
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # as the command line does, and before torch loads
if "PYTEST_XDIST_WORKER" in os.environ:  # each core has a worker of its own
    os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def interpret_kernels_without_a_gpu():
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"


# Triton reads that when it is first imported, which a folder's conftest may cause before any hook runs.
interpret_kernels_without_a_gpu()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module", autouse=True)
def frozen_libraries():
    """Each job collects garbage, which took a third of a small one's time when it walked the libraries' objects."""
    gc.collect()
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()  # or Triton's bindings report their objects as leaked


@pytest.fixture(scope="session")
def shared():
    """The folder of large reference data, which is not part of the repository."""
    folder = os.environ.get("DRAFTBENCH_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DRAFTBENCH_SHARED names no folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def device():
    """CUDA where there is one, so that the same tests prove the kernels and graphs."""
    import torch

    return torch.device("cuda:0" if torch.cuda.is_available() else "cpu")


@pytest.fixture(scope="session")
def speech():
    """A dozen of the demo's clips, clean and noisy, short and long."""
    from tests.clips import read_clips

    return [*read_clips("bundled:demo", "clean").values()][::8] + [*read_clips("bundled:demo", "noisy").values()][3::10]


@pytest.fixture(scope="session")
def mini(device):
    from tests.models import Loaded

    return Loaded("bundled:granite-mini", device)


@pytest.fixture(scope="session")
def plus(device):
    from tests.models import PLUS, Loaded

    return Loaded(PLUS, device)


@pytest.fixture
def draftbench(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its status and output."""
    from bench.cli import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call


@pytest.fixture(scope="session")
def whisper(tmp_path_factory, device):
    from tests import checkpoints
    from tests.models import Loaded

    return Loaded(checkpoints.whisper(tmp_path_factory.mktemp("whisper")), device)


@pytest.fixture(scope="session")
def drafter(tmp_path_factory):
    """The setting for a tiny wav2vec2 as the drafter."""
    from tests import checkpoints

    return f"decoding.drafter={checkpoints.wav2vec2(tmp_path_factory.mktemp('drafter'))}"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a checkpoint of `tests.tiny` by its name. Each is built once, when first asked for."""
    from tests.tiny import build

    return cache(lambda name: build(name, tmp_path_factory.mktemp("tiny") / name))
