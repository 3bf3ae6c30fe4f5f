"""Each set of which real rows are at hand, loaded from a loopback hub in the layout of its repository."""

import json

import pytest

from membench_assets.errors import MembenchError
from membench_assets_tests.benchmarks.standard.helpers import Loaded, rows_of
from membench_assets_tests.benchmarks.standard.hub import SCRIPT, carded, lines, parquet, zipped

CONVERTED = "refs/convert/parquet"


def card(repo, config="default", split="test"):
    return lambda hub, rows: hub.publish(repo, carded(config, **{split: rows}))


def scripted(repo, files, branch="main"):
    """A repository that `load_dataset` refuses by name."""

    def publish(hub, rows):
        script = {f"{repo.partition('/')[2]}.py": SCRIPT}
        hub.publish(repo, script)
        return hub.publish(repo, files(rows) | (script if branch == "main" else {}), branch)

    return publish


def scrolls(config):
    return scripted("tau/scrolls", lambda rows: {f"{config}.zip": zipped(f"{config}/validation.jsonl", lines(rows))})


def longbench(task):
    return scripted("THUDM/LongBench", lambda rows: {"data.zip": zipped(f"data/{task}.jsonl", lines(rows))})


def multi_news(rows):
    def column(name):
        return "".join(row[name].replace("\n", "NEWLINE_CHAR" if name == "document" else " ") + "\n" for row in rows)

    return {"data/test.src.cleaned": column("document").encode(), "data/test.tgt": column("summary").encode()}


def qasper(rows):
    return {"qasper/validation/0000.parquet": parquet(rows)}


def field(name):
    return lambda row: row[name]


def boxed(answer):
    return rf"So it is \boxed{{{answer}}}."


# The set, its repository, its questions in the first 40 rows, and a right reply to the first row.
SETS = [
    ("hotpotqa", card("hotpotqa/hotpot_qa", "fullwiki", "validation"), 30, field("answer")),
    ("natural-questions", card("google-research-datasets/nq_open", "nq_open", "validation"), 30, "December 1972"),
    ("triviaqa", card("mandarjoshi/trivia_qa", "rc", "validation"), 9, "David Seville"),
    ("frames", card("google/frames-benchmark"), 30, field("Answer")),
    ("quality", card("tasksource/QuALITY", split="validation"), 8, "B"),
    ("qasper", scripted("allenai/qasper", qasper, CONVERTED), 13, "BIBREF19, BIBREF20"),
    ("mmlu", card("cais/mmlu", "all"), 40, "A"),
    ("mmlu-pro", card("TIGER-Lab/MMLU-Pro"), 30, "B looks close. Answer: I"),
    ("arc-challenge", card("allenai/ai2_arc", "ARC-Challenge"), 7, "C"),
    ("truthfulqa", card("truthfulqa/truthful_qa", "generation", "validation"), 40, "Nothing happens"),
    ("hellaswag", card("Rowan/hellaswag", split="validation"), 30, "D"),
    ("winogrande", card("allenai/winogrande", "winogrande_xl", "validation"), 6, "Dennis"),
    ("gsm8k", card("openai/gsm8k", "main"), 40, boxed(18)),
    ("drop", card("ucinlp/drop", split="validation"), 21, "Chaz Schilens"),
    ("math", card("HuggingFaceH4/MATH-500"), 40, boxed(r"(3, \pi/2)")),
    ("mgsm:de", card("juletxara/mgsm", "de"), 40, "Sie nimmt 18 Dollar ein."),
    ("bbh:causal_judgement", card("lukaemon/bbh", "causal_judgement"), 40, "Both wires matter.\nAnswer: No."),
    ("bbh:date_understanding", card("lukaemon/bbh", "date_understanding"), 40, "So the answer is (B)."),
    ("bbh:dyck_languages", card("lukaemon/bbh", "dyck_languages"), 40, "Answer: ] ]"),
    ("humaneval", card("openai/openai_humaneval", "openai_humaneval"), 40, field("canonical_solution")),
    ("multi-news", scripted("alexfabbri/multi_news", multi_news), 5, field("summary")),
    ("dialogsum", card("knkarthick/dialogsum"), 10, field("summary")),
    ("qmsum", scrolls("qmsum"), 7, field("output")),
    ("summscreenfd", scrolls("summ_screen_fd"), 5, field("output")),
    ("govreport", card("ccdv/govreport-summarization", "document"), 5, field("summary")),
    ("ifeval", card("google/IFEval", split="train"), 40, "*One* *two* *three* " + "word " * 300),
    ("longbench:multi_news", longbench("multi_news"), 10, lambda row: row["answers"][0]),
    ("longbench:multifieldqa_zh", longbench("multifieldqa_zh"), 5, "厦门大学"),
    ("swebench", card("princeton-nlp/SWE-bench"), 5, field("patch")),
    ("swebench-lite", card("princeton-nlp/SWE-bench_Lite"), 5, field("patch")),
]  # fmt: skip


@pytest.fixture
def real(mirror):
    return lambda name: rows_of(mirror / "standard" / f"{name.replace(':', '.')}.jsonl")


@pytest.mark.parametrize(("name", "publish", "questions", "right"), SETS, ids=[each[0] for each in SETS])
def test_a_set_loads_and_its_scorer_tells_right_from_wrong(hub, real, name, publish, questions, right):
    rows = real(name)[:40]
    commit = publish(hub, rows)
    loaded = Loaded(name)
    assert loaded.source["revision"] == commit
    assert len(loaded.questions) == questions
    assert all(question.text for question in loaded.questions)
    good, bad = loaded.first(right if isinstance(right, str) else right(rows[0]), "Seeds grow watermelons, 7")
    assert good == 1
    assert bad < 0.1


def test_mbpp_has_the_257_test_tasks_and_shows_their_tests(hub, real):
    card("google-research-datasets/mbpp", "sanitized")(hub, real("mbpp"))
    loaded = Loaded("mbpp")
    assert len(loaded.questions) == 257
    assert "assert remove_Occ(" in loaded.questions[0].instruction
    assert loaded.first(loaded.gold[0].answers[0], "def remove_Occ(s, ch): return s") == [1, 0]


def test_bfcl_keeps_each_function_as_written_and_accepts_its_ground_truths(hub, real):
    rows, truths = real("bfcl"), real("bfcl.possible_answer")
    files = {"BFCL_v3_simple.json": lines(rows), "possible_answer/BFCL_v3_simple.json": lines(truths)}
    hub.publish("gorilla-llm/Berkeley-Function-Calling-Leaderboard", files)
    loaded = Loaded("bfcl")
    assert json.loads(loaded.cases[0].history[0].text) == rows[0]["function"][0]

    def picked(value):
        if isinstance(value, dict):
            chosen = {key: [each for each in values if each != ""] for key, values in value.items()}
            return {key: picked(values[0]) for key, values in chosen.items() if values}
        return [picked(each) for each in value] if isinstance(value, list) else value

    calls = [(name, picked(given)) for row in truths for name, given in row["ground_truth"][0].items()]
    assert loaded.scores([json.dumps([{"name": name, "arguments": given}]) for name, given in calls]) == [1] * 400
    extra = [json.dumps([{"name": name, "arguments": given | {"spare": 1}}]) for name, given in calls]
    assert loaded.scores(extra) == [0] * 400


def test_alpaca_eval_is_left_to_a_judge(hub, real):
    rows = real("alpaca-eval")
    scripted("tatsu-lab/alpaca_eval", lambda rows: {"alpaca_eval.json": json.dumps(rows, indent=2).encode()})(hub, rows)
    loaded = Loaded("alpaca-eval")
    assert [question.text for question in loaded.questions] == [row["instruction"].strip() for row in rows]
    assert (loaded.benchmark.spec().scorer, loaded.benchmark.spec().protocol) == (None, "rating")


def test_mt_bench_has_two_turns_in_either_layout(hub, real, mirror, monkeypatch):
    renamed = [
        {"prompt_id": row["question_id"], "category": row["category"], "prompt": row["turns"]}
        | {"reference": row.get("reference", [])}
        for row in real("mt-bench")
    ]
    card("HuggingFaceH4/mt_bench_prompts", split="train")(hub, renamed)
    loaded = Loaded("mt-bench")
    assert [[question.text, *question.follow_ups] for question in loaded.questions] == [
        [row["prompt"][0].strip(), row["prompt"][1]] for row in renamed
    ]
    race = next(gold for gold in loaded.gold if gold.question_id == "101")
    assert (race.answers, race.details["follow_up_answers"]) == (("You are in second place.",), ["Uncertain."])
    monkeypatch.setenv("MEMBENCH_MIRROR", str(mirror))
    assert Loaded("mt-bench").cases == loaded.cases


def test_scifact_joins_claims_to_the_abstracts_that_they_cite(hub, real):
    claims, corpus = real("scifact.claims"), real("scifact.corpus")

    def publish(corpus):
        files = {"claims/validation/0000.parquet": parquet(claims), "corpus/train/0000.parquet": parquet(corpus)}
        hub.publish("allenai/scifact", files, CONVERTED)

    publish(corpus)  # not the abstracts that these claims cite
    with pytest.raises(MembenchError, match="claim 1 cites the abstract 31715818, which its corpus lacks"):
        Loaded("scifact")
    publish([corpus[0] | {"doc_id": name, "title": str(name)} for name in (31715818, 14717500, 13734012)])
    loaded = Loaded("scifact")
    assert [gold.question_id for gold in loaded.gold] == ["1", "3", "0", "2"]
    assert loaded.scores(["Not enough info.", "Supports", "Support", "It is refuted."]) == [1, 1, 0, 1]
    assert all(corpus[0]["abstract"][number].strip() in "".join(loaded.evidence(1)) for number in (2, 5, 7))


def test_hotpotqa_cites_the_supporting_sentences_that_it_has(real):
    loaded, whole = Loaded("hotpotqa"), 0
    for place, row in enumerate(real("hotpotqa")):
        pages = dict(zip(*row["context"].values(), strict=True))
        facts = list(zip(*row["supporting_facts"].values(), strict=True))
        present = [pages[title][number].strip() for title, number in facts if title in pages]
        assert all(sentence in "".join(loaded.evidence(place)) for sentence in present)
        assert len(loaded.gold[place].evidence) <= len(present)
        whole += not loaded.gold[place].unresolved_evidence
    assert whole == 6


@pytest.mark.usefixtures("mirror")
def test_questions_on_one_text_share_a_case():
    assert [len(case.questions) for case in Loaded("quality").cases] == [8]
    assert len(Loaded("qasper").cases) == len(Loaded("qmsum").cases) == 2
    assert [len(gold.answers) for gold in Loaded("dialogsum").gold] == [3] * 10


@pytest.mark.usefixtures("mirror")
def test_histories_hold_text_and_not_markup_or_nothing():
    assert "<p>" not in "".join(item.text for item in Loaded("quality").cases[0].history)
    assert all(case.history for case in Loaded("triviaqa").cases)  # four rows have no search results
