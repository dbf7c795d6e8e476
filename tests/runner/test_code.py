"""Which edits give a decode another name. The sources are really edited, in a copy."""

import json
import os
import pkgutil
import shutil
import subprocess
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import pytest

from bench.runner import code
from bench.systems.registry import FAMILIES

ROOT = Path(__file__).parents[2]
NAMES_AFTER_EDITS = """
import inspect, json, sys
from pathlib import Path
from bench.cli.settings import read_settings
from bench.runner import code, identity, jobs, sweep

(job,) = jobs.plan_jobs([read_settings(["model=granite-mini", "dataset=demo_clean", "max_eval_samples=1"])[0].run])
rows = sweep.Sweep().rows(job)
assert Path(code.__file__).is_relative_to(Path.cwd())

def names():
    for cached in (code.decode_path, code.scoring_digest, code._parsed):
        cached.cache_clear()
    return identity.decode_name(job, rows), identity.run_name(job, rows, identity.signature_of(job, []))

changed, before = [], names()
for patterns, added in json.loads(sys.argv[1]):
    files = {path for pattern in patterns for path in Path().glob(pattern)} or {Path(inspect.getfile(job.model.family))}
    for path in files:
        path.write_text(path.read_text() + added)
    after = names()
    changed.append([old != new for old, new in zip(before, after)])
    before = after
print(json.dumps(changed))
"""
NOTHING, RUN, DECODE = [False, False], [False, True], [True, True]
STATEMENT = "\nEDITED = 1\n"
EDITS = [
    (["bench/**/*.py", "normalizer/*.py"], '\n# A comment.\n"""A docstring."""\n', NOTHING),
    (["bench/__init__.py"], '\n__version__ = "9.9"\n', NOTHING),  # a run has the release that was imported
    (["bench/report/**/*.py", "bench/analysis/*.py", "bench/cli/*.py", "bench/records.py"], STATEMENT, NOTHING),
    (["bench/systems/whisper/*.py", "bench/systems/stock/seq2seq.py", "bench/data/corpus.py"], STATEMENT, NOTHING),
    (["bench/scoring/*.py", "normalizer/*.py", "bench/runner/record.py"], STATEMENT, RUN),
    ([], STATEMENT, DECODE),  # the family's own module
    (["bench/engine/scheduler.py"], STATEMENT, DECODE),
    (["bench/engine/ops/fused.py"], STATEMENT, DECODE),  # imported only on a GPU
    (["bench/data/audio.py"], STATEMENT, DECODE),
    (["bench/runner/timing.py"], STATEMENT, DECODE),
    (["bench/records.py"], "\nSAMPLE_RATE = 8000\n", DECODE),
]


@pytest.mark.slow
def test_only_an_edit_on_the_decode_path_names_another_decode(tmp_path):
    for folder in ("bench", "normalizer", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("assets"))
    (tmp_path / "bench/assets").symlink_to(ROOT / "bench/assets")
    assert all(any(any(tmp_path.glob(one)) for one in patterns) for patterns, _, _ in EDITS if patterns)
    command = [sys.executable, "-c", NAMES_AFTER_EDITS, json.dumps([edit[:2] for edit in EDITS])]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [expected for _, _, expected in EDITS]


OUTSIDE = {
    "own/__init__.py": "",
    "own/family.py": """
from typing import TYPE_CHECKING
from . import near
if TYPE_CHECKING:
    import typed_only

class Family:
    def load(self, config):
        import importlib, yaml, loose
        from .space.deep import value
        importlib.import_module("by_name")
        return config.seed
""",
    "own/near.py": "from own import family",
    "own/space/deep.py": "value = 1",
    "own/unused.py": "",
    "loose.py": "def helper():\n    import further",
    "further.py": "",
    "by_name.py": "",
    "typed_only.py": "",
}


def test_an_outside_family_is_followed_through_its_own_imports(tmp_path, monkeypatch, request):
    for name, text in OUTSIDE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    invalidate_caches()
    request.addfinalizer(lambda: [sys.modules.pop(name) for name in ("own", "own.family", "own.near")])
    path = code.decode_path(import_module("own.family").Family)
    outside = {module for module in path.modules if not module.startswith("bench")}
    assert outside == {"own", "own.family", "own.near", "own.space.deep", "loose", "further", "by_name", "yaml"}
    assert "seed" in path.words


@pytest.mark.parametrize(("model_type", "reads"), [("granite_speech", False), ("whisper", True)])
def test_the_language_names_a_decode_only_where_the_family_reads_it(model_type, reads):
    path = code.decode_path(pkgutil.resolve_name(FAMILIES[model_type]))
    assert ("dataset" in path.words, "seed" in path.words) == (reads, False)
    assert not [module for module in path.modules if module.startswith(("bench.systems.registry", "bench.scoring"))]
