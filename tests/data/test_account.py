"""Whatever the layout and whatever is wrong with its rows, the account adds up and loses no reference."""

import random
from collections import Counter

import pytest

from bench.data.account import Account

FATES = ("good", "good", "missing", "damaged", "empty", "train")


def pairs(files, rows):
    for row in rows:
        files.write(row["audio"].replace(".wav", ".txt").replace("audio", "set/audio"), row["text"])
    return "set", {}


def table(files, rows):
    return files.jsonl("set/m.jsonl", rows), {}


def parquet(files, rows):
    return files.parquet("set/m.parquet", rows), {}


def references(files, rows):
    listed = [{"file": row["audio"], "text": row["text"]} for row in rows]
    return "set", {"references": str(files.jsonl("refs.jsonl", listed))}


def stm(files, rows):
    lines = (f"{row['id']} 1 s 0 0.1 {row['text']}\n" for row in rows if row["split"] == "test")
    return "set", {"references": str(files.write("refs.stm", "".join(lines)))}


def kaldi(files, rows):
    for split in {row["split"] for row in rows}:
        own = [row for row in rows if row["split"] == split]
        files.write(f"set/{split}/wav.scp", "".join(f"{row['id']} {row['audio']}\n" for row in own))
        files.write(f"set/{split}/text", "".join(f"{row['id']} {row['text']}\n" for row in own))
    return "set", {}


@pytest.mark.slow
@pytest.mark.parametrize("layout", [pairs, table, parquet, references, stm, kaldi])
@pytest.mark.parametrize("seed", range(12))
def test_every_row_is_accounted_for(files, layout, seed):
    rng = random.Random(seed)
    fates = ["good"] * 4 + rng.choices(FATES, k=rng.randrange(5))
    rng.shuffle(fates)
    rows = []
    for number, fate in enumerate(fates):
        split = "train" if fate == "train" else "test"
        audio = f"audio/{split}/{rng.choice(['', 'ann/', 'bob/deep/'])}u{number}.wav"
        text = "" if fate == "empty" else f"words {number}"
        rows.append({"id": f"u{number}", "audio": audio, "text": text, "split": split})
        if fate != "missing":
            files.write(f"set/{audio}", b"not audio" if fate == "damaged" else files.sound(0.1))
    path, keys = layout(files, rows)
    strays = 0 if layout in (pairs, references, stm) else rng.randrange(3)
    for number in range(strays):
        files.audio(f"set/{rows[fates.index('good')]['audio']}.{number}.wav", 0.1)

    corpus = files.open(path, **keys)
    selection = corpus.select(bool, None, 0)
    failed = [clip.failure is not None for clip in selection.clips()]
    count = Counter(fates)
    other_splits = 0 if layout is kaldi else count["train"]  # each Kaldi directory is read alone
    assert selection.account.with_failed(sum(failed)) == Account(
        found=len(fates) - count["train"] + other_splits,
        scored=count["good"],
        failed=count["missing"] + count["damaged"],
        dropped=count["empty"],
        other_splits=other_splits,
        unused_audio=strays,
        unused_references=count["train"] if layout is references else 0,
    )
    assert sorted(zip((utterance.text for utterance in selection.utterances), failed, strict=True)) == sorted(
        (row["text"], fate != "good") for row, fate in zip(rows, fates, strict=True) if fate not in ("empty", "train")
    )
    for first in (False, True):
        sample = corpus.select(bool, 5, seed, first)
        assert sample.account.found == selection.account.found
        assert sample.account.scored + sample.account.failed == len(sample.utterances) == len(sample.audio_keys())


def test_an_account_that_does_not_add_up_is_an_error():
    with pytest.raises(ValueError, match="do not add up"):
        Account(found=3, scored=1, dropped=1)
    line = "1,200 rows found = 8 scored + 1 dropped + 2 failed + 1,189 not sampled"
    assert str(Account(found=1200, scored=9, failed=1, dropped=1, not_sampled=1189).with_failed(2)) == line
