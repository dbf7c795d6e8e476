import jiwer
import numpy as np
import pytest
import torch

from bench.config.run import ModelConfig, RunConfig
from tests import checkpoints
from tools.speed.cache import cached
from tools.speed.options import read_options
from tools.speed.peers import timing
from tools.speed.peers.base import Peer
from tools.speed.peers.onnx_runtime import OnnxRuntime, OnnxRuntimeInt8
from tools.speed.peers.plain_loop import PlainLoop
from tools.speed.peers.timing import PeerTimer, fastest
from tools.speed.subject import Subject, Weights
from tools.speed.workloads import Workload


class Counting(Peer):
    """Says each clip's length. A batch takes the square of its size in seconds, and one of four does not fit."""

    now_s = 0.0

    def transcribe(self, waves, config):
        if len(waves) >= 4:
            raise torch.OutOfMemoryError
        self.now_s += len(waves) ** 2
        return [str(len(wave)) for wave in waves]


@pytest.fixture
def counting(monkeypatch):
    peer = Counting()
    monkeypatch.setattr(timing.time, "perf_counter", lambda: peer.now_s)
    monkeypatch.setattr(timing, "reset_peak", lambda device: None)
    return peer


def test_a_setting_is_timed_once_and_a_losing_one_is_given_up(counting):
    timer, trials = PeerTimer("peer", counting, "cpu"), []
    workload = Workload.of([(np.zeros(1000 + n, np.float32), None) for n in range(6)])
    timer.try_settings(workload, RunConfig(), [1, 3, 4], trials)
    assert [(trial.time_s, trial.texts is None) for trial in trials] == [(6, False), (9, True), (np.inf, True)]
    assert fastest(trials).texts == [str(len(wave)) for wave in workload.waves]

    spent_s, again = counting.now_s, []
    timer.try_settings(workload, RunConfig(), [1, 3], again)
    assert (counting.now_s, again) == (spent_s, trials[:2])

    unrivalled = []
    timer.try_settings(workload, RunConfig(), [3], unrivalled)
    assert fastest(unrivalled).time_s == 18


def test_a_recording_is_cut_for_a_peer_and_joined_in_order(counting):
    wave, trials = np.ones(40_000, np.float32), []
    wave[7000:9000] = wave[21_000:23_000] = wave[31_000:33_000] = 0
    config = RunConfig(ModelConfig(max_clip_s=1))
    PeerTimer("peer", counting, "cpu").try_settings(Workload([wave], [None]), config, [2], trials)
    assert list(map(int, trials[0].texts[0].split())) == pytest.approx([8000, 14_000, 10_000, 8000], abs=400)


def test_an_interrupted_build_leaves_nothing_and_a_finished_one_is_kept(tmp_path):
    def fail(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path, "model", fail)
    assert not list(tmp_path.iterdir())
    cached(tmp_path, "model", lambda folder: (folder / "whole").touch())
    assert (cached(tmp_path, "model", fail) / "whole").exists()


@pytest.mark.slow
def test_a_row_is_set_beside_the_yardsticks_best(speed):
    (row,) = speed("granite-mini", "--title=AR", "--voice-sets=clean", "--voice-clips=2", "--batches", 1, 2)
    ours, theirs = (float(row[column].replace(",", "")) for column in ("RTFx", "Peer's RTFx"))
    ratio = float(row["Ratio"][:-1])
    assert ratio == pytest.approx(ours / theirs, rel=0.05, abs=0.01)  # each cell is rounded
    assert row["Required"] == "3.00x" + " MISSED" * (ratio < 3) or ratio == 3
    assert float(row["Also timed"].rpartition(": ")[2].split()[0]) <= theirs
    assert row["WER"] == row["Peer's WER"] != ""


@pytest.mark.slow
def test_the_plain_loop_says_what_we_do(speed, tmp_path):
    checkpoint = "--checkpoint", "wav2vec2-base-960h", checkpoints.wav2vec2(tmp_path / "wav2vec2")
    (row,) = speed("wav2vec2-base-960h", "alone", *checkpoint, "--data=bundled:demo", "--split=clean", "--clips=2")
    assert (row["Peer"], row["Same"]) == ("stock transformers, batch 1", "100.0%")


@pytest.mark.slow
def test_an_onnx_export_takes_other_batches_than_it_was_traced_on(tmp_path, speech):
    pytest.importorskip("onnxruntime", reason="it needs the peers extra")
    options = read_options([f"--cache={tmp_path}"])
    subject = Subject("parakeet", Weights.real, f"model.id={checkpoints.parakeet(tmp_path / 'parakeet')}", "cpu")
    stock, exported, quantized = (peer(subject, None, options) for peer in (PlainLoop, OnnxRuntime, OnnxRuntimeInt8))
    for batch in (speech[:1], speech[1:4], [speech[0][:640]]):
        assert exported.transcribe(batch, None) == stock.transcribe(batch, None)
    assert 0 < jiwer.cer(stock.transcribe(speech, None), quantized.transcribe(speech, None)) < 0.2


def test_ctranslate2_says_what_we_do(speed, shared):
    pytest.importorskip("ctranslate2", reason="it needs the peers extra")
    data = f"--data={shared / 'real/librispeech'}", "--split=librispeech:test.clean", "--clips=2"
    checkpoint = "--checkpoint", "whisper-base", "openai/whisper-tiny"
    (row,) = speed("whisper-base", "--dtypes=float32", *checkpoint, *data, "--batches=2")
    assert (row["Peer"], row["Same"]) == ("CTranslate2 float32, batch 2", "100.0%")
