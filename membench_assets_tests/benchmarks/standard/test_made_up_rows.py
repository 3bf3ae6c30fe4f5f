"""The sets of which no real rows are at hand, on rows made up to the schemas that public code reads."""

import json
from collections import Counter

import pytest

from membench_assets.benchmarks.standard.long_context import INFINITEBENCH, LONGBENCH
from membench_assets.tokens import count_tokens
from membench_assets_tests.benchmarks.standard.helpers import Loaded
from membench_assets_tests.benchmarks.standard.hub import SCRIPT, carded, lines, zipped

PATCH = "diff --git a/x.py b/x.py\n--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"
CALLS = [{"name": "tide", "arguments": {"port": "Brest"}}, {"name": "tide", "arguments": {"port": "Cork"}}]
PARAGRAPHS = [
    {"idx": 0, "title": "Salt", "paragraph_text": "Salt is mined.", "is_supporting": False},
    {"idx": 1, "title": "Tarn", "paragraph_text": "The Tarn rises on Lozère.", "is_supporting": True},
]
OPTIONS = {f"choice_{letter}": text for letter, text in zip("ABCD", ["red", "green", "blue", "grey"], strict=True)}

# The set, its repository, config and split, a row, and a right and a wrong reply.
SETS = [
    ("musique", "bdsaglam/musique", "answerable", "validation",
     {"id": "2hop__1_2", "paragraphs": PARAGRAPHS, "question": "Where?", "answer": "Mont Lozère",
      "answer_aliases": ["Lozère"]},
     "Lozère", "Albi"),
    ("narrativeqa", "deepmind/narrativeqa", "default", "test",
     {"document": {"summary": {"text": "A fox runs."}, "text": "Long."}, "question": {"text": "Who runs?"},
      "answers": [{"text": "A fox"}, {"text": "The vixen"}]},
     "vixen", "hound"),
    ("meetingbank", "huuuyeah/meetingbank", "default", "test",
     {"id": 0, "transcript": "Item 4. All in favour.", "summary": "Item 4 passed."}, "Item 4 passed", "Adjourned"),
    ("longbench-v2", "THUDM/LongBench-v2", "default", "train",
     {"_id": "a1", "domain": "Single-Document QA", "question": "Colour?", **OPTIONS, "answer": "C", "context": "Blue."},
     "(C)", "(A)"),
    ("apigen", "Salesforce/xlam-function-calling-60k", "dataset", "train",
     {"id": 0, "query": "Tides at Brest and Cork?", "tools": json.dumps([{"name": "tide"}]),
      "answers": json.dumps(CALLS)},
     json.dumps(CALLS[::-1]), json.dumps(CALLS[:1])),
    ("swebench-verified", "princeton-nlp/SWE-bench_Verified", "default", "test",
     {"repo": "x/y", "instance_id": "x__y-1", "base_commit": "abc", "patch": PATCH, "problem_statement": "a is 1"},
     f"```diff\n{PATCH}```", "Set a to 2."),
    ("arc-challenge", "allenai/ai2_arc", "ARC-Challenge", "test",
     {"id": "N1", "question": "Which?", "choices": {"text": ["ice", "steam"], "label": ["1", "2"]}, "answerKey": "2"},
     "B", "A"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "repo", "config", "split", "row", "right", "wrong"), SETS, ids=[s[0] for s in SETS])
def test_a_set_loads_and_its_scorer_tells_right_from_wrong(hub, name, repo, config, split, row, right, wrong):
    hub.publish(repo, carded(config, **{split: [row]}))
    loaded = Loaded(name)
    assert loaded.first(right, wrong) == [1, 0]
    if name == "musique":
        assert (loaded.gold[0].question_type, loaded.evidence()) == ("2-hop", ["The Tarn rises on Lozère."])


def test_gpqa_does_not_leave_the_answer_first(hub):
    wrong = {f"Incorrect Answer {number}": f"wrong {number}" for number in (1, 2, 3)}
    rows = [{"Question": f"Question {number}?", "Correct Answer": "right\n", **wrong} for number in range(200)]
    hub.publish("Idavidrein/gpqa", carded("gpqa_diamond", train=rows))
    loaded = Loaded("gpqa")
    letters = [question.instruction.partition(". right")[0][-1] for question in loaded.questions]
    assert min(Counter(letters)[letter] for letter in "ABCD") > 30
    assert loaded.scores([f"Answer: {letter}" for letter in letters]) == [1] * 200


def test_contract_nli_parts_the_statement_from_the_contract(hub):
    row = {
        "id": "3_nda-1",
        "pid": "3_nda-1_0",
        "input": "No copies.\n\nTERMS\n\nCopy freely.",
        "output": "Contradiction",
    }
    archive = zipped("contract_nli/validation.jsonl", lines([row]))
    hub.publish("tau/scrolls", {"scrolls.py": SCRIPT, "contract_nli.zip": archive})
    loaded = Loaded("contract-nli")
    assert (loaded.questions[0].text, loaded.cases[0].history[0].text) == ("No copies.", "TERMS\n\nCopy freely.")
    assert loaded.first("Contradiction.", "Entailment", "Not mentioned") == [1, 0, 0]


def test_multi_news_has_a_document_for_each_article(hub):
    files = {"data/test.src.cleaned": b"One.NEWLINE_CHARTwo. ||||| Three. |||||\n", "data/test.tgt": b"Numbers.\n"}
    hub.publish("alexfabbri/multi_news", files)
    assert [(item.session, item.text) for item in Loaded("multi-news").cases[0].history] == [
        (0, "One.\nTwo."),
        (1, "Three."),
    ]


@pytest.mark.parametrize("task", LONGBENCH)
def test_each_longbench_task(hub, task):
    right, wrong = {
        "trec": ("Other location", "Location"),
        "lsht": ("体育", "军事"),
        "passage_count": ("12", "13"),
        "passage_retrieval_en": ("Paragraph 12", "Paragraph 1"),
        "passage_retrieval_zh": ("段落12", "段落1"),
    }.get(task, ("north wall", "xyz"))
    asked = "" if task in ("gov_report", "multi_news", "vcsum", "passage_count", "lcc") else "Which?"
    classes = [right, wrong] if task in ("trec", "lsht") else None
    row = {"input": asked, "context": "Text.", "answers": [right], "all_classes": classes, "_id": "a"}
    hub.publish("THUDM/LongBench", {"LongBench.py": SCRIPT, "data.zip": zipped(f"data/{task}.jsonl", lines([row]))})
    loaded = Loaded(f"longbench:{task}")
    assert loaded.questions[0].text
    assert loaded.first(right, wrong) == [1, 0]


@pytest.mark.parametrize("task", INFINITEBENCH)
def test_each_infinitebench_task(hub, task):
    answer, options, right, wrong = {
        "longbook_choice_eng": (["south"], ["north", "south"], "B", "A"),
        "code_debug": (["parse"], ["parse", "emit"], "A", "B"),
        "passkey": (["71432"], [], "The key is 71432.", "7143"),
        "math_find": (88, [], "88", "8"),
        "code_run": (["-5"], [], "-5", "5"),
    }.get(task, (['"Peyton"'], [], "Peyton", "Avery"))
    row = {"id": 0, "context": "Text.", "input": "Which?", "answer": answer, "options": options}
    hub.publish("xinrongzhang2022/InfiniteBench", {f"{task}.jsonl": lines([row])})
    assert Loaded(f"infinitebench:{task}").first(right, wrong) == [1, 0]


def test_nolima_hides_each_needle_in_each_book_at_the_asked_length(hub):
    needle = {
        "id": "0001",
        "needle": "{CHAR} keeps a boat at {1}.",
        "questions": {"onehop": "Who has been to {2}?", "twohop": "Who has been to {3}?"},
        "character_set": ["Ada", "Ben", "Cy"],
        "tests": {"T1": {"input_args": ["Leith", "Edinburgh", "Scotland"]}},
    }
    book = "".join(f"Line {number} of a dull tale.\n" for number in range(2000))
    files = {f"haystack/rand_shuffle/rand_book_{number}.txt": book.encode() for number in range(1, 6)}
    hub.publish("amodaresi/NoLiMa", {"needlesets/needle_set.json": json.dumps([needle]).encode(), **files})
    loaded = Loaded("nolima:4k")
    assert Counter(question.text for question in loaded.questions) == {
        "Who has been to Edinburgh?": 5,
        "Who has been to Scotland?": 5,
    }
    for place, case in enumerate(loaded.cases):
        assert 3900 < count_tokens("".join(item.text for item in case.history)) < 4050
        assert f"{case.gold[0].answers[0]} keeps a boat at Leith." in loaded.evidence(place)[0]
    assert len({gold.evidence for gold in loaded.gold}) > 4
    assert loaded.first(f"It is {loaded.gold[0].answers[0]}.", "Nobody") == [1, 0]
