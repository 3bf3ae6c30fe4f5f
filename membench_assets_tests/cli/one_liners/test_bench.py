import json
import shutil

import pytest
import yaml

from membench_assets.llm import Message
from membench_assets.llm.windows import prompt_tokens
from membench_assets.workflows.loading import load_graph
from membench_assets_tests.elsewhere import SAMPLE, cells, figures, from_context, membench
from membench_assets_tests.servers import OpenAIServer, Response, Scripted


def wordy(prompt):
    """Says that it passed on 10 tokens. Its F1 is 1, 2/3, 2/3 and 0; one reply is exact, and three hold the answer."""
    replies = {"Leeds": "Leeds", "green": "dark green", "lemon": "lemon sponge", "steel": "wood"}
    return Scripted(replies[from_context(prompt)], input_tokens=10)


def test_two_proxies_are_scored_reused_and_asked_again(here, server):
    with OpenAIServer(wordy, latency=0.05) as proxy:
        line = (
            f"bench --proxy {proxy.origin} --name 'my proxy' --proxy {server.url} --name plain --dataset facts.jsonl "
            "--model llama3:8b --max-workers 2"
        )
        first = membench(f"{line} --output json")
        mine, plain = figures(first, reader="my-proxy"), figures(first, reader="plain")
        received = sum(prompt_tokens([Message("user", prompt)]) for prompt in proxy.prompts)
        assert mine["f1"]["value"] == pytest.approx(7 / 12, abs=1e-5)
        assert (mine["pass_rate"]["value"], mine["tokens_per_pass"]["value"]) == (0.25, 40)
        assert mine["compression_ratio"]["value"] == pytest.approx(1 - 40 / received, abs=1e-5)
        assert (plain["f1"]["value"], plain["compression_ratio"]["value"]) == (1, 0)
        assert {request["model"] for request in proxy.requests} == {"llama3:8b"}
        assert proxy.most_at_once == 2
        assert "Reused" not in first.stderr
        assert first.stdout == membench("leaderboard --format json", MEMBENCH_PROJECT=".membench/bench").stdout

        lenient = membench(f"{line} --threshold 0.6")
        score, passes = cells(lenient.stdout, "my-proxy")
        assert score[0].startswith("58.3 [") and passes[0].startswith("75.0 [")
        assert passes[1].startswith(f"{100 * (1 - 40 / received):.1f} [")
        assert "Reused 4 of 4 replies of my-proxy on facts" in lenient.stderr and "--overwrite" in lenient.stderr

        held = figures(membench(f"{line} --score-field Contains --output json"), reader="my-proxy")
        assert (held["contains"]["main"], held["f1"]["main"], held["pass_rate"]["value"]) == (True, False, 0.75)
        assert "did you mean `exact_match`" in membench(f"{line} --score-field exact", exit_code=1).stderr
        assert membench(f"{line} --output html").stdout.lower().startswith("<!doctype html>")
        assert len(proxy.requests) == 4

        proxy.reply = lambda prompt: Scripted(from_context(prompt), input_tokens=5)
        again = membench(f"{line} --overwrite --output json")
        changed = figures(again, reader="my-proxy")
        assert (changed["f1"]["value"], changed["prompt_tokens"]["value"], len(proxy.requests)) == (1, 5, 8)
        assert "Reused" not in again.stderr


def test_a_failure_is_a_gap_and_no_usage_is_no_compression(here):
    def reply(prompt):
        message = {"role": "assistant", "content": from_context(prompt)}
        if "drum" in prompt:
            return Response(400, {"error": {"message": "no drums"}})
        return Response(200, {"choices": [{"message": message, "finish_reason": "stop"}]})

    with OpenAIServer(reply) as proxy, OpenAIServer(lambda prompt: "no" if "lemon" in prompt else "yes") as judge:
        line = f"bench --proxy {proxy.url} --name mute --dataset facts.jsonl --judge-url {judge.origin} --judge-model j"
        result = membench(line, exit_code=1)
        proxy.reply = from_context
        by_f1 = membench(f"{line} --score-field f1")
    assert cells(by_f1.stdout, "mute")[1][0].startswith("100.0 [") and "A pass is f1 of" in by_f1.stdout
    assert "Reused 3 of 4 replies" in by_f1.stderr and len(proxy.requests) == 5
    scores, passes = cells(result.stdout, "mute")
    assert scores[:2] == ["50.0-75.0 (3 of 4)", "75.0-100.0 (3 of 4)"]
    assert passes[:2] == ["50.0-75.0 (3 of 4)", "-"]
    assert [request["model"] for request in judge.requests] == ["j"] * 4
    assert "reported no `usage.prompt_tokens` for 3 of 3" in result.stderr and "no drums" in result.stderr


def test_each_kind_of_dataset_runs_with_its_own_scorer(here, server, mirror):
    (here / "My Rows.csv").write_text("Passage;Question;Gold\nThe cake is lemon.;Cake?;lemon\n")
    datasets = "--dataset mgsm:de,MT_Bench --dataset 'My Rows.csv' --column context=Passage --column answer=Gold"
    result = membench(f"bench --proxy {server.url} {datasets} -n 2 --score-field f1 --output json")
    mains = {(row["benchmark"], row["metric"], row["n"]) for row in json.loads(result.stdout) if row["main"]}
    assert mains == {("mgsm:de", "accuracy", 2), ("My-Rows", "f1", 1)}
    assert "mgsm:de has no `f1`" in result.stderr
    name = server.origin.removeprefix("http://").replace(":", "-")
    # It passes on what it gets, in both turns.
    assert figures(result, benchmark="mt-bench", reader=name)["compression_ratio"]["value"] == 0
    assert len(server.requests) == 2 + 4 + 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dataset hotpot", "--dataset hotpot: unknown benchmark `hotpot`; did you mean `hotpotqa`?"),
        ("--dataset mmlu:anatomi", "did you mean `anatomy`?"),
        ("--dataset gone.jsonl", "there is no file"),
        ("--dataset mmlu --name a --name b", "2 of --name and 1 of --proxy"),
        ("--dataset mmlu --name ../up", "--name ../up: a name has"),
        ("--dataset mmlu --proxy {url} --name a --name a", "two proxies have this name"),
        ("--dataset mmlu --proxy ''", "--proxy: the URL is empty"),
        ("--dataset mmlu --proxy 127.0.0.1:80", "must be a URL"),
        ("--dataset mmlu --column answer=gold", "--column applies to"),
        ("--dataset mmlu --save-config facts.jsonl", "holds something else"),
    ],
)
def test_a_mistake_names_its_flag_and_writes_nothing(here, server, flags, message):
    assert message in membench(f"bench --proxy {server.url} {flags.format(url=server.url)}", exit_code=1).stderr
    assert not (here / ".membench").exists()


def test_a_saved_config_is_a_project_with_no_credentials(here, server):
    url = server.url.replace("//", "//me:hunter2secret@")
    result = membench(f"bench --proxy {url} --name a --dataset facts.jsonl -n 3 --dry-run --save-config membench.yaml")
    assert "Model calls: at most 3," in result.stdout and not server.requests
    assert not [path for path in here.rglob("*.yaml") if "hunter2" in path.read_text()]
    reader = load_graph(here).project.readers["a"].settings
    assert (reader.proxy, reader.base_url) == (True, server.url)


def test_it_warns_inside_a_project_that_holds_out_the_same_data(here, server):
    shutil.copy(SAMPLE, here)
    config = {"benchmarks": {"own": {"format": "locomo", "path": "sample.json", "tuning": 0.4}}}
    (here / "membench.yaml").write_text(yaml.safe_dump(config))
    line = f"bench --proxy {server.url} --dry-run --dataset"
    assert "holds out questions of `own`" in membench(f"{line} sample.json").stderr
    assert "holds out" not in membench(f"{line} facts.jsonl").stderr
