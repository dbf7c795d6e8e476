"""`draftbench eval` with the flags of the leaderboard's transformers runners."""

import re
from pathlib import Path

import pytest

from tests import checkpoints
from tests.clips import stored_runs
from tests.models import MINI

DEMO = MINI.parent / "demo"
DATA = f"--dataset_path={DEMO}", "--dataset=clean", "--max_eval_samples=1", "--allow_implausible"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build", "flags", "method"),
    [
        (checkpoints.whisper, ["--max_new_tokens=5", "--language=en-US", "--longform", "--dtype=float32"], "ar"),
        (checkpoints.wav2vec2, ["--attn_implementation=sdpa"], "ctc"),
        (lambda _: MINI, ["--decoding=ar"], "ar"),
    ],
)
def test_any_family_runs_by_its_own_method(draftbench, tmp_path, build, flags, method):
    (tmp_path / "model").mkdir()
    result = draftbench("eval", f"--model_id={build(tmp_path / 'model')}", *DATA, *flags)
    saved, closing = result.out.splitlines()[-2:]
    ((run, _),) = stored_runs()
    assert (run.config["decoding"]["method"], run.signature.scoring) == (method, "2026-11")
    assert Path(saved.removeprefix("Results saved at path: ")).is_file()
    assert re.fullmatch(rf"WER: {run.wer} % RTFx: \d+\.\d\d?", closing)


@pytest.mark.slow
def test_the_multilingual_runner_names_its_data_otherwise(draftbench):
    result = draftbench("eval", f"--model_id={MINI}", f"--dataset={DEMO}", "--config_name=noisy", *DATA[2:])
    assert result.status == 0 and stored_runs()[0][0].signature.dataset == "demo_noisy_test"


@pytest.mark.parametrize(
    "flag", ["--torch_compile=default", "--compile_fullgraph", "--attn_implementation=eager", "--warmup_steps=0"]
)
def test_a_flag_that_the_engine_decides_is_refused(draftbench, flag):
    result = draftbench("eval", "--model_id=nowhere", *DATA, flag)
    assert result.status == 2 and flag.partition("=")[0] in result.err


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--max_new_tokens=5", "--num_beams=2", "--ctc_threshold=0.5", "--revision=main"])
def test_a_flag_that_the_model_has_no_use_for_is_refused(draftbench, drafter, flag):
    result = draftbench("eval", f"--model_id={drafter.partition('=')[2]}", *DATA, flag)
    assert result.status == 2 and f"leave out {flag.partition('=')[0]}" in result.err
    assert not Path("results").exists()
