"""Time Whisper and wav2vec2 beside the loop that one would write with transformers, at several batch sizes."""

import argparse
import time

import numpy as np
import torch
import transformers
from transformers import AutoModelForCTC, AutoModelForSpeechSeq2Seq, AutoProcessor

from bench.cli.arguments import configure_libraries
from bench.cli.settings import read_settings
from bench.records import SAMPLE_RATE
from bench.runner.models import Model
from bench.runner.timing import Timer
from bench.systems.source import find_model
from tools.speed.workloads import Workload, read_speech


@torch.inference_mode()
def plain_loop_s(model: Model, waves: list[np.ndarray], batch_size: int) -> float:
    is_ctc, dtype = model.config.decoding.method == "ctc", getattr(torch, model.config.dtype)
    processor = AutoProcessor.from_pretrained(model.source.folder)
    auto_class = AutoModelForCTC if is_ctc else AutoModelForSpeechSeq2Seq
    stock = auto_class.from_pretrained(model.source.folder, dtype=dtype).to(model.config.device)

    def decode(batch: list[np.ndarray]) -> list[str]:
        padding = "longest" if is_ctc else "max_length"
        inputs = processor(batch, sampling_rate=SAMPLE_RATE, padding=padding, return_tensors="pt").to(
            stock.device, dtype
        )
        ids = (
            stock(**inputs).logits.argmax(-1) if is_ctc else stock.generate(**inputs, language="en", task="transcribe")
        )
        return processor.batch_decode(ids)

    decode(waves[-1:])
    began = time.perf_counter()
    for start in range(0, len(waves), batch_size):
        decode(waves[start : start + batch_size])
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.speed.plain_loops", description=__doc__)
    parser.add_argument("models", nargs="*", default=["whisper-tiny", "wav2vec2-base-960h"], help="presets")
    parser.add_argument("--data", default="bundled:demo")
    parser.add_argument("--set", default="clean", metavar="NAME[:SPLIT]")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 4, 16])
    args = parser.parse_args()
    configure_libraries()
    transformers.logging.set_verbosity_error()
    # The loop would drop audio past 30 s.
    clips = [clip for clip in read_speech(args.data, args.set) if len(clip[0]) <= 30 * SAMPLE_RATE]
    workload = Workload.of(clips[:: args.every])
    print(
        f"{len(workload.waves)} clips, {workload.audio_s:.0f} s; RTFx of draftbench, then of the loop at {args.batches}"
    )
    configs = [read_settings([f"model={name}"])[0].run for name in args.models]
    models = [Model.of(config, find_model(config.model)) for config in configs]
    # The loops go first, since loading a model of ours changes how the process allocates.
    all_loops_s = [[plain_loop_s(model, workload.waves, size) for size in args.batches] for model in models]
    for name, model, loops_s in zip(args.models, models, all_loops_s, strict=True):
        ours_s = sum(Timer(model.load(), model.config).decode(workload.waves).stage_s.values())
        rates = " / ".join(f"{workload.audio_s / s:.1f}" for s in loops_s)
        print(f"| {name} | {workload.audio_s / ours_s:.1f} | {rates} | {min(loops_s) / ours_s:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
