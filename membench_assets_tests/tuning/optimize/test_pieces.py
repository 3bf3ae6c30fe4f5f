"""What needs no search: the prompt's layout, the parts, budgets, verdicts and the settings' errors."""

import sys
from types import SimpleNamespace

import pytest

from membench_assets.config import Workspace
from membench_assets.stages.prompts import render_prompt
from membench_assets.stages.readers import ReaderSettings, built_in_prompt
from membench_assets.store.files import write_json
from membench_assets.tuning.optimize.budgets import most_calls, preset
from membench_assets.tuning.optimize.comparison import compare, tables
from membench_assets.tuning.optimize.layout import Demo, Layout
from membench_assets.tuning.optimize.parts import divide
from membench_assets.tuning.optimize.results import OptimizeResult, ScorePair
from membench_assets.tuning.optimize.settings import BUDGETS, OptimizeRun, OptimizeSettings
from membench_assets.types import CaseEntry, Question
from membench_assets_tests.tuning.optimize import lockers


@pytest.fixture
def unserved(project):
    lockers.set_up(project, SimpleNamespace(url="http://127.0.0.1:9/v1"))  # never asked
    return project


@pytest.mark.parametrize("name", ["short_answer", "assistant", "task", "needle", "no_context"])
def test_only_the_instruction_is_replaced(name):
    start = built_in_prompt(name)
    layout = Layout(start)
    assert layout.template(f'"{layout.instruction}"') == start
    new = layout.template("Be brief.")
    assert layout.instruction not in new
    assert [line for line in new.splitlines() if line not in start.splitlines()] == ["Be brief."]
    assert [line for line in new.splitlines() if "{" in line] == [line for line in start.splitlines() if "{" in line]


def test_braces_and_line_ends_from_a_model_survive_the_file(project):
    project.save()
    template = Layout(built_in_prompt("short_answer")).template(
        'Use {context} and {style}.\r\nReply {"a": 1}.', [Demo("f'{date}'", "What is {x}?", "{question}")]
    )
    (project.root / "p.txt").write_bytes(template.encode() + b"\n")
    reader = ReaderSettings(model="openai:any", prompt="p.txt")
    assert reader.template(Workspace.find(project.root), "any", "task") == template
    sent = render_prompt(template, "THE RECALL", Question("q", "THE QUESTION"))
    assert (sent.count("THE RECALL"), sent.count("THE QUESTION")) == (1, 1)
    assert "f'{ date }'" in sent
    assert 'Reply {"a": 1}.' in sent


def cases(count, each):
    return [CaseEntry(f"c{c}", "", 0, 0, tuple(Question(f"c{c}/{q}", "?") for q in range(each))) for c in range(count)]


def test_parts_keep_cases_whole_and_within_their_caps():
    parts = divide(cases(8, 10), OptimizeSettings(validation=15))
    assert [len(part) for part in parts] == [40, 15, 20]
    assert sum(len({one.split("/")[0] for one in part}) for part in parts) == 8
    assert divide(cases(8, 10)[::-1], OptimizeSettings(validation=15)) == parts


def test_too_few_cases_are_divided_by_question():
    parts = divide(cases(2, 4), OptimizeSettings())
    assert [len(part) for part in parts] == [4, 2, 2]
    assert len({one for part in parts for one in part}) == 8


@pytest.mark.parametrize("budget", BUDGETS)
def test_the_estimate_follows_dspys_own_presets(budget):
    dspy = pytest.importorskip("dspy")
    from dspy.teleprompt import mipro_optimizer_v2 as mipro
    from dspy.teleprompt.gepa import gepa

    count = preset(OptimizeRun("gepa", budget, 0)).candidates
    assert count == gepa.AUTO_RUN_SETTINGS[budget]["n"] == mipro.AUTO_RUN_SETTINGS[budget]["n"]
    own = dspy.GEPA.auto_budget(None, 1, count, 50)
    assert most_calls(OptimizeRun("gepa", budget, 0), 150, 50).answers == own + 6 + 50


def test_validation_picks_the_best_and_the_test_questions_give_the_verdict(unserved):
    unserved.config["optimize"] = {"small": {"optimizers": "labeled", "seeds": 4}}
    artifacts = unserved.graph().searches["full"]

    def pairs(before, after):
        return [ScorePair(f"q{n}", f"c{n}", float(n < before), float(n < after), 10, 30) for n in range(100)]

    for artifact, (validation, test) in zip(artifacts, [(60, 90), (70, 52), (40, 20), (55, 58)], strict=True):
        write_json(
            artifact.output, OptimizeResult(artifact.run, "f1", False, 4, 9, 0, pairs(50, validation), pairs(50, test))
        )
    rows = compare(artifacts)
    assert [row.best for row in rows] == [False, True, False, False]
    assert [row.verdict for row in rows[:3]] == ["better", "no clear gain", "worse"]
    assert rows[3].p > compare(artifacts[3:])[0].p
    assert list(tables(rows))[1].rows == [["labeled", "light", "4", "4", "55.0", "28.7", "20.0", "90.0"]]


def test_names_are_read_as_dspy_spells_them():
    settings = OptimizeSettings(optimizers="MIPROv2, BootstrapFewShot, gepa_scores, mipro", budgets=["Heavy"])
    assert [run.name for run in settings.runs()] == ["miprov2-heavy-0", "bootstrap-heavy-0", "gepa-scores-heavy-0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["smal"], "did you mean `small`"),
        (["--optimizer", "simpa"], "--optimizer: unknown optimizer `simpa`; did you mean `simba`"),
        (["--seeds", "1000"], "--seeds: expected less than or equal to 20"),
        (["--judge", "big"], "unknown judge `big`"),
        (["--system", "ful"], "did you mean `full`"),
    ],
)
def test_a_wrong_flag_is_named(unserved, arguments, message):
    assert message in unserved.cli("optimize", *arguments, exit_code=1).stderr


def test_it_needs_a_tuning_split_and_one_choice_of_system(unserved):
    unserved.config["systems"]["bm25"] = {}
    assert "reads full, bm25. Say on whose recalls" in unserved.cli("optimize", exit_code=1).stderr
    del unserved.config["benchmarks"]["lockers"]["tuning"]
    assert "a benchmark that sets `tuning`" in unserved.cli("optimize", exit_code=1).stderr


def test_run_leaves_a_configured_search_alone_and_an_error_in_it_has_its_line(unserved):
    unserved.config["optimize"] = {"small": {"optimizers": "gepa"}}
    assert not [step for step in unserved.due() if "optimize" in step]
    unserved.config["optimize"]["small"]["budgets"] = "huge"
    assert "optimize.small.budgets: unknown budget `huge`" in unserved.cli("plan", exit_code=1).stderr


def test_a_missing_extra_says_how_to_install_it_before_any_work(unserved, monkeypatch):
    monkeypatch.setitem(sys.modules, "dspy", None)
    assert 'pip install ".[dspy]"' in unserved.cli("optimize", exit_code=1).stderr
    assert not unserved.results.exists()
