"""`draftbench eval`: the flags, manifest path and closing lines of the leaderboard's speculative script."""

import argparse

from bench.cli.arguments import configure_libraries
from bench.config.checks import check_values
from bench.config.choices import Method, Sample
from bench.config.dataset import DatasetConfig
from bench.config.run import DecodingConfig, ModelConfig, RunConfig


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        "draftbench eval",
        description="A stand-in for the Open ASR Leaderboard's granite/run_eval_speculative.py, on the packed engine.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--model_id", required=True, help="a Hub id or a folder")
    parser.add_argument("--dataset_path", default="hf-audio/open-asr-leaderboard", help="a Hub id or a folder")
    parser.add_argument("--dataset", required=True, help="the data set's name within it")
    parser.add_argument("--split", help="the split; by default the test split, or all of unsplit data")
    parser.add_argument("--device", type=int, default=-1, help="a GPU's number, or -1 for the CPU")
    parser.add_argument("--batch_size", type=int, default=16, help="the most clips in flight")
    parser.add_argument("--max_eval_samples", type=int, help="take only the first rows")
    parser.add_argument("--max_new_tokens", type=int, default=200, help="the fallback's token limit")
    parser.add_argument("--num_beams", type=int, default=1, help="the fallback's beams")
    parser.add_argument("--confidence_threshold", type=float, default=0.01, help="the verifier's least probability")
    parser.add_argument("--ctc_threshold", type=float, default=0.5, help="the gate's most entropy, in nats")
    parser.add_argument("--streaming", action="store_true", help="read the data as it is needed")
    parser.add_argument("--language", help="as dataset.language, if the references do not look English")
    parser.add_argument("--allow_implausible", action="store_true", help="as allow_implausible=true")
    args = parser.parse_args(argv)
    language = args.language or DatasetConfig.language
    config = RunConfig(
        model=ModelConfig(id=args.model_id),
        dataset=DatasetConfig(path=args.dataset_path, name=args.dataset or None, split=args.split, language=language),
        decoding=DecodingConfig(
            method=Method.speculative.value,
            num_beams=args.num_beams,
            max_new_tokens=args.max_new_tokens,
            ctc_threshold=args.ctc_threshold,
            confidence_threshold=args.confidence_threshold,
        ),
        batch_size=args.batch_size,
        device=f"cuda:{args.device}" if args.device >= 0 else "cpu",
        scoring="2026-08",
        max_eval_samples=args.max_eval_samples if (args.max_eval_samples or 0) > 0 else None,
        sample=Sample.first,
        streaming=args.streaming,
        rerun=True,
        allow_implausible=args.allow_implausible,
        language_named=args.language is not None,
    )
    check_values(config)
    configure_libraries()

    from bench.runner.jobs import plan_jobs
    from bench.runner.progress import say
    from bench.runner.sweep import Sweep, describe
    from bench.store.files import write_atomically
    from bench.store.manifests import manifest_name

    (job,) = plan_jobs([config])
    run = Sweep().run(job, describe(job))
    results = config.results_path
    manifest = results / manifest_name(
        args.model_id, f"{args.dataset_path}_{args.dataset}_{args.split or 'test'}".replace("/", "-")
    )
    write_atomically(manifest, (results / "runs" / run.name / run.manifest).read_text("utf-8"))
    for note in run.notes:
        say(note)
    print("Results saved at:", manifest.absolute())
    print(f"WER: {run.wer}%, RTFx: {round(run.audio_s / run.time_s, 2)}")
    return 0
