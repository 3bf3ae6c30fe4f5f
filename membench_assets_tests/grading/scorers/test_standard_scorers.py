import json

import pytest

from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt, Unscored
from membench_assets.grading.scorers.choice import chosen
from membench_assets.types import Answer, Gold, Question, Status


def attempt(reply, *answers, **details):
    return Attempt(Question("q", "?"), Gold("q", "t", answers, details=details), Answer("q", reply, 0, Status.OK))


def score(scorer, reply, *answers, **details):
    return SCORERS[scorer]().score(attempt(reply, *answers, **details))


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("b.", "B"),
        ("**(C)** Oslo", "C"),
        ("A is tempting, but the answer is **D**.", "D"),
        ("Answer: A\nNo, wait.\nAnswer: C", "C"),
        (r"So \boxed{\text{B}}", "B"),
        ("Rome.", "B"),
        ("The correct option is B.", "B"),
        ("The best answer is:\n\nB. Rome", "B"),
        ("Rome is older than the rest.\n\nB", "B"),
        ("B is the best option.", "B"),
        ("A city in Italy.", None),
        ("I cannot tell.", None),
        ("A or B", None),
        ("Answer: (A), (B)", None),
        ("A. Paris\nB. Rome\nC. Oslo\nD. Bern", None),
        ("E", None),
        ("", None),
    ],
)
def test_the_option_that_a_reply_picks(reply, letter):
    assert chosen(reply, ["Paris", "Rome", "Oslo", "Bern"]) == letter


@pytest.mark.parametrize(
    ("reply", "spans", "f1", "exact"),
    [
        ("3.0", [["3"]], 1, 1),
        ("1,200", [["1200"]], 1, 1),
        ("3.5", [["35"]], 0, 0),
        ("38 yard", [["38-yard"]], 1, 1),
        ("40 yard", [["38-yard"]], 0, 0),  # shared words count for nothing beside a wrong number
        ("Rivers", [["Philip Rivers"]], 0.67, 0),
        ("Answer: the Jets; Bills.", [["Bills", "Jets"]], 1, 1),
        ("Bills", [["Bills", "Jets"]], 0.5, 0),
        ("2", [["3"], ["2"]], 1, 1),
        ("", [["2"]], 0, 0),
    ],
)
def test_drop(reply, spans, f1, exact):
    assert score("drop", reply, spans=spans) == {"f1": f1, "exact_match": exact}


@pytest.mark.parametrize(
    ("reply", "target", "right"),
    [
        ("So the answer is **True**.", "True", 1),
        ("Answer: not True", "True", 0),
        ("Answer: -24", "24", 0),
        ("Answer: 1,050", "1050", 1),
        ("Answer: 2.5", "2", 0),
        ("Answer: `]]`", "] ]", 1),
        ("Answer: ] )", "] ]", 0),
        ("Answer: apple, pear", "apple pear", 1),
        ("Answer: pear apple", "apple pear", 0),
        (r"So \boxed{24}.", "24", 1),
        ("答案是：段落12", "段落12", 1),
    ],
)
def test_final_answer(reply, target, right):
    assert score("final-answer", reply, target) == {"accuracy": right}


@pytest.mark.parametrize(
    ("reply", "accuracy", "parsed"),
    [
        ("Entailment. There is no contradiction.", 1, 1),
        ("It is not entailment but a contradiction.", 0, 1),
        ("NOT_MENTIONED", 0, 1),
        ("Entailment or contradiction", 0, 0),
        ("Perhaps.", 0, 0),
    ],
)
def test_labels(reply, accuracy, parsed):
    labels = {"Entailment": [], "Contradiction": [], "Not mentioned": []}
    assert score("label", reply, "Entailment", labels=labels) == {"accuracy": accuracy, "parsed": parsed}


def test_math_compares_values_in_one_worker():
    cases = [
        (r"\boxed{0.5}", r"\frac{1}{2}", 1),
        (r"\boxed{2}", r"2\pi", 0),
        ("It costs $2,125.", "2125", 1),
        (r"Not 3 but \boxed{-3}", "3", 0),
        (r"\boxed{x^2+2x+1}", "(x+1)^2", 1),
        ("No idea.", "3", 0),
        (r"\boxed{\frac{}{", "3", 0),
    ]
    scores = SCORERS["math"]().score_all(attempt(reply, answer) for reply, answer, _ in cases)
    assert [each["accuracy"] for each in scores] == [right for _, _, right in cases]


def test_rouge_equals_the_library_on_real_summaries(mirror):
    from rouge_score.rouge_scorer import RougeScorer  # not at collection: see the note on its logger in the scorer

    summaries = [json.loads(line)["summary"] for line in (mirror / "standard/dialogsum.jsonl").read_text().splitlines()]
    library = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    for place, reply in enumerate(summaries[:-2]):
        references = summaries[place + 1 : place + 3]
        expected = [each.fmeasure for each in library.score_multi(references, reply).values()]
        assert list(score("rouge", reply, *references).values()) == pytest.approx(expected)


def test_rouge_reads_chinese_and_needs_a_reference():
    assert score("rouge", "厦门大学", "厦门市")["rouge_l"] == pytest.approx(4 / 7)
    assert score("rouge", "", "text")["rouge_l"] == 0
    assert isinstance(score("rouge", "text"), Unscored)


@pytest.mark.parametrize(
    ("reply", "accuracy", "named"),
    [
        ('[{"name": "geo.area", "arguments": {"side": 2, "city": "new york"}}]', 1, 1),
        ('Sure:\n```json\n{"name": "geo.area", "arguments": "{\\"side\\": 2.0, \\"unit\\": \\"cm\\"}"}\n```', 1, 1),
        ("[geo.area(side=2)]", 1, 1),
        ("geo.area(side='2')", 0, 1),
        ("geo.area(side=2, unit='km')", 0, 1),
        ("geo.area(unit='cm')", 0, 1),
        ("[geo.area(side=2), geo.area(side=2)]", 0, 0),
        ("area(side=2)", 0, 0),
        ("geo.area(side=1 + 1)", 0, 0),  # nothing is evaluated
        ("[" * 5000, 0, 0),
        ("I cannot.", 0, 0),
    ],
    ids=lambda value: str(value)[:40],
)
def test_function_calls(reply, accuracy, named):
    accepted = {"side": [2.0], "unit": ["cm", ""], "city": ["New York", ""]}
    scores = score("calls", reply, calls=[{"name": "geo.area", "accepted": accepted, "required": ["side"]}])
    assert (scores["accuracy"], scores["name_accuracy"]) == (accuracy, named)


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("    return sqrt(x)", 1),
        ("return sqrt(x)", 1),
        ("Use:\n```python\ndef root(x):\n    return sqrt(x)\n```\nThen:\n```python\nprint(root(input()))\n```", 1),
        ("```python\nimport cmath\n```\nand\n```python\ndef root(x):\n    return cmath.sqrt(x)\n```", 1),
        ("def root(x):\n    return sqrt(x)\nif __name__ == '__main__':\n    root(input())", 1),
        ("def root(x):\n    raise SystemExit(0)", 0),
        ("", 0),
    ],
)
def test_code_as_models_write_it(reply, passes):
    stub = 'from math import sqrt\n\ndef root(x):\n    """The square root."""\n'
    task = {"function": "root", "setup": stub, "stub": stub, "tests": "assert root(4) == 2"}
    assert score("code", reply, **task) == {"pass_at_1": passes}


def test_ifeval_is_loose_about_a_preamble_and_does_not_guess_at_unknown_kinds():
    instructions = [{"kind": "startend:quotation", "arguments": {}}, {"kind": "punctuation:no_comma", "arguments": {}}]
    assert score("ifeval", 'Here it is:\n"Hello"', instructions=instructions) == {
        "prompt_strict": 0,
        "prompt_loose": 1,
        "share_strict": 0.5,
        "share_loose": 1,
    }
    assert score("ifeval", "Hello", instructions=[{"kind": "new", "arguments": {}}]).status is Status.UNSCORABLE


def test_line_similarity_skips_comments():
    assert score("line-similarity", "```\n# next\nx = 12\ny = 2\n```", "x = 13")["line_similarity"] == pytest.approx(
        5 / 6
    )
