"""A search that a cap, a failure or a kill cuts short scores nothing and loses nothing."""

import re
import threading
from collections import Counter

import pytest

from membench_assets.cli.optimizations import print_optimizations
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch, run_step
from membench_assets.errors import MembenchError
from membench_assets.tuning.optimize.comparison import compare
from membench_assets.tuning.optimize.results import mean_after
from membench_assets_tests.servers import OpenAIServer, Response, Scripted
from membench_assets_tests.tuning.optimize import lockers

pytest.importorskip("dspy")


@pytest.fixture
def server(project):
    with OpenAIServer(lockers.model) as server:
        lockers.set_up(project, server)
        yield server


def search(project, settings, **cap):
    """Builds the artifacts without Dagster, which takes longer than they do."""
    project.config["optimize"] = {"small": settings}
    graph, launch = project.graph(), Launch(**cap)
    for artifact in graph.due(States(), graph.searches["full"]):
        run_step(artifact, launch, None)
    return graph.searches["full"]


def results(project):
    return list(project.results.rglob("result.json"))


def test_a_cap_stops_it_and_the_next_run_pays_for_nothing_twice(project, server):
    with pytest.raises(MembenchError, match="The cap was reached"):
        search(project, {"optimizers": "miprov2"}, max_calls=35)
    assert len(server.requests) == 35
    assert any(map(lockers.is_proposal, server.prompts))
    assert not results(project)

    [artifact] = search(project, {"optimizers": "miprov2"})
    assert mean_after(artifact.result().test) == 1
    assert len(server.requests) > 35
    assert not set(server.prompts[:35]) & set(server.prompts[35:])


def test_a_kill_loses_only_the_call_under_way(project, server):
    reached, killed = threading.Event(), threading.Event()

    def model(prompt):
        if "attempted_instructions" in prompt and not killed.is_set():
            reached.set()
            killed.wait(60)
        return lockers.model(prompt)

    server.reply = model
    project.config["readers"]["small"]["concurrency"] = 1
    with project.start("optimize", "--optimizer", "COPRO") as process:
        try:
            assert reached.wait(180)
        finally:
            process.kill()
            process.communicate()
            killed.set()
    before = list(server.prompts)
    assert not results(project)

    [artifact] = search(project, {"optimizers": "copro"})
    assert lockers.BRIEF in artifact.prompt()
    assert set(before) & set(server.prompts[len(before) :]) == {before[-1]}


@pytest.mark.parametrize(
    ("optimizer", "failing", "who"),
    [
        ("miprov2", lambda prompt: "Example 1" in prompt, "The reader"),
        ("simba", lambda prompt: "Example 1" in prompt, "The reader"),
        ("gepa", lambda prompt: lockers.BRIEF in prompt, "The reader"),
        ("gepa", lockers.is_proposal, "The prompt model"),
    ],
)
def test_a_failed_call_is_never_a_score(project, server, optimizer, failing, who):
    server.reply = lambda prompt: Response(500, "overloaded") if failing(prompt) else lockers.model(prompt)
    with pytest.raises(MembenchError, match=f"{who} gave no usable reply .*500"):
        search(project, {"optimizers": optimizer})
    assert not results(project)


def test_a_proposal_in_the_wrong_form_is_asked_for_again_and_not_kept(project, server):
    server.reply = lambda prompt: "Be brief!" if lockers.is_proposal(prompt) else lockers.model(prompt)
    with pytest.raises(MembenchError, match=r"The prompt model .*not in the form"):
        search(project, {"optimizers": "copro"})

    seen = Counter()

    def slips_once(prompt):
        seen[prompt] += 1
        return "Be brief!" if lockers.is_proposal(prompt) and seen[prompt] == 1 else lockers.model(prompt)

    server.reply = slips_once
    [artifact] = search(project, {"optimizers": "copro"})
    assert lockers.BRIEF in artifact.prompt()


def test_the_calls_of_a_search_that_stopped_are_counted(project, server):
    server.reply = lambda prompt: "Be brief!" if lockers.is_proposal(prompt) else lockers.model(prompt)
    stopped = project.cli("optimize", "--optimizer", "copro", exit_code=1)
    made = int(re.search(r"Model calls: (\d+) made", stopped.stderr)[1])
    assert made == len(server.prompts) > 0


def test_a_prompt_whose_answers_are_cut_off_has_no_mean_and_is_not_picked(project, server):
    server.reply = lambda prompt: Scripted("code", finish="length") if "Example 1" in prompt else lockers.model(prompt)
    [row] = compare(search(project, {"optimizers": "labeled"}))
    assert (row.test, row.validation, row.unanswered, row.verdict, row.best) == (None, None, 8, "incomplete", False)


def test_a_judge_can_be_the_objective_and_its_failure_is_no_score(project, server):
    project.config["judges"] = {"strict": {"model": "openai:judge", "base_url": server.url, "retries": 0}}
    settings = {"optimizers": "labeled", "judge": "strict"}
    server.reply = lambda prompt: "hmm" if "yes or no" in prompt else lockers.model(prompt)
    with pytest.raises(MembenchError, match="The judge gave no usable reply"):
        search(project, settings)

    server.reply = lockers.model
    result = search(project, settings)[0].result()
    assert result.metric == "accuracy"
    assert {(pair.before, pair.after) for pair in result.validation + result.test} == {(0, 1), (1, 1)}


def test_it_says_when_nothing_changed_on_any_seed(project, server, capsys):
    server.reply = lambda prompt: (
        lockers.proposal(prompt, "Be vague.")
        if lockers.is_proposal(prompt)
        else "Who knows?"
        if "Be vague." in prompt
        else lockers.model(prompt)
    )
    prompt_model = {"model": "openai:writer", "base_url": server.url, "temperature": 0.5}
    artifacts = search(project, {"optimizers": "copro", "seeds": 2, "prompt_model": prompt_model})
    proposals = [(one["model"], one["temperature"]) for one in server.requests if lockers.is_proposal(one.prompt)]
    assert proposals == [("writer", 0.5)] * 2 * (4 + 5)

    print_optimizations(artifacts, "table")
    printed = capsys.readouterr().out
    assert printed.count("nothing changed") == 2
    assert "Over seeds" in printed
    assert "from 4 cases, so a gain may not hold" in printed
    assert "Nothing changed for `small` on lockers, so no prompt was saved." in printed
    assert not (project.root / "prompts").exists()
    assert artifacts[0].prompt() == artifacts[0].start
