"""The commands, code and links of the README and the manual."""

import gzip
import re
import shlex
import shutil
from pathlib import Path
from string import Template

import numpy as np
import pytest
import soundfile

from bench.cli.settings import read_settings
from tests.clips import write_set
from tests.models import MINI, PLUS
from tests.report.stored_runs import store_run

ROOT = Path(__file__).parents[1]
DEMO = MINI.parent / "demo"
EVAL_OFFLINE = "--dataset=clean", "--split=test", "--device=-1", "--max_eval_samples=2"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each draftbench command, with the shell's variables filled in."""
    variables = {}
    for line in (line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()):
        if assigned := re.fullmatch(r'(\w+)=(?:"(.*)"|\$\(mktemp -d\))', line):
            variables[assigned[1]] = assigned[2] or "scratch"
        words = shlex.split(Template(line).safe_substitute(variables), comments=True)
        programs = [word.removeprefix(".venv/bin/") for word in words]
        if "draftbench" in programs:
            yield words[programs.index("draftbench") + 1 :]


def offline(arguments):
    """The same command on the miniatures and the demo's speech; None if it needs a cluster or a server."""
    if "hydra/launcher=slurm" in arguments or any(argument.startswith("model.url=") for argument in arguments):
        return None
    if arguments[0] == "eval":
        return [*arguments, f"--model_id={MINI}", f"--dataset_path={DEMO}", *EVAL_OFFLINE]
    if arguments[0] in ("score", "compare", "report"):
        return arguments
    model = PLUS if any(argument.endswith("-plus") for argument in arguments) else MINI
    kept = [argument for argument in arguments if not re.match(r"model=|dataset=(?!demo)|max_eval_samples=", argument)]
    if "experiment=quickstart" in kept:
        kept.append("decoding.drafter=")
    kept = [re.sub(r"^decoding\.drafter=.*", "decoding.drafter=granite-mini", argument) for argument in kept]
    data = (
        [] if any(argument.startswith(("dataset=", "dataset.path=")) for argument in kept) else ["dataset=demo_clean"]
    )
    limits = "max_eval_samples=2", "decoding.max_new_tokens=40", "tune.confirm=0"
    files = [name for argument in kept for name in (sorted(Path().glob(argument)) if "*" in argument else [argument])]
    return [*files, f"model.id={model}", *data, *limits]


@pytest.fixture(scope="module")
def users_files(tmp_path_factory, speech):
    """What the commands name."""
    root = tmp_path_factory.mktemp("user")
    (root / "mine.py").write_text(blocks(ROOT / "docs/configuration.md", "python")[0])
    write_set(root / "calls", speech[-2:]).rename(root / "calls/manifest.jsonl")
    for name in ("FOLDER", "open-asr-leaderboard"):
        shutil.copytree(root / "calls", root / name)
    for name in ("talk.mp3", "talk.flac"):
        soundfile.write(root / name, speech[-1], 16_000)
    soundfile.write(root / "call.wav", np.concatenate([np.zeros(300 * 16_000), speech[-1]]), 16_000)
    for name in ("results", "old", "large", "BASELINE", "CANDIDATE"):
        stored = store_run(root / name)
    with gzip.open(root / "preds.jsonl.gz", "wb") as packed:
        packed.write(next(stored.glob("*.jsonl")).read_bytes())
    (root / "results/runs/NAME").symlink_to(next((root / "results/runs").iterdir()))
    return root


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_compose_as_written_and_run_on_the_miniatures(page, draftbench, users_files, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shutil.copytree(users_files, ".", dirs_exist_ok=True)
    monkeypatch.syspath_prepend(Path.cwd())
    if "results_dir=reference" not in page.read_text():
        shutil.copytree("results", "reference")
    for arguments in filter(None, commands(page)):  # the demo has a test of its own
        keys = [] if arguments[0] == "report" else [one for one in arguments if re.match(r"[\w./]+=", one)]
        assert read_settings(keys, "-m" in arguments)
        if line := offline(arguments):
            result = draftbench(*line)
            assert result.status == 0, (line, result.err)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, draftbench, speech, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    soundfile.write("talk.wav", speech[0], 16_000)
    run = "model=granite-mini", "dataset=demo_clean", "max_eval_samples=2"
    assert draftbench(*run).status == 0
    for block in blocks(page, "python"):
        exec(block, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
