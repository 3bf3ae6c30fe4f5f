"""The providers as `membench plan` and `membench run` use them."""

import json

import pytest

from membench_assets_tests.llm.asking import ANTHROPIC, GOOGLE, OPENAI, until
from membench_assets_tests.servers import OpenAIServer

KEY = "sk-canary-0123456789"
QUESTIONS = 8


def reader(vendor, server, **settings):
    return {"model": f"{vendor.provider}:{vendor.name}", "base_url": server.url, **settings}


def answers(project, name):
    return project.rows(f"sample/all/keyword/{name}/answers.jsonl")


def planned(project):
    [step] = [step for step in json.loads(project.cli("plan", "--format", "json").stdout) if step["calls"]]
    return step


@pytest.fixture
def small(project):
    project.config["benchmarks"]["sample"]["first"] = QUESTIONS
    project.config["systems"] = {"keyword": {"kind": "bm25", "recall": {"k": 5}}}
    return project


def test_a_plan_bounds_the_run_and_caps_stop_it_and_let_it_resume(small):
    with OpenAIServer("one") as server:
        price = {"input": 0, "output": 1e6}  # a dollar for each reply, which may take two
        small.config["readers"] = {"r": reader(OPENAI, server, price=price, max_tokens=2)}
        bound = planned(small)
        small.cli("run", "--max-calls", 0, exit_code=1)
        exact = planned(small)
        assert not server.requests
        for cap, total in (("--max-calls", 3), ("--max-cost", 5)):
            assert "not_asked" in small.cli("run", cap, 3, exit_code=1).stderr
            assert len(server.requests) == [row["status"] for row in answers(small, "r")].count("ok") == total
        small.cli("run")
    assert len(server.requests) == QUESTIONS == exact["calls"] == bound["calls"]
    used = sum(row["input_tokens"] for row in small.rows("sample/all/keyword/r/answers.usage.jsonl"))
    assert (bound["upper_bound"], exact["upper_bound"]) == (True, False)
    assert used <= bound["input_tokens"]
    assert exact["input_tokens"] == pytest.approx(used, rel=0.1)


def test_a_bad_key_stops_other_endpoints_too_and_no_secret_reaches_a_file(small):
    def rejects(prompt):
        until(lambda: slow.requests)
        return ANTHROPIC.error(401, f"invalid x-api-key {KEY}")

    with ANTHROPIC.server(rejects) as strict, OpenAIServer(latency=300) as slow:
        login = slow.url.replace("//", "//me:canary-password@")
        (small.root / ".env").write_text(f"ANTHROPIC_API_KEY={KEY}\nOPENAI_API_BASE={login}\n")
        small.config["benchmarks"]["sample"]["tuning"] = 0.5
        small.config["readers"] = {"a": reader(ANTHROPIC, strict, concurrency=1), "b": {"model": "openai:m"}}
        stopped = small.cli("run", exit_code=1)
        assert "refused the key. Check ANTHROPIC_API_KEY" in stopped.stderr
        assert len(strict.requests) == 1
        assert KEY in str(strict.requests[0].headers)
        strict.reply, slow.latency = ANTHROPIC.error(400, f"no such field for {KEY}"), 0
        output = stopped.output + small.cli("run", exit_code=1).output + small.cli("lock", "--force").output
    files = {path: path.read_bytes() for path in small.root.rglob("*") if path.is_file() and path.name != ".env"}
    assert any(b"refused the key" in content for path, content in files.items() if "dagster" in str(path))
    assert any(slow.url.encode() in content for path, content in files.items() if "splits" in path.parts)
    assert [path for path, content in files.items() if b"canary" in content] == []
    assert "canary" not in output


def test_a_slow_endpoint_holds_up_neither_another_reader_nor_its_judge(small):
    def after_the_others(prompt):
        until(lambda: (small.results / "sample/all/keyword/b/judge/grades.jsonl").exists())
        return "slow"

    with (
        OpenAIServer(after_the_others) as slow,
        GOOGLE.server("quick") as quick,
        ANTHROPIC.server('{"label": "CORRECT"}') as judge,
    ):
        small.config["readers"] = {"a": reader(OPENAI, slow, retries=0), "b": reader(GOOGLE, quick)}
        small.config["judges"] = {"judge": reader(ANTHROPIC, judge, batch=True)}
        small.cli("run")
    assert [{row["hypothesis"] for row in answers(small, name)} for name in "ab"] == [{"slow"}, {"quick"}]
    assert len(judge.batches) == 2
