"""Time whole commands and Python calls, and take their peak memory, on FLAC sets of several sizes."""

import argparse
import itertools
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import soundfile
import torch

from bench.records import SAMPLE_RATE
from bench.store.runs import read_run, run_folders
from tools.speed.workloads import Spoken, read_speech, repeated

DISTINCT_S = 3600  # of audio on disk; larger sets name the same files again
ROOT = Path(__file__).parents[2]
RUN = "model.id={model} dataset.path=set.jsonl"
ROWS = "rows = [json.loads(line) for line in open(glob.glob('results/runs/*/*.jsonl')[0])]"
COMMANDS = {
    "run": f"{RUN} decoding=speculative decoding.num_beams=2",
    "run AR": RUN,
    "score": "score results/runs",
    "report": "report",
    "compare": "compare results results",
    "dry run": f"--dry-run -m {RUN} decoding=speculative decoding.ctc_threshold=range(0,2,0.01)",
    "tune": f"tune {RUN} tune.confirm=0",
    "tune again": f"tune {RUN} tune.confirm=0 decoding.verify_end=true",
    "eval": "eval --model_id {model} --dataset_path set.jsonl --dataset '' --batch_size 256 --device {device}",
    "check": f"check {RUN} decoding=speculative",
    "transcribe": "transcribe {files} model.id={model}",
    "help": "--help",
}
CALLS = {
    "transcribe()": "from bench.api import transcribe; transcribe('{files}'.split(), 'model.id={model}')",
    "load_results()": "from bench.report.frames import load_results; load_results()",
    "Scorer": f"from bench.scoring.wer import Scorer; {ROWS}; count = Scorer('2026-08').count; "
    "[count(row['text'], row['pred_text']) for row in rows]",
    "LeaderboardWER": f"from bench.metric import LeaderboardWER; {ROWS}; LeaderboardWER().compute("
    "references=[row['text'] for row in rows], predictions=[row['pred_text'] for row in rows])",
}
# A child's peak memory starts from its parent's, so a small process stands between.
METER = """import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


def write_set(folder: Path, speech: list[Spoken], audio_s: float) -> list[str]:
    """Write FLAC files and their manifest, `set.jsonl`. Gives each row's file."""
    workload, files, written_s = repeated(speech, min(audio_s, DISTINCT_S)), list[str](), 0.0
    folder.mkdir()
    with ThreadPoolExecutor() as pool:
        names = (folder / f"{at}.flac" for at in itertools.count())
        list(pool.map(soundfile.write, names, workload.waves, itertools.repeat(SAMPLE_RATE)))
    with (folder / "set.jsonl").open("w") as manifest:
        while written_s < audio_s:
            at = len(files) * 7919 % len(workload.waves)  # a prime stride mixes the lengths
            files.append(f"{at}.flac")
            duration_s = len(workload.waves[at]) / SAMPLE_RATE
            row = {
                "id": f"row{len(files)}",
                "audio_filepath": files[-1],
                "duration": duration_s,
                "text": workload.texts[at],
            }
            print(json.dumps(row), file=manifest)
            written_s += duration_s
    return files


def measure(name: str, folder: Path, **blanks: str) -> str:
    """Run a command or a call in a new process, and give its cell of the table."""
    if name in CALLS:
        arguments = ["-c", f"import glob, json; {CALLS[name].format(**blanks)}"]
    else:
        arguments = [str(ROOT / "run_bench.py"), *shlex.split(COMMANDS[name].format(**blanks))]
    if name == "report":
        shutil.rmtree(folder / "results/report")  # or it would draw nothing again
    before, began = run_folders(folder), time.time()
    done = subprocess.run(
        [sys.executable, "-c", METER, sys.executable, *arguments], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr[-2000:])
    cell = f"{time.time() - began:.1f} s, {int(done.stdout) / 1e6:.2f} GB"
    if name.startswith("run"):
        (run,) = (read_run(new) for new in run_folders(folder) if new not in before)
        # No less than the wait for the first timed batch.
        start_up_s = datetime.fromisoformat(run.created).timestamp() - began - run.time_s
        untimed = ", ".join(f"{stage} {s:.1f}" for stage, s in run.untimed_s.items())
        cell += f" (timed {run.time_s:.1f}; untimed before the report {start_up_s:.1f}, with {untimed})"
    return cell


def main() -> None:
    """Print a Markdown table, with a column for each size."""
    parser = argparse.ArgumentParser("python -m tools.speed.commands", description=__doc__)
    parser.add_argument("commands", nargs="*", default=[*COMMANDS, *CALLS], help=", ".join([*COMMANDS, *CALLS]))
    parser.add_argument("--hours", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--model", default="bundled:granite-mini", help="an absolute path without spaces")
    parser.add_argument("--data", default="bundled:demo")
    parser.add_argument("--sets", nargs="+", default=["clean", "noisy"], metavar="NAME[:SPLIT]")
    args = parser.parse_args()
    speech = [clip for name in args.sets for clip in read_speech(args.data, name)]
    blanks = {"model": args.model, "device": "0" if torch.cuda.is_available() else "-1"}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {Path(scratch, str(hours)): hours for hours in args.hours}
        files = {folder: " ".join(write_set(folder, speech, hours * 3600)) for folder, hours in folders.items()}
        print("| Command |" + "".join(f" {hours:g} h |" for hours in args.hours) + "\n|---|" + "--:|" * len(folders))
        for name in args.commands:
            cells = [measure(name, folder, files=files[folder], **blanks) for folder in folders]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
