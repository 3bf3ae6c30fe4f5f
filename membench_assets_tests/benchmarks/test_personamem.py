import csv
import gzip
import json
import shutil

import pytest

from membench_assets.errors import MembenchError
from membench_assets_tests.benchmarks.loading import load
from membench_assets_tests.servers import OpenAIServer

MESSAGES = [
    {"role": "system", "content": "Persona: a baker."},
    {"role": "user", "content": "User: I like rye."},
    {"role": "assistant", "content": " "},
    {"role": "system", "content": "Persona: a baker."},
    {"role": "user", "content": "User: I now like spelt."},
]
ROW = {
    "persona_id": 0,
    "question_id": "q",
    "question_type": "recall",
    "user_question_or_message": "I need flour.",
    "correct_answer": "(b)",
    "all_options": "['(a) Buy wheat.', \"(b) Buy rye, it's yours.\"]",
    "shared_context_id": "c0",
    "end_index_in_shared_context": 3,
}


def write(folder, *changes, size="32k"):
    folder.mkdir(exist_ok=True)
    with (folder / f"questions_{size}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ROW)
        table.writeheader()
        table.writerows(ROW | one for one in changes or [{}])
    lines = (json.dumps({f"c{number}": MESSAGES}) for number in range(4))
    (folder / f"shared_contexts_{size}.jsonl").write_text("\n".join(lines))


def test_each_real_question_comes_after_its_prefix(mirror):
    folder = mirror / "personamem"
    cases = {case.id: case for case in load(folder, format="personamem", path=".")}
    with gzip.open(folder / "shared_contexts_32k.jsonl.gz") as lines:
        contexts = {key: messages for line in lines for key, messages in json.loads(line).items()}
    with gzip.open(folder / "questions_32k.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert (len(cases), sum(len(case.questions) for case in cases.values())) == (8, 131)
    for row in rows:
        case, end = cases[row["shared_context_id"]], int(row["end_index_in_shared_context"])
        [(question, gold)] = [
            pair for pair in zip(case.questions, case.gold, strict=True) if pair[0].id == row["question_id"]
        ]
        assert question.after == end - 1 < len(case.history) - 1
        assert contexts[case.id][end - 1]["content"].strip().endswith(case.history[question.after].text)
        assert gold.answers[0].startswith(row["correct_answer"])
        assert gold.answers[0] in question.instruction
    assert len({case.links for case in cases.values()}) == 5


def test_a_reader_that_always_says_a_stands_beside_the_blind_baselines(project, mirror):
    with OpenAIServer(lambda prompt: "(a)") as server:
        project.config = {
            "benchmarks": {"personamem": {"format": "personamem", "path": str(mirror / "personamem")}},
            "systems": {"none": {"kind": "none"}},
            "readers": {"fixed": {"model": "openai:fixed", "base_url": server.url}},
        }
        assert "longest option" in project.cli("run").stdout
    rows = project.rows("personamem/leaderboard.jsonl")
    right = {row["metric"]: row["value"] * row["n"] for row in rows if row["group"] == "overall" and row["n"] == 131}
    expected = {"accuracy": 35, "chance": 131 / 4, "commonest_label": 36, "longest_option": 71}
    assert {metric: right[metric] for metric in expected} == pytest.approx(expected)


def test_a_blank_message_does_not_move_the_cut(tmp_path):
    write(tmp_path, {}, {"question_id": "later", "end_index_in_shared_context": 4})
    [case] = load(tmp_path, format="personamem", path=".")
    assert [question.after for question in case.questions] == [1, 2]
    assert [(item.text, item.session) for item in case.history[1::2]] == [("I like rye.", 0), ("I now like spelt.", 1)]


def test_a_persona_stays_on_one_side(project):
    write(
        project.root / "rows",
        *({"question_id": n, "shared_context_id": f"c{n}", "persona_id": n % 2} for n in range(4)),
    )
    project.config = {
        "benchmarks": {"mine": {"format": "personamem", "path": "rows", "tuning": 0.25}},
        "systems": {"none": {"kind": "none"}},
    }
    project.cli("run")
    assert json.loads((project.root / "splits/mine.split.json").read_text())["tuning"] in (["c0", "c2"], ["c1", "c3"])


def test_one_of_several_sizes_must_be_named(tmp_path):
    write(tmp_path)
    write(tmp_path, {"question_id": "long"}, size="128k")
    with pytest.raises(MembenchError, match=r"several sizes.*questions_128k.csv, questions_32k.csv"):
        load(tmp_path, format="personamem", path=".")
    assert load(tmp_path, format="personamem", path="questions_128k.csv")[0].questions[0].id == "long"
    (tmp_path / "shared_contexts_128k.jsonl").unlink()
    with pytest.raises(MembenchError, match=r"no shared_contexts_128k\.jsonl beside it"):
        load(tmp_path, format="personamem", path="questions_128k.csv")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("end_index_in_shared_context", 0),
        ("end_index_in_shared_context", "soon"),
        ("shared_context_id", "absent"),
        ("correct_answer", "(c)"),
        ("all_options", "(a) one (b) two"),
        ("all_options", '["(b) one", "(a) two"]'),
        ("all_options", "[1, 2]"),
        pytest.param("all_options", "[" * 100_000, id="deep"),
        pytest.param("all_options", "[" + "1," * 100_000 + "]", id="long"),
    ],
)
def test_a_bad_row_is_named_with_its_field(tmp_path, field, value):
    write(tmp_path, {field: value})
    with pytest.raises(MembenchError, match=rf"questions_32k.csv:2: .*{field}"):
        load(tmp_path, format="personamem", path=".")


def test_held_out_figures_are_the_same_without_the_text_or_the_data(project, mirror):
    def figures():
        rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
        return {(row["split"], row["metric"]): row["value"] for row in rows if row["group"] == "overall"}

    with OpenAIServer(lambda prompt: "(a)") as server:
        project.config = {
            "benchmarks": {"personamem": {"format": "personamem", "path": str(mirror / "personamem"), "tuning": 0.3}},
            "systems": {"full": {}},
            "readers": {"fixed": {"model": "openai:fixed", "base_url": server.url, "max_context": 100_000}},
        }
        project.cli("run")
        project.cli("lock", "full")
        project.cli("run")
    found = figures()
    assert found["tuning+heldout", "longest_option"] == pytest.approx(71 / 131)
    assert found["tuning+heldout", "commonest_label"] == pytest.approx(36 / 131)
    assert found["heldout", "compression_ratio"] == 0  # each was given all of its own prefix

    project.cli("export", bundle := project.root / "bundle.zip")
    assert project.cli("verify", bundle).stdout.count("longest option") == 3
    shutil.rmtree(project.results)
    assert figures() == {key: value for key, value in found.items() if key[0] == "heldout"}
