"""A served model through the commands."""

import json
import shlex
import threading
from pathlib import Path

import pytest

from bench.api import transcribe
from bench.report.build import build_report
from tests.clips import stored_runs
from tests.runner.counted_set import SIZES, TEXTS, assert_adds_up
from tests.served.mock_server import Answer

pytestmark = pytest.mark.slow
KEY = "sk-test/0123456789abcdef"
BAD = SIZES[7]


def failing(answer, sizes=(BAD,)):
    return lambda request, _: answer if len(request.wave) in sizes else None


def test_a_run_says_only_what_is_true_of_a_server(draftbench, server, job, capsys, monkeypatch):
    Path(".netrc").write_text("machine 127.0.0.1 login me password mine")
    for name, value in {"NETRC": str(Path(".netrc").resolve()), "OPENAI_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    server.delay_s = 0.05
    asked = "batch_size=3", "dataset.language=pt_BR", "task.keywords=Açores,Lisboa", "dtype=float16,float32"
    result = draftbench("-m", *job, *asked)
    assert result.status == 0 and "dtype changes nothing for acme/asr" in result.err
    ((run, rows),) = stored_runs()
    assert [row.pred_text for row in rows] == TEXTS
    assert 1 < server.most_in_flight <= 3 == run.batch_size
    wanted = {"model": "acme/asr", "response_format": "json", "language": "pt", "prompt": "Açores, Lisboa"}
    assert [request.fields for request in server.requests] == [wanted] * len(SIZES)
    assert not any("Authorization" in request.headers for request in server.requests)
    assert [run.config[key] for key in ("engine", "dtype", "device")] == [None] * 3
    assert (run.signature.hardware, run.signature.dtype) == (f"the server at {server.url}", None)
    assert "torch" not in run.signature.libraries
    assert_adds_up(run, rows)
    build_report(Path("results"))
    for shown in (" ".join(capsys.readouterr().out.split()), Path("results/report/results.md").read_text()):
        assert "the server at" in shown and "waits for retries" in shown
        assert not any(word in shown for word in ("packed", "float32", "thread", "no AR run"))
    assert draftbench(*shlex.split(run.command)[1:]).status == 0
    assert stored_runs()[1][0].name == f"{run.name}-2"


def test_a_run_is_reused_only_under_a_named_revision(draftbench, server, job):
    def sent(*more):
        server.requests.clear()
        assert draftbench(*job, *more).status == 0
        return len(server.requests) / len(SIZES)

    assert [sent(), sent(), sent("--dry-run"), sent("--fetch")] == [1, 1, 0, 0]
    assert draftbench(*job, "--dry-run").out.startswith("to do")
    assert [sent("model.revision=v1"), sent("model.revision=v1"), sent("model.revision=v2")] == [1, 0, 1]
    assert sent("model.revision=v1", "model.id=acme/other") == sent("model.revision=v1", "dataset.language=de") == 1


@pytest.mark.parametrize("revision", ["null", "v1"])
def test_an_interrupted_run_goes_on_only_under_a_named_revision(draftbench, server, job, monkeypatch, revision):
    monkeypatch.setattr("bench.systems.served.system.WINDOW_S", 0.3)
    job = [*job, "batch_size=1", f"model.revision={revision}"]
    server.fault = failing(Answer(401))
    assert draftbench(*job).status == 1
    server.fault = failing(None)
    server.requests.clear()
    assert draftbench(*job).status == 0
    assert len(server.requests) == (6 if revision == "v1" else 12)
    assert [row.pred_text for row in stored_runs()[0][1]] == TEXTS
    assert not list(Path("results/runs").glob("*/.parts"))


@pytest.mark.parametrize("window_s", [0.01, 300])
def test_a_failed_clip_counts_as_deletions_and_is_tried_again(draftbench, server, job, monkeypatch, window_s):
    monkeypatch.setattr("bench.systems.served.system.WINDOW_S", window_s)
    job = [*job, "model.revision=v1"]
    server.fault = failing(Answer(503, "busy"))
    assert "11 scored + 0 dropped + 1 failed" in draftbench(*job).err
    ((run, rows),) = stored_runs()
    assert (rows[7].failure, rows[7].pred_text, rows[7].duration) == ("HTTP 503: busy", "", 0)
    assert run.deletions == run.errors == rows[7].ref_words > 0
    assert any("sent again" in note for note in run.notes) and any("1 unanswered" in note for note in run.notes)
    assert_adds_up(run, rows)
    assert draftbench(*job, "--dry-run").out.startswith("begun")
    server.fault = failing(None)
    server.requests.clear()
    assert draftbench(*job).status == 0
    assert "stored earlier" in draftbench(*job).err
    assert [len(request.wave) for request in server.requests] == [BAD]
    run, rows = stored_runs()[-1]
    assert (run.wer, run.failed_rows) == (0, 0)
    assert_adds_up(run, rows)


@pytest.mark.parametrize(
    ("status", "cause", "most"), [(401, "model.key_env", 4), (404, "Check model.url", 4), (400, "nope", 13)]
)
def test_a_server_that_takes_no_clip_fails_the_job(draftbench, server, job, status, cause, most):
    server.fault = lambda *_: Answer(status, "nope")
    result = draftbench(*job)
    assert result.status == 1 and cause in result.err and "Traceback" not in result.err
    assert len(server.requests) <= most and not stored_runs()


def test_a_server_that_is_down_fails_the_job(draftbench, server, job):
    server.shutdown()
    server.socket.shutdown(2)  # the port stays ours, and refuses
    result = draftbench(*job)
    assert result.status == 1 and f"cannot reach {server.url}" in result.err and "refused" in result.err


def test_no_secret_is_stored_or_printed_though_the_server_echoes_it(draftbench, server, job, monkeypatch):
    monkeypatch.setenv("ASR_KEY", f"{KEY}\n")
    echoes = {
        SIZES[0]: Answer(500, {"error": {"message": f"{'x' * 190} {KEY}"}}),
        SIZES[1]: Answer(400, f"bad {KEY} or token-in-the-query"),
        SIZES[2]: Answer(body={"text": f"heard {KEY}"}),
        SIZES[3]: Answer(body=json.dumps([KEY]).replace("/", r"\/")),
    }
    job = [*job, "model.key_env=ASR_KEY", f"model.url={server.url}?token=token-in-the-query"]
    server.fault = lambda request, _: echoes.get(len(request.wave))
    results = [draftbench(*job), draftbench(*job, "--cfg"), draftbench(*job, "--dry-run")]
    server.fault = lambda *_: Answer(401, {"error": {"message": f"Incorrect key: {KEY[:12]}***"}})
    results += [draftbench(*job), draftbench(*job, f"model.key_env={KEY}")]
    results.append(draftbench(*job, f"model.url={server.url.replace('//', '//me:token-in-the-url@')}"))
    assert [result.status for result in results] == [0, 0, 0, 1, 2, 2]
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    texts = [path.read_text() for path in Path("results").rglob("*") if path.is_file()]
    texts += [result.out + result.err for result in results]
    assert not [text for text in texts if "sk-test" in text or "token-in-the" in text]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("tune", "no thresholds to tune"),
        ("check", "cannot take a served model"),
        ("decoding=speculative", "cannot do decoding=speculative"),
        ("decoding.num_beams=2", "takes no decoding.num_beams"),
        ("task=speakers", "only task=asr"),
        ("model.key_env=UNSET_KEY", "UNSET_KEY, but that variable is not set"),
        ("model.options.timeout_s=0", "timeout_s must be above 0"),
        ("model.url=v1", "is not an address"),
    ],
)
def test_what_a_server_cannot_do_is_refused_before_any_request(draftbench, server, job, more, cause):
    result = draftbench(*([*job, more] if "=" in more else [more, *job]))
    assert (result.status, server.requests) == (2, []) and cause in result.err


def test_a_server_is_not_sent_the_default_presets_id(draftbench, job):
    assert "model.id needs a value" in draftbench(job[0], job[2]).err


def test_files_are_transcribed_and_a_failed_one_is_named(draftbench, server, job):
    server.fault = failing(Answer(400, "no"))
    good, bad = transcribe(["data/0.wav", "data/7.wav"], *job[:2], "dataset.language=auto")
    assert (good.text, good.failure, bad.text, bad.failure) == (TEXTS[0], None, "", "HTTP 400: no")
    assert "language" not in server.requests[0].fields
    result = draftbench("transcribe", "data/0.wav", "data/7.wav", *job[:2])
    assert (result.status, result.out) == (1, f"data/0.wav\t{TEXTS[0]}\n") and "7.wav: HTTP 400" in result.err


def test_compare_pairs_each_server_with_itself_or_with_its_successor(draftbench, server, start_server, job):
    other = start_server()
    both = "-m", *job, f"model.url={server.url},{other.url}"
    draftbench(*both, "results_dir=old")
    draftbench(*job, "results_dir=first")
    server.fault = lambda *_: Answer(body={"text": "wrong words"})
    draftbench(*both, "results_dir=new")
    draftbench(*job, f"model.url={other.url}", "results_dir=second")
    assert draftbench("compare", "old", "new", "--wer-only").status == 1
    moved = draftbench("compare", "first", "second")
    assert moved.status == 0 and "RTFx is not compared" in moved.out


def test_a_server_run_sends_each_request_when_it_is_due(draftbench, server, job):
    everyone = threading.Barrier(len(SIZES), timeout=60)  # nobody is answered until all have been sent

    def fault(request, _):
        everyone.wait()
        return Answer(400) if len(request.wave) == BAD else None

    server.fault = fault
    assert draftbench(*job, "scenario=server", "scenario.rate=200").status == 0
    ((run, rows),) = stored_runs()
    assert [row.pred_text for row in rows] == [text * (text != f"n{BAD}") for text in TEXTS]
    assert all(row.arrival_s + row.latency_s >= max(row.arrival_s for row in rows) for row in rows)
    assert run.latency_s["p50"] and run.latency_s["p99"] is None
    assert_adds_up(run, rows)


def test_single_sends_one_request_at_a_time(draftbench, server, job):
    server.delay_s = 0.01
    assert draftbench(*job, "scenario=single").status == 0
    ((_, rows),) = stored_runs()
    assert server.most_in_flight == 1 and all(row.latency_s >= 0.01 for row in rows)
    server.fault = lambda *_: Answer(401)
    assert "it needs a key" in draftbench(*job, "scenario=server", "scenario.rate=200").err
