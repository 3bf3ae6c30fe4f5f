"""The tasks and rows of the long-context suites."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from membench_assets.benchmarks.chunks import split_text
from membench_assets.benchmarks.standard.choices import choice
from membench_assets.benchmarks.standard.examples import Example, untitled
from membench_assets.benchmarks.standard.source import Row, Tables
from membench_assets.benchmarks.standard.tasks import CHOICE, CLASSIFY, NAMED, NEXT_LINE, NUMBER, PAPER, SHORT, SUMMARY
from membench_assets.store.files import fingerprint
from membench_assets.tokens import count_tokens

_PARAGRAPH = "Which paragraph above does this describe? Give only its name, as it is written there."

LONGBENCH = {
    **dict.fromkeys(("hotpotqa", "2wikimqa", "musique", "narrativeqa", "triviaqa"), SHORT),
    **dict.fromkeys(("multifieldqa_en", "multifieldqa_zh"), SHORT),
    "qasper": PAPER,
    **dict.fromkeys(("gov_report", "multi_news", "vcsum"), SUMMARY),
    **dict.fromkeys(("qmsum", "dureader"), replace(SUMMARY, instruction="Answer in one paragraph, in that language.")),
    "samsum": replace(SUMMARY, instruction="Summarise this last dialogue as the examples do."),
    **dict.fromkeys(("trec", "lsht"), CLASSIFY),
    "passage_count": NUMBER,
    "passage_retrieval_en": replace(SHORT, scorer="final-answer", instruction=_PARAGRAPH),
    "passage_retrieval_zh": replace(SHORT, scorer="final-answer", instruction=_PARAGRAPH),
    **dict.fromkeys(("lcc", "repobench-p"), NEXT_LINE),
}
INFINITEBENCH = {
    **dict.fromkeys(("longbook_qa_eng", "longbook_qa_chn"), SHORT),
    "longbook_sum_eng": SUMMARY,
    **dict.fromkeys(("longbook_choice_eng", "code_debug"), CHOICE),
    **dict.fromkeys(("longdialogue_qa_eng", "passkey", "number_string", "kv_retrieval"), NAMED),
    **dict.fromkeys(("math_find", "code_run"), NUMBER),
}
NOLIMA_LENGTHS = ("32k", "16k", "8k", "4k", "2k", "1k")

# For the tasks whose rows ask nothing.
_REQUESTS = {
    "gov_report": "Summarise the report in about a page.",
    "multi_news": "Summarise these news articles in about 250 words.",
    "vcsum": "Summarise the meeting, in Chinese.",
    "passage_count": "Some of the paragraphs above are repeats. How many different paragraphs are there?",
    "lcc": "Continue the code above.",
    "longbook_sum_eng": "Summarise the book in about 800 words.",
}


def longbench(row: Row) -> Example:
    details = {"labels": dict.fromkeys(row["all_classes"], ())} if row["all_classes"] else {}
    question = row["input"].strip() or _REQUESTS[row["_config"]]
    return Example(question, row["answers"], untitled(row["context"]), row["_id"], details=details)


def longbench_v2(row: Row) -> Example:
    options, right = [row[f"choice_{letter}"] for letter in "ABCD"], list("ABCD").index(row["answer"])
    return choice(
        row["question"], options, right, documents=untitled(row["context"]), id=row["_id"], type=row["domain"]
    )


def infinitebench(row: Row) -> Example:
    """An answer is a list or one value, text or a number. With options, it is the text of the right one."""
    answers = [str(answer) for answer in (row["answer"] if isinstance(row["answer"], list) else [row["answer"]])]
    question = _REQUESTS.get(row["_config"]) or row["input"]
    documents = untitled(row["context"])
    if INFINITEBENCH[row["_config"]] is CHOICE:
        return choice(question, row["options"], row["options"].index(answers[0]), documents=documents, id=row["id"])
    return Example(question, answers, documents, row["id"])


def nolima_rows(tables: Tables) -> Iterator[Row]:
    """Every needle, test and kind of question, in the opening of every book."""
    tokens = int(tables.config.removesuffix("k")) * 1000
    books = [_opening(book["text"], tokens) for book in tables.rows("haystack")]
    for row in tables.rows():
        for test, kind, (number, book) in product(row["tests"], row["questions"], enumerate(books, start=1)):
            yield {**row, "name": f"{row['id']}-{test}-{kind}-{number}", "test": test, "kind": kind, "book": book}


def _opening(book: str, tokens: int) -> str:
    pieces = []
    for piece in split_text(book, 200):
        if (tokens := tokens - count_tokens(piece)) < 0:
            break
        pieces.append(piece)
    return "".join(pieces)


def nolima(row: Row) -> Example:
    """The character's name and the needle's depth come from a hash of the question's id."""
    test, draw = row["tests"][row["test"]], int(fingerprint(row["name"]), 16)
    values = {str(number): value for number, value in enumerate(test["input_args"], start=1)}
    if names := row.get("character_set"):
        draw, chosen = divmod(draw, len(names))
        values["CHAR"] = names[chosen]
    templates = (row["needle"], row["questions"][row["kind"]])
    needle, question = (re.sub(r"\{(\w+)\}", lambda slot: values[slot[1]], text) for text in templates)
    lines = row["book"].split("\n")
    lines.insert(draw % (len(lines) + 1), needle)
    answers = [values["CHAR"]] if "{CHAR}" in row["needle"] else test["gold_answers"]
    return Example(question, answers, untitled("\n".join(lines)), row["name"], row["kind"], evidence=[(0, needle)])
