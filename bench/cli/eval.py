"""`draftbench eval`: the flags, manifest path and closing lines of the leaderboard's runners, for any family."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bench.cli.arguments import configure_libraries
from bench.config.checks import check_values
from bench.config.choices import Dtype, EngineName, Method, Sample
from bench.config.dataset import DatasetConfig
from bench.config.run import DecodingConfig, ModelConfig, RunConfig
from bench.errors import UserError
from normalizer.text import NOVEMBER

if TYPE_CHECKING:
    from bench.runner.models import Model

LEADERBOARD = "hf-audio/open-asr-leaderboard"
DECODING_FLAGS = ("num_beams", "max_new_tokens", "ctc_threshold", "confidence_threshold")
# Those of Granite's script.
SPECULATIVE_DEFAULTS = {"max_new_tokens": 200, "ctc_threshold": 0.5, "confidence_threshold": 0.01}


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    args = _parser().parse_args(argv)
    _refuse_runtime_flags(args)
    config = _config(args)
    check_values(config)
    configure_libraries()

    from bench.runner.jobs import plan_jobs
    from bench.runner.progress import say
    from bench.runner.sweep import Sweep, describe
    from bench.store.files import write_atomically
    from bench.store.manifests import manifest_name

    (job,) = plan_jobs([_with_method(config)])
    _refuse_unused_flags(args, job.model)
    run = Sweep().run(job, describe(job))
    results = config.results_path
    manifest = results / manifest_name(args.model_id, _label(config.dataset))
    write_atomically(manifest, (results / "runs" / run.name / run.manifest).read_text("utf-8"))
    for note in run.notes:
        say(note)
    rtfx = round(run.audio_s / run.time_s, 2)
    if job.config.decoding.method == Method.speculative:
        print("Results saved at:", manifest.absolute())
        print(f"{job.scorer.metric}: {run.wer}%, RTFx: {rtfx}")
    else:
        print("Results saved at path:", manifest.absolute())
        print(f"{job.scorer.metric}: {run.wer} % RTFx: {rtfx}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "draftbench eval",
        description="A stand-in for the Open ASR Leaderboard's transformers/run_eval.py and run_eval_ml.py, "
        "and for granite/run_eval_speculative.py.",
    )
    add = parser.add_argument
    add("--model_id", required=True, help="a Hub id or a folder")
    add("--revision", help="a branch or commit of a Hub model")
    add("--dataset_path", help=f"a Hub id or a folder; default: {LEADERBOARD}")
    add("--dataset", required=True, help="the data set's name within it; with --config_name, the path")
    add("--config_name", help="the name, as the multilingual runner takes it")
    add("--split", help="default: the test split, or all of unsplit data")
    add("--language", help="as dataset.language; default: that of a leaderboard set, or English")
    add("--device", type=int, default=-1, help="a GPU's number; default: -1, the CPU")
    add("--dtype", choices=[dtype.value for dtype in Dtype], default=Dtype.auto.value, help="default: auto")
    add("--batch_size", type=int, default=16, help="the most clips in flight; default: 16")
    add("--max_eval_samples", type=int, help="take only the first rows")
    add("--streaming", action="store_true", help="read the data as it is needed")
    add("--longform", action="store_true", help="decode recordings whole, as draftbench always does")
    add("--max_new_tokens", type=int, help="default: 200 in speculative decoding, and else the family's")
    add("--num_beams", type=int, help="default: 1")
    add("--confidence_threshold", type=float, help="the verifier's least probability; default: 0.01")
    add("--ctc_threshold", type=float, help="the gate's most entropy, in nats; default: 0.5")
    add = parser.add_argument_group("draftbench's own").add_argument
    methods = [method.value for method in Method if method != Method.served]
    add(
        "--decoding",
        choices=methods,
        default=Method.auto.value,
        help="default: speculative for Granite, else AR or CTC",
    )
    add(
        "--engine", choices=[name.value for name in EngineName], default=EngineName.packed.value, help="default: packed"
    )
    add("--allow_implausible", action="store_true", help="as allow_implausible=true")
    add = parser.add_argument_group("refused, since the engine decides these").add_argument
    add("--attn_implementation", default="sdpa", help="other than the runner's default, sdpa")
    add("--warmup_steps", type=int, default=10, help="other than the runner's default, 10")
    add("--torch_compile", metavar="MODE")
    add("--compile_fullgraph", action="store_true")
    return parser


def _refuse_runtime_flags(args: argparse.Namespace) -> None:
    if args.torch_compile is not None or args.compile_fullgraph:
        raise UserError("leave out --torch_compile and --compile_fullgraph: draftbench does not use torch.compile")
    if args.attn_implementation != "sdpa":
        raise UserError("leave out --attn_implementation: each family chooses its own")
    if args.warmup_steps != 10:
        raise UserError("leave out --warmup_steps: every run warms up off the clock, for as long as its engine needs")


def _config(args: argparse.Namespace) -> RunConfig:
    """With the method still open, unless a flag names it."""
    from bench.scoring.suites import find_member

    if args.config_name is None:
        dataset = DatasetConfig(path=args.dataset_path or LEADERBOARD, name=args.dataset or None, split=args.split)
    elif args.dataset_path is None:
        dataset = DatasetConfig(path=args.dataset, name=args.config_name or None, split=args.split)
    else:
        raise UserError("with --config_name, --dataset is the path: leave out --dataset_path")
    member = find_member(_label(dataset))
    dataset.language = args.language or (member.language if member else DatasetConfig.language)
    given = {flag: value for flag in DECODING_FLAGS if (value := getattr(args, flag)) is not None}
    unset: dict[str, Any] = dict.fromkeys(SPECULATIVE_DEFAULTS)
    return RunConfig(
        model=ModelConfig(id=args.model_id, revision=args.revision),
        dataset=dataset,
        decoding=DecodingConfig(method=args.decoding, **unset | given),
        engine=EngineName(args.engine),
        batch_size=args.batch_size,
        device=f"cuda:{args.device}" if args.device >= 0 else "cpu",
        dtype=Dtype(args.dtype),
        scoring=NOVEMBER,
        max_eval_samples=args.max_eval_samples if (args.max_eval_samples or 0) > 0 else None,
        sample=Sample.first,
        streaming=args.streaming,
        rerun=True,
        allow_implausible=args.allow_implausible,
        language_named=args.language is not None,
    )


def _with_method(config: RunConfig) -> RunConfig:
    """A model that can draft for itself decodes as Granite's script does, with that script's defaults."""
    from bench.systems.registry import family_of
    from bench.systems.source import find_model

    decoding = config.decoding
    if decoding.method == Method.auto:
        family = family_of(find_model(config.model), None)
        if Method.speculative in family.methods and family.has_ctc_head():
            decoding = replace(decoding, method=Method.speculative.value)
    if decoding.method == Method.speculative:
        unset = {key: value for key, value in SPECULATIVE_DEFAULTS.items() if getattr(decoding, key) is None}
        decoding = replace(decoding, **unset)  # type: ignore[arg-type]
    return replace(config, decoding=decoding)


def _refuse_unused_flags(args: argparse.Namespace, model: "Model") -> None:
    decoding = model.config.decoding
    name = model.source.name
    for flag in DECODING_FLAGS:
        if getattr(args, flag) is not None and getattr(decoding, flag) is None:
            raise UserError(f"leave out --{flag}: {name} decodes by {decoding.method}, which has no use for it")
    if args.revision and not model.source.on_hub:
        raise UserError(f"leave out --revision: {name} is a folder")
    for key, default in (("engine", EngineName.packed), ("dtype", Dtype.auto)):
        if key in model.ignored_keys and getattr(args, key) != default:
            raise UserError(f"leave out --{key}: it changes nothing for {name}")


def _label(dataset: DatasetConfig) -> str:
    return f"{dataset.path}_{dataset.name or ''}_{dataset.split or 'test'}".replace("/", "-")
