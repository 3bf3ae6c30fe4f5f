"""`run` and `plan` on a part of a project."""

import json

import pytest

from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer


@pytest.fixture
def server(project):
    with OpenAIServer() as server:
        project.config = {
            "benchmarks": {"sample": SAMPLE | {"tuning": 0.4}, "other": SAMPLE | {"tuning": 0.4, "first": 2}},
            "systems": {"bm25": {"recall": {"k": 3}}, "none": {}},
            "readers": {name: {"model": f"openai:{name}", "base_url": server.url} for name in ("a", "b")},
        }
        yield server


def planned(project, *flags):
    return json.loads(project.cli("plan", "--format", "json", *flags).stdout)


def looks(project):
    return Ledger(project.graph().workspace).events(Look)


def test_only_what_is_named_runs_and_the_plan_says_the_same(project, server):
    flags = "--system", "bm25", "--benchmark", "sample", "--reader", "a"
    steps, before = planned(project, *flags), project.due()
    table = project.cli("run", *flags).stdout
    assert "sample, tuning split" in table and "other" not in table.split()
    assert {request["model"] for request in server.requests} == {"a"}
    assert len(server.requests) == sum(step["calls"] for step in steps)

    built = {f"{step['asset']} [{step['benchmark']}]" for step in steps if "/" in step["asset"]}
    assert "tuning/bm25/a/metrics/grades [sample]" in built and len(built) == 6
    assert before - project.due() == built | {"datasets [sample]"}
    assert "Everything is up to date" in project.cli("run", *flags).stderr


def test_the_tuning_split_alone_takes_no_look(project, server):
    (project.root / "answers.jsonl").write_text(
        "".join(
            json.dumps({"question_id": f"{case['sample_id']}-0", "hypothesis": "x"}) + "\n" for case in sample(project)
        )
    )
    project.config["imports"] = {"theirs": {"benchmark": "sample", "path": "answers.jsonl"}}
    project.cli("lock", "bm25", "--force")
    project.cli("run", "--split", "tuning")
    project.cli("run", "--limit", 2)
    assert "cannot sample the held-out" in project.cli("run", "--split", "heldout", "--limit", 2, exit_code=1).stderr
    assert not looks(project) and not (project.results / "sample" / "heldout").exists()

    table = project.cli("run", "--split", "heldout", "--benchmark", "sample").stdout
    assert "held-out split" in table and "tuning split" not in table.partition("*")[0]
    assert {look.system for look in looks(project)} == {"bm25"}


def sample(project):
    return json.loads((project.root / "sample.json").read_text())


def test_a_limited_run_is_marked_keeps_apart_and_is_paid_once(project, server):
    flags = "--system", "bm25", "--benchmark", "sample", "--reader", "a"
    assert sum(step["calls"] for step in planned(project, *flags, "--limit", 3)) == 3
    table = project.cli("run", *flags, "--limit", 3).stdout
    assert "sample, tuning split, partial: 1 case" in table and "--limit 3" in table
    assert len(server.requests) == 3
    assert "no up-to-date results" in project.cli("leaderboard", exit_code=1).stderr

    assert "3 reused" in project.cli("run", *flags).stderr
    assert len(server.prompts) == len(set(server.prompts)) == len(project.rows("sample/tuning/gold.jsonl"))
    whole, due = project.cli("leaderboard").stdout, project.due()
    project.cli("run", *flags, "--limit", 2)
    assert (project.cli("leaderboard").stdout, project.due()) == (whole, due)


def test_a_limited_run_with_no_split_is_on_record_as_any_other(project, server):
    project.config["benchmarks"] = {"sample": SAMPLE}
    project.cli("run", "--limit", 1, "--system", "none", "--reader", "a")
    assert {(look.split, look.system) for look in looks(project)} == {("all", "none")}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--system", "bm52"), "did you mean `bm25`"),
        (("--benchmark", "simple"), "did you mean `sample`"),
        (("--reader", "c"), "unknown reader"),
        (("--split", "all"), "Its systems run on tuning"),
    ],
)
def test_a_selection_of_nothing_is_an_error(project, server, flags, message):
    for command in ("run", "plan"):
        assert message in project.cli(command, *flags, exit_code=1).stderr
    assert not project.results.joinpath("sample").exists()


def test_after_an_edit_the_table_comes_before_the_report_and_is_the_same(project):
    project.config["systems"] = {"bm25": {"recall": {"k": 3}}}
    project.cli("run")
    project.config["systems"]["bm25"]["recall"]["k"] = 1
    result = project.cli("run")
    assert result.output.index("sample, all cases") < result.output.index("report: ")
    assert result.stdout == project.cli("run").stdout
    assert project.due() == set()
