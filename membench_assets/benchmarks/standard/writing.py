"""Rows of the sets whose answer is a summary or an open reply."""

import re
from collections.abc import Callable

from membench_assets.benchmarks.standard.examples import Example, untitled
from membench_assets.benchmarks.standard.source import Row
from membench_assets.types import Document


def summary(request: str, text: str, reference: str = "summary") -> Callable[[Row], Example]:
    """Reads rows that have a `text` column and a `reference` column."""
    return lambda row: Example(request, [row[reference]], untitled(row[text]))


def multi_news(row: Row) -> Example:
    articles = filter(None, map(str.strip, row["document"].replace("NEWLINE_CHAR", "\n").split("|||||")))
    documents = [Document(f"Article {number}", text) for number, text in enumerate(articles, start=1)]
    return Example("Summarise these news articles in about 250 words.", [row["summary"]], documents)


def dialogsum(row: Row) -> Example:
    """A test dialogue has three rows, such as `test_0_1` to `test_0_3`, one for each reference."""
    name = re.sub(r"(_\d+)_\d+$", r"\1", row["id"])
    return Example("Summarise the dialogue in one or two sentences.", [row["summary"]], untitled(row["dialogue"]), name)


def qmsum(row: Row) -> Example:
    query, transcript = row["input"].split("\n\n", 1)
    return Example(query, [row["output"]], untitled(transcript), row.get("id"), shown="Answer in one paragraph.")


def ifeval(row: Row) -> Example:
    """The Hub pads each instruction's arguments with nulls for those of every other kind."""
    instructions = [
        {"kind": kind, "arguments": {name: value for name, value in arguments.items() if value is not None}}
        for kind, arguments in zip(row["instruction_id_list"], row["kwargs"], strict=True)
    ]
    return Example(row["prompt"], id=row["key"], details={"instructions": instructions})


def mt_bench(row: Row) -> Example:
    """Takes the Hub's field names and FastChat's."""
    name, turns = (row["question_id"], row["turns"]) if "turns" in row else (row["prompt_id"], row["prompt"])
    references = row.get("reference") or []
    details = {"follow_up_answers": references[1:]} if references[1:] else {}
    return Example(turns[0], references[:1], id=name, type=row["category"], follow_ups=turns[1:], details=details)
