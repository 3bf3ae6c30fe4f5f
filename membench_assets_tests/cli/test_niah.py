import json
import threading
import time

import pytest
from click.testing import CliRunner
from filelock import FileLock

from membench_assets.adhoc.niah import DEFAULT_MODELS, NeedleFlags, needle_config
from membench_assets.cli import main
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import interrupt
from membench_assets.llm.services import SERVICES
from membench_assets.tokens import count_tokens
from membench_assets_tests.servers import OpenAIServer, Response

NEEDLE = "The vault opens to the word marzipan."
PAIR = {"id": "vault", "question": "Which word opens the vault?", "needle": NEEDLE, "answer": "marzipan"}
TEXTS = {"dataset": "needles", "haystack": {"path": "texts"}, "pairs": [PAIR]}
NOWHERE = "http://127.0.0.1:9/v1"


@pytest.fixture(autouse=True)
def _empty_folder_and_no_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for service in SERVICES.values():
        for name in service.key_variables + service.url_variables:
            monkeypatch.delenv(name, raising=False)


@pytest.fixture
def own(project):
    """A project with a needle test of its own."""
    (project.root / "texts").mkdir()
    (project.root / "texts/log.txt").write_text(" ".join(f"The tide came in on day {day}." for day in range(500)))
    project.config = {"benchmarks": {"texts": dict(TEXTS)}}
    return project


def served(server, **settings):
    return {"model": "openai:scripted", "base_url": server.url, **settings}


def niah(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["niah", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_quick_run_asks_six_times_and_can_be_planned_and_reported_on(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBENCH_MIRROR", str(mirror))
    flags = ["--quick", "--models", "openai:a,openai:b", "--results-dir", "out", "--workers-per-provider", "1"]
    with OpenAIServer(lambda prompt: "A sextant." if count_tokens(prompt) < 1500 else "No idea.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert "Model calls: at most 6," in niah(*flags, "--dry-run").stdout
        assert not server.requests
        ran = niah(*flags)
        assert [request["model"] for request in server.requests] == ["a"] * 6
        assert server.most_at_once == 1

        results = tmp_path / "out/data/results"
        (results / "report.html").unlink()
        niah(*flags, "--dry-run", "--context-lengths", "500")
        monkeypatch.delenv("OPENAI_BASE_URL")
        assert niah("--report-only", "--results-dir", "out").stdout == ran.stdout
        assert len(server.requests) == 6
    assert [line.split()[:2] for line in ran.stdout.splitlines()[3:5]] == [["1,000", "100.0"], ["2,000", "0.0"]]
    assert "Context rot: accuracy" in (results / "report.html").read_text()
    assert {file.suffix for file in (results / "pg/all").glob("needles*")} == {".json", ".csv", ".png"}


def test_a_capped_run_resumes_and_a_prompt_over_the_window_is_never_sent(own, tmp_path):
    with OpenAIServer("It is marzipan.") as reader, OpenAIServer("correct") as judge:
        own.config |= {"readers": {"small": served(reader, max_context=1500)}, "judges": {"strong": served(judge)}}
        flags = ["niah", "--context-lengths", "200,2K", "--needle-positions", "0,1", "--trials", "2"]
        assert "cap was reached with 1 left" in own.cli(*flags, "--max-calls", "3", exit_code=1).stderr
        shown = own.cli(*flags, "--judge", "strong").stdout
    assert (len(reader.requests), len(judge.requests)) == (4, 1)  # the judge sees four equal replies
    assert all(prompt.count(NEEDLE) == 1 and count_tokens(prompt) < 300 for prompt in reader.prompts)
    assert shown.count("2,000") == shown.count("  4 over window") == 2
    grades = rows(tmp_path / ".membench/niah/data/results/texts/all/full/small/strong/grades.jsonl")
    assert [(grade["status"], grade["score"]) for grade in grades] == [("ok", 1)] * 4 + [("over_window", None)] * 4


def test_128k_under_30k_a_minute_is_paced_or_refused_while_another_provider_goes_on(own, tmp_path):
    message = "Request too large for scripted on tokens per min (TPM): Limit 30000, Requested 128300."
    too_large = Response(429, {"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}})
    folder = tmp_path / ".membench/niah/data/results/texts/all/full"
    with OpenAIServer("marzipan") as paced, OpenAIServer(too_large) as refusing, OpenAIServer("marzipan") as free:
        readers = {"paced": served(paced, tokens_per_minute=30_000), "refused": served(refusing), "free": served(free)}
        own.config["readers"] = readers

        def stop_when_the_others_are_done():
            done = [folder / name / "metrics/grades.jsonl" for name in ("refused", "free")]
            for _ in range(2400):
                if paced.requests and all(path.exists() for path in done):
                    break
                time.sleep(0.05)
            interrupt()  # the next paced call is more than four minutes away

        threading.Thread(target=stop_when_the_others_are_done, daemon=True).start()
        result = own.cli("niah", "--context-lengths", "128K", exit_code=1)
    assert [len(server.requests) for server in (paced, refusing, free)] == [1, 3, 3]
    assert count_tokens(paced.prompts[0]) > 127_000
    assert [grade["score"] for grade in rows(folder / "free/metrics/grades.jsonl")] == [1] * 3
    assert [grade["score"] for grade in rows(folder / "refused/metrics/grades.jsonl")] == [None] * 3
    assert "Limit 30000" in result.stderr


def test_a_run_a_dry_run_and_a_report_each_wait_for_another_run_in_the_folder(own, tmp_path, monkeypatch):
    folder = Workspace(tmp_path / "out")
    flags = ["niah", "--results-dir", "out", "--needle-positions", "0", "--context-lengths"]
    lock, seen = FileLock(folder.guard("generated")), []

    def end_the_other_run(message):
        seen.append((message.partition(".")[0], folder.config.read_bytes(), len(server.requests)))
        lock.release()

    monkeypatch.setattr("membench_assets.adhoc.project.say", end_the_other_run)
    with OpenAIServer("marzipan") as server:
        own.config["readers"] = {"small": served(server)}
        own.cli(*flags, "200")
        config = folder.config.read_bytes()
        for mode in (["--dry-run"], ["--report-only"], []):
            lock.acquire()
            own.cli(*flags, "300", *mode)
    assert seen == [("Waiting for another run in out", config, 1)] * 3
    assert len(server.requests) == 2


def test_a_dry_run_leaves_nothing_to_report_on(own):
    own.config["readers"] = {"small": {"model": "openai:a", "base_url": NOWHERE}}
    own.cli("niah", "--context-lengths", "200", "--dry-run")
    assert "holds no results" in own.cli("niah", "--report-only", exit_code=1).stderr


def test_outside_a_project_the_models_are_those_with_keys_or_named_by_provider(monkeypatch):
    def models(**flags):
        return [reader["model"] for reader in needle_config(NeedleFlags(**flags))["readers"].values()]

    monkeypatch.setenv("GEMINI_API_KEY", "key")
    assert models() == [DEFAULT_MODELS["google"]]
    assert models(models="OpenAI, google") == [DEFAULT_MODELS["openai"], DEFAULT_MODELS["google"]]
    assert models(models="openai:x,google:x") == ["openai:x", "google:x"]
    assert list(needle_config(NeedleFlags())["benchmarks"]) == ["pg", "arxiv"]
    chosen = needle_config(NeedleFlags(variant="pg,code-perturbed", needle_pairs="eviction"))["benchmarks"]
    assert {name: [pair["answer"] for pair in one["pairs"]] for name, one in chosen.items()} == {
        "code_perturbed": ["13"]
    }


def test_inside_a_project_a_provider_picks_its_readers_with_their_settings(own, monkeypatch):
    (own.root / "ask.txt").write_text("{context} {question}")
    own.config["readers"] = {
        "near": {"model": "openai:a", "base_url": NOWHERE, "prompt": "ask.txt", "benchmarks": ["texts"]},
        "far": {"model": "openai:b"},
        "other": {"model": "anthropic:c"},
    }
    own.save()
    monkeypatch.chdir(own.root)
    config = needle_config(NeedleFlags(models="openai", workers_per_provider=2))
    assert list(config["readers"]) == ["near", "far"]
    assert config["readers"]["near"] == {
        "model": "openai:a",
        "base_url": NOWHERE,
        "prompt": {"texts": str(own.root / "ask.txt")},
        "concurrency": 2,
    }
    own.config["benchmarks"]["texts"]["tuning"] = 0.5
    own.save()
    with pytest.raises(MembenchError, match="`texts` has held-out cases"):
        needle_config(NeedleFlags())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--models: name a model, or set one of OPENAI_API_KEY"),
        (["--models", "gogle"], "--models: unknown name `gogle`; did you mean `google`?"),
        (["--models", "mistral:big"], "--models: unknown provider `mistral`"),
        (["--models", "local", "--judge", "gpt"], "--judge: unknown name `gpt`"),
        (["--variant", "essays"], "--variant: unknown variant `essays`"),
        (["--variant", ""], "--variant: list at least one"),
        (["--needle-pairs", "direkt"], "--needle-pairs: unknown pair `direkt`; did you mean `direct`?"),
        (["--context-lengths", "16,000"], "--context-lengths: expected a length from 200 to 1M"),
        (["--needle-positions", "50"], "--needle-positions: expected a depth"),
        (["--trials", "99999"], "past the limit of 100,000"),
        (["--report-only"], "holds no results"),
    ],
)
def test_a_bad_flag_is_named_and_nothing_is_written(flags, message, tmp_path):
    assert message in niah(*flags, exit_code=1).stderr
    assert not list(tmp_path.iterdir())
