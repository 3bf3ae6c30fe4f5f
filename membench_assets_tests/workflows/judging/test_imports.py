import json

import pytest
import yaml

from membench_assets.assets.leaderboard import leaderboard_rows
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets.workflows.exports import export_answers
from membench_assets_tests.hygiene.building import build


def headline(project, **terms):
    rows = (row for row in leaderboard_rows(project.graph()) if row.main and row.question_type == "overall")
    return [row for row in rows if all(getattr(row, name) == value for name, value in terms.items())]


def looks(project):
    return [(look.split, look.how) for look in Ledger(project.graph().workspace).events(Look)]


def test_an_import_is_graded_again_and_counts_as_one_look(project, judge, golds, answers_file):
    answers = {question: gold if question.startswith("harbour") else "Elsewhere" for question, gold in golds.items()}
    file = answers_file("Their run.v2.jsonl", answers, dict.fromkeys(golds, True))
    project.config["benchmarks"]["sample"]["tuning"] = 0.4
    project.config["judges"] = {"ours": judge.settings}
    project.save()
    project.config = None

    assert (
        project.cli("import", file).stdout
        == "Their-run-v2: answers to 45 of the 50 questions of sample, with grades.\n"
    )
    assert "Already in" in project.cli("import", file).stderr
    assert looks(project) == []
    planned = json.loads(project.cli("plan", "--format", "json").stdout)
    project.cli("run")
    assert sum(step["calls"] for step in planned) == len(judge.requests) == 45

    both = {row.judge: row for row in headline(project, split="tuning+heldout")}
    assert {name: (row.value, row.n) for name, row in both.items() if name != "metrics"} == {
        "published": (1, 45),
        "ours": (pytest.approx(0.2), 45),
    }
    assert (both["published"].judge_model, both["published"].imported) == ("their-judge", True)
    assert both["published"].protocol_hash != both["ours"].protocol_hash
    assert {row.looks for row in headline(project, split="heldout")} == {1}
    pairs = project.rows("sample/agreement.jsonl")
    assert [(pair["split"], pair["judges"], pair["n"]) for pair in pairs] == [
        ("tuning", ["published", "ours"], 18),
        ("heldout", ["published", "ours"], 27),
    ]
    assert {one for pair in pairs for one in pair["disagreements"]} == {q for q in golds if answers[q] == "Elsewhere"}
    assert project.due() == set()

    config = project.root / "membench.yaml"
    config.write_text(config.read_text().replace("Their-run-v2:", "renamed:"))
    build(project)
    assert (looks(project), len(judge.requests)) == ([("heldout", "import")], 45)
    answers_file(file.name, answers | {"glacier-0": "Somewhere"})
    assert "imported/renamed/ours/grades [sample]" in project.due()


def test_only_the_chosen_questions_are_graded_and_tuning_is_no_look(project, judge, golds, answers_file):
    (project.root / "ids.txt").write_text("harbour\n")
    project.config["benchmarks"]["sample"] |= {"tuning": "ids.txt", "first": 3}
    answers_file("a.jsonl", {question: gold for question, gold in golds.items() if question.startswith("harbour")})
    project.config |= {"judges": {"j": judge.settings}, "imports": {"a": {"benchmark": "sample", "path": "a.jsonl"}}}
    build(project)
    assert (len(judge.requests), looks(project)) == (3, [])
    assert {row.judge for row in headline(project)} == {"metrics", "j"}

    files = export_answers(project.graph(), "holt", project.root / "out")
    assert [file.relative_to(project.root).as_posix() for file in files[:2]] == [
        "out/sample/tuning/a.jsonl",
        "out/sample/tuning/a.graded-j.jsonl",
    ]
    project.config = None
    project.cli("import", files[0], "--name", "back")
    assert yaml.safe_load((project.root / "membench.yaml").read_text())["imports"]["back"] == {
        "benchmark": "sample",
        "path": "out/sample/tuning/a.jsonl",
        "format": "holt",
        "grades": {"j": "out/sample/tuning/a.graded-j.jsonl"},
    }
    with pytest.raises(MembenchError, match="holds none of this project's benchmarks"):
        export_answers(project.graph(), "longmemeval", project.root / "out")


def test_denominators(project, judge, tmp_path):
    """Adversarial questions stay out of the headline, and a failed call is a gap with bounds."""
    qa = [{"question": f"Q{n}?", "answer": f"gold {n}", "category": 1 + n % 4} for n in range(10)]
    qa += [{"question": f"Trap {n}?", "adversarial_answer": "x", "category": 5} for n in range(4)]
    turns = {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"speaker": "A", "dia_id": "D1:1", "text": "Hi"}],
    }
    (project.root / "sample.json").write_text(json.dumps([{"sample_id": "c", "conversation": turns, "qa": qa}]))
    replies = [f"gold {n}" for n in range(6)] + ["no", "no", "hard", "hard"] + ["Not mentioned"] * 4
    (project.root / "a.csv").write_text("key,reply\n" + "".join(f"c-{n},{reply}\n" for n, reply in enumerate(replies)))
    project.config |= {"judges": {"j": judge.settings}}
    project.save()
    project.config = None
    project.cli("import", project.root / "a.csv", "--column", "id=key", "--column", "answer=reply")

    judge.script.say = lambda reply: reply == "hard" and "Who can say?"
    build(project)
    table = project.cli("leaderboard").stdout
    (f1,), (judged,) = headline(project, judge="metrics"), headline(project, judge="j")
    assert (f1.value, f1.n) == (0.6, 10)
    assert (judged.n_scored, judged.n, judged.bound_low, judged.bound_high) == (8, 10, 0.6, 0.8)
    assert "60.0-80.0 (8 of 10)" in table and "75.0" not in table
    assert [row["raw"] for row in project.rows("sample/imported/a/j/errors.jsonl")] == ["Who can say?"] * 2

    judge.script.say = None
    build(project)
    assert (headline(project, judge="j")[0].value, len(judge.requests)) == (0.6, 12)


def test_always_abstaining_earns_nothing_in_locomos_headline(project, mirror):
    samples = json.loads((mirror / "locomo/locomo10.json").read_text())
    ids = [f"{sample['sample_id']}-{n}" for sample in samples for n in range(len(sample["qa"]))]
    (project.root / "a.csv").write_text("question_id,hypothesis\n" + "".join(f"{one},Not mentioned\n" for one in ids))
    imports = {
        "constant": {"benchmark": "locomo", "path": "a.csv"},
        "zep": {"benchmark": "locomo", "path": str(mirror / "published/zep/zep_locomo_grades.json.gz")},
    }
    project.config = {"benchmarks": {"locomo": {}}, "imports": imports}
    build(project)
    f1 = {row.question_type: row for row in leaderboard_rows(project.graph()) if row.system == "constant" and row.main}
    counts = {"multi-hop": 282, "temporal": 321, "open-domain": 96, "single-hop": 841, "adversarial": 446}
    assert {kind: f1[kind].n for kind in counts} == counts
    assert (f1["overall"].n, f1["adversarial"].value) == (1540, 1) and f1["overall"].value < 0.01
    (zep,) = headline(project, judge="published")
    assert (zep.system, round(100 * zep.value, 2), zep.n_scored) == ("zep", 75.13, 1540)

    grades = project.rows("locomo/imported/constant/metrics/grades.jsonl")
    race = next(n for n, row in enumerate(samples[0]["qa"]) if "raise awareness for" in row["question"])
    assert (grades[0]["question_type"], grades[race]["question_type"]) == ("temporal", "single-hop")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--benchmark", "sampel"], "did you mean `sample`"),
        (["--name", "bm25"], "the config already has it"),
        (["--name", "../up"], "Choose another with --name"),
        (["--format", "xml"], "format: expected 'longmemeval'"),
        (["--column", "answer"], "write FIELD=NAME"),
        (["--column", "id=hypothesis", "--column", "answer=question_id"], "No row of"),
    ],
)
def test_a_faulty_import_leaves_the_config_alone(project, golds, answers_file, arguments, message):
    project.config["systems"] = {"bm25": {"kind": "bm25"}}
    assert message in project.cli("import", answers_file("a.jsonl", golds), *arguments, exit_code=1).stderr
    assert yaml.safe_load((project.root / "membench.yaml").read_text()) == project.config
