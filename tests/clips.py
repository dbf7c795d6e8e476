"""Audio and stored results, for tests of several layers."""

import json
from functools import cache
from pathlib import Path

import soundfile

from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.store.manifests import read_manifest
from bench.store.runs import read_run, run_folders


@cache
def read_clips(path, name, split="test"):
    selection = Corpus(DatasetConfig(str(path), name, split)).select(bool, None, 0)
    return {selection.utterances[clip.index].id: clip.audio for clip in selection.clips()}


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_set(folder, waves, text="some words", **columns):
    """A manifest and its WAV files. Each further column is a list."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "set.jsonl").open("w") as manifest:
        for at, wave in enumerate(waves):
            soundfile.write(folder / f"{at}.wav", wave, 16_000, "FLOAT")
            row = {"audio_filepath": f"{at}.wav", "text": text if isinstance(text, str) else text[at]}
            print(json.dumps(row | {key: values[at] for key, values in columns.items()}), file=manifest)
    return folder / "set.jsonl"


def stored_runs(results="results"):
    """Each run with its rows, oldest first."""
    found = [(read_run(folder), folder) for folder in run_folders(Path(results) / "runs")]
    found.sort(key=lambda one: one[0].created)
    return [(run, read_manifest(folder / run.manifest)) for run, folder in found]
