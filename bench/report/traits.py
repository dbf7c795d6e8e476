"""What sets one system apart from another, and the shortest names that tell a group of them apart."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from bench.config.checks import KEYS_OF_METHOD
from bench.config.overrides import flattened
from bench.config.run import RunConfig
from bench.digest import digest
from bench.records import Run, is_miniature

Traits = dict[str, Any]

METHOD, BEAMS, BATCH = "decoding.method", "decoding.num_beams", "batch_size"
GATE, VERIFIER = "decoding.ctc_threshold", "decoding.confidence_threshold"
VERSIONS = ("code", "libraries")
BOTH_CHECKS, GATE_ONLY, VERIFIER_ONLY = "Speculative", "Gate only", "Verifier only"
KINDS = ("AR", "Lossless", BOTH_CHECKS, VERIFIER_ONLY, GATE_ONLY, "CTC")

# These choose the rows, leave the result alone, or have their resolved value in the signature.
_NOT_TRAITS = {"dataset", "max_eval_samples", "sample", "seed", "streaming", "repeats", "rerun", "results_dir"}
_NOT_TRAITS |= {"device", "dtype", "scoring", "model.id", "model.revision"}
_PHRASES = {BATCH: "batch {}", "engine": "{} engine", "task.name": "{} task", "scoring": "scoring {}"}
_PHRASES |= {"code": "code {}", "revision": "revision {:.8}", "hardware": "{}", "dtype": "{}"}
_ALWAYS_STATED = ("model", BATCH, "engine", "hardware", "dtype", "scoring", "code")


def flatten(tree: dict[str, Any]) -> dict[str, Any]:
    """By dotted key, with lists as text, so that every value is hashable."""
    return {key: ", ".join(map(str, value)) if isinstance(value, list) else value for key, value in flattened(tree)}


@cache
def _defaults() -> dict[str, Any]:
    return flatten(asdict(RunConfig()))


def run_traits(run: Run) -> Traits:
    """All that makes the run's system, whatever the data. A key newer than the run has its default."""
    signature, config = run.signature, _defaults() | flatten(run.config)
    chosen = {key: value for key, value in config.items() if not {key, key.partition(".")[0]} & _NOT_TRAITS}
    return {
        "model": signature.model,
        "revision": signature.model_revision,
        **chosen,
        BATCH: str(chosen[BATCH]),
        "hardware": signature.hardware,
        "dtype": signature.dtype,
        "scoring": signature.scoring,
        "code": signature.code,
        "libraries": ", ".join(f"{name} {version}" for name, version in sorted(signature.libraries.items())),
    }


def without(traits: Traits, *keys: str) -> tuple[tuple[str, Any], ...]:
    """A hashable value that is equal for systems that differ only in `keys`."""
    return tuple(sorted(item for item in traits.items() if item[0] not in keys))


def applies(traits: Traits, key: str) -> bool:
    """False for a decoding key that the system's method ignores."""
    group, _, name = key.partition(".")
    return group != "decoding" or name in KEYS_OF_METHOD.get(traits[METHOD], (name,))


def kind(traits: Traits) -> str:
    if traits[METHOD] != "speculative":
        return {"ar": "AR", "ctc": "CTC"}.get(traits[METHOD], str(traits[METHOD]).capitalize())
    shut, rejects = traits[GATE] < 0, traits[VERIFIER] > 1
    return BOTH_CHECKS if shut == rejects else VERIFIER_ONLY if shut else GATE_ONLY


def method_name(traits: Traits) -> str:
    thresholds = {BOTH_CHECKS: (GATE, VERIFIER), GATE_ONLY: (GATE,), VERIFIER_ONLY: (VERIFIER,)}
    values = "/".join(f"{traits[key]:.10g}" for key in thresholds.get(kind(traits), ()))
    return f"{kind(traits)} {values}".strip()


def order(traits: Traits) -> tuple[Any, ...]:
    """Like systems together, each group from AR to CTC."""
    rank = KINDS.index(kind(traits)) if kind(traits) in KINDS else len(KINDS)
    batch = int(traits[BATCH]) if traits[BATCH].isdecimal() else float("inf")
    setup = (traits["model"], traits["hardware"], traits["engine"], batch, traits[BEAMS] or 1)
    return *setup, rank, traits[GATE] or 0, -(traits[VERIFIER] or 0), str(traits)


def names(systems: Sequence[Traits], ignored: Sequence[str] = ()) -> list[str]:
    """Each system's method, and those of its traits that are not common to all."""
    models = [[one for one in systems if one["model"] == model] for model in _values(systems, "model")]

    def varies(key: str) -> bool:
        with_model = key == "revision" or key.startswith("model.")  # the model's name may say it all
        return any(len(_values(some, key)) > 1 for some in (models if with_model else [systems]))

    varying = list(filter(varies, _keys(systems, ignored)))
    named = []
    for one in systems:
        parts = [phrase(key, one[key]) for key in varying if one.get(key) not in (None, "")]
        parts.insert("model" in varying, method_name(one))
        named.append(", ".join(parts))
    return named


def common(systems: Sequence[Traits], ignored: Sequence[str] = ()) -> str:
    """What `names` leaves out: the signature that all share, and shared settings that are not defaults."""
    values = {key: _values(systems, key) for key in _keys(systems, ignored)}
    shared = {key: found.pop() for key, found in values.items() if len(found) == 1}
    return ", ".join(
        phrase(key, value)
        for key, value in shared.items()
        if key in _ALWAYS_STATED or value not in (None, _defaults().get(key, value))
    )


def phrase(key: str, value: Any) -> str:
    if key == "model":
        return f"the miniature {value}" if is_miniature(value) else value
    if key == BEAMS:
        return f"{value} beam" + "s" * (value != 1)
    if key in _PHRASES:
        return _PHRASES[key].format(value)
    if key == "libraries":
        return f"libraries {digest(value, 6)}"
    text = str(value).removesuffix(".0")
    return f"{key.rpartition('.')[2]}=" + (text if len(text) <= 32 else f"{text[:20]}... {digest(text, 6)}")


def _keys(systems: Iterable[Traits], ignored: Sequence[str]) -> list[str]:
    keys = dict.fromkeys(key for one in systems for key in one)
    return [key for key in keys if key not in (METHOD, GATE, VERIFIER, *ignored)]


def _values(systems: Iterable[Traits], key: str) -> set[Any]:
    return {one.get(key) for one in systems if applies(one, key)}
