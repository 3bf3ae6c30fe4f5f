"""The scorers against verdicts and reference solutions that others published."""

import json
import os

import pytest

from membench_assets.grading.scorers.ifeval import followed
from membench_assets_tests.benchmarks.standard.helpers import Loaded, rows_of

# Each program takes a sandbox of its own, so by default only some of them are broken.
BREAK_EVERY = int(os.environ.get("MEMBENCH_BREAK_EVERY", "10"))


def test_gsm8k_agrees_with_all_5276_published_verdicts(mirror):
    loaded = Loaded("gsm8k")
    published = rows_of(mirror / "published/gsm8k/example_model_solutions.jsonl.gz")
    assert [row["question"].strip() for row in published] == [question.text for question in loaded.questions]
    models = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
    solutions = [row[model] for model in models for row in published]
    scores = loaded.scores([each["solution"] for each in solutions], [*range(1319)] * 4)
    assert scores == [each["is_correct"] for each in solutions]
    assert sum(scores) == 286 + 515 + 458 + 742


def test_every_math_500_solution_matches_its_own_answer_and_not_a_neighbours(mirror):
    loaded, rows = Loaded("math"), rows_of(mirror / "standard/math.jsonl")
    assert loaded.scores([row["solution"] for row in rows]) == [1] * 500
    places = [place for place in range(0, 500, 5) if rows[place - 1]["answer"] != rows[place]["answer"]]
    assert set(loaded.scores([rows[place - 1]["solution"] for place in places], places)) == {0}


@pytest.mark.parametrize(
    ("mode", "passed", "differing"),
    [
        ("strict", 417, set()),
        # 1122 asks for four `#`, and has them; the authors' code counts a random letter in place of a sign.
        # In 1174 without its asterisks, the untrained splitter takes a sentence's closing `o.` for an initial.
        ("loose", 431, {("1122", "keywords:letter_frequency"), ("1174", "length_constraints:number_sentences")}),
    ],
)
def test_ifeval_agrees_with_the_published_verdicts(mirror, mode, passed, differing):
    loaded = Loaded("ifeval")
    by_prompt = {question.text: gold for question, gold in zip(loaded.questions, loaded.gold, strict=True)}
    prompts, verdicts = [], []
    for row in rows_of(mirror / f"published/ifeval/eval_results_{mode}.jsonl.gz"):
        gold = by_prompt[row["prompt"].strip()]
        ours = followed(row["response"], gold.details["instructions"], loose=mode == "loose")
        prompts.append(all(ours))
        pairs = zip(row["instruction_id_list"], ours, row["follow_instruction_list"], strict=True)
        verdicts += [(gold.question_id, kind, mine == theirs) for kind, mine, theirs in pairs]
    assert (len(prompts), len(verdicts), sum(prompts)) == (540, 832, passed)
    assert {(name, kind) for name, kind, agreed in verdicts if not agreed} == differing


@pytest.mark.parametrize(("name", "tasks"), [("humaneval", 164), ("mbpp", 427)])
def test_all_reference_solutions_pass_and_broken_ones_fail(mirror, tmp_path, monkeypatch, name, tasks):
    rows = rows_of(mirror / f"standard/{name}.jsonl")
    if name == "mbpp":  # given ids in the test range, so that the tasks of its other splits run too
        rows = [row | {"task_id": 11 + place} for place, row in enumerate(rows)]
    (tmp_path / "standard").mkdir()
    (tmp_path / f"standard/{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setenv("MEMBENCH_MIRROR", str(tmp_path))
    loaded = Loaded(name)
    solutions = [row.get("code") or row["canonical_solution"] for row in rows]
    assert loaded.scores([f"Here:\n```python\n{code}\n```" for code in solutions]) == [1] * tasks

    # It runs and returns, so only the task's assertions can catch it.
    places = range(0, tasks, BREAK_EVERY)
    broken = [f"def {loaded.gold[place].details['function']}(*given):\n    return -7.5" for place in places]
    assert loaded.scores(broken, places) == [0] * len(places)
