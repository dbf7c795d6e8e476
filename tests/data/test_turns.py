import itertools

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bench.data.turns import Turn, cut_pieces
from bench.errors import UserError
from bench.paths import CONFIGS
from bench.records import Word

STM = """;; a comment
call 1 y 6 8 <o,f0,male> good { bye / by } { @ / uh }
call 1 x 1 3 hello there
"""
CTM = "call 1 1 1 hello 0.9\ncall 1 2 1 there\ncall 1 6 1 good\ncall 1 7.25 0.5 bye\n"


@pytest.fixture(autouse=True)
def recording(files):
    files.audio("audio/call.wav", 20)


def test_an_stm_file_gives_speakers(files):
    corpus = files.open(files.write("ref.stm", STM))
    words = corpus.select(bool, None, 0).utterances[0].words
    assert corpus.has_words and words[1:3] == (Word("there", "x"), Word("good", "y"))
    assert files.read("ref.stm") == [("hello there good bye", (0, 10))]
    assert files.read("ref.stm", piece_s=6) == [("hello there", (0, 4.5)), ("good bye", (4.5, 5.5))]


def test_an_ignored_segment_is_not_decoded(files):
    files.write("ref.stm", STM + "call 1 gap 3.5 5 IGNORE_TIME_SEGMENT_IN_SCORING\n")
    assert files.read("ref.stm") == [("hello there", (0, 3.5)), ("good bye", (5, 5))]


def test_a_ctm_file_gives_times_and_takes_speakers_from_the_stm(files):
    ctm = str(files.write("ref.ctm", CTM))
    assert files.select("audio", references=ctm).utterances[0].words[-1] == Word("bye", None, 7.25, 7.75)
    first, second = files.select(files.write("ref.stm", STM), references=ctm, piece_s=6).utterances
    assert (first.id, first.speaker, first.words[0]) == ("call-000", "call", Word("hello", "x", 1, 2))
    assert second.words == (Word("good", "y", 1.5, 2.5), Word("bye", "y", 2.75, 3.25))


def test_a_row_with_an_offset_takes_its_own_words(files):
    files.jsonl("m.jsonl", [{"audio_filepath": "call.wav", "offset": 5, "duration": 4}])
    assert files.read("m.jsonl", references=str(files.write("ref.ctm", CTM))) == [("good bye", (5, 4))]


def test_the_ami_preset_joins_meetings_to_their_turns(files):
    keys = yaml.safe_load((CONFIGS / "dataset/ami_meetings.yaml").read_text())
    audio = {"bytes": files.sound(20), "path": "EN2002b.Mix-Headset.wav"}
    meeting = {"audio": audio, "timestamps_start": [1.0], "timestamps_end": [4.0], "speakers": ["A"]}
    turns = [
        {"meeting_id": "EN2002b", "text": text, "begin_time": start, "end_time": end, "speaker_id": speaker}
        for text, start, end, speaker in [("LAST", 14.0, 18.0, "A"), ("SO YES", 1.0, 9.0, "A"), ("NO", 8.0, 12.0, "B")]
    ]
    path = files.hub(keys.pop("path"), {("ihm", "test"): [meeting]})
    keys |= {"references": str(files.hub(keys["references"], {("ihm", "test"): turns})), "piece_s": 10}
    assert files.read(path, **keys) == [("SO YES NO", (0, 13)), ("LAST", (13, 7))]
    utterance = files.select(path, **keys).utterances[0]
    assert (utterance.id, [word.speaker for word in utterance.words]) == ("EN2002b-000", ["A", "A", "B"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ref.stm", STM + "call 1 x 9\n", "line 4: expected"),
        ("ref.stm", "call 1 x 9 2 back\n", "line 1: it ends at 2 s"),
        ("ref.ctm", "call 1 one 2 word\n", "line 1: 'start' is 'one'"),
        ("ref.ctm", "other 1 1 2 word\n", "no reference for 'call.wav'"),
    ],
)
def test_a_bad_line_is_named(files, name, content, message):
    with pytest.raises(UserError, match=message):
        files.open("audio", references=str(files.write(name, content)))


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(1, 20)), max_size=30), st.integers(1, 100))
def test_every_word_lies_in_exactly_one_piece(spans, piece_s):
    turns = [Turn(str(n), None, start, start + length, "", is_word=True) for n, (start, length) in enumerate(spans)]
    pieces = list(cut_pieces(turns, piece_s, 0, None))
    assert all(a.end_s <= b.start_s for a, b in itertools.pairwise(pieces))
    found = [(w.word, p.start_s + w.start_s, p.start_s + w.end_s) for p in pieces for w in p.words]
    assert sorted(found) == sorted((turn.text, turn.start_s, turn.end_s) for turn in turns)
    assert all(word.end_s <= piece.end_s - piece.start_s for piece in pieces for word in piece.words)
