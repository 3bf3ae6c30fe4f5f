"""Rows of the multiple-choice sets."""

import html
import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Any

from membench_assets.benchmarks.standard.examples import Example, untitled
from membench_assets.benchmarks.standard.source import Row, Tables
from membench_assets.store.files import fingerprint

_BBH_OPTION = re.compile(r"^\([A-Z]\) (.*)$", re.MULTILINE)


def choice(question: str, options: Sequence[str], right: int, **more: Any) -> Example:
    if not 0 <= right < len(options):
        raise ValueError("its answer is none of its options")
    options = [option.strip() for option in options]
    lines = [f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False)]
    details = {"options": options, "letter": ascii_uppercase[right]}
    return Example(question, [lines[right]], shown="\n".join(lines), details=details, **more)


def mmlu_rows(tables: Tables) -> Iterator[Row]:
    """Number the rows within each subject, so that a question has one id in `all` and in its subject."""
    counts: dict[str, int] = {}
    for row in tables.rows():
        counts[row["subject"]] = counts.get(row["subject"], -1) + 1
        if tables.config in ("all", row["subject"]):
            yield {**row, "id": f"{row['subject']}-{counts[row['subject']]}"}


def mmlu(row: Row) -> Example:
    return choice(row["question"], row["choices"], row["answer"], id=row["id"], type=row["subject"])


def mmlu_pro(row: Row) -> Example:
    return choice(row["question"], row["options"], row["answer_index"], id=row["question_id"], type=row["category"])


def arc(row: Row) -> Example:
    """Some rows label their options 1 to 4."""
    right = row["choices"]["label"].index(row["answerKey"])
    return choice(row["question"], row["choices"]["text"], right, id=row["id"])


def gpqa(row: Row) -> Example:
    """The source gives the answer first, so options are ordered by a hash, which is the same on every machine."""
    right = row["Correct Answer"]
    options = [right, *(row[f"Incorrect Answer {number}"] for number in (1, 2, 3))]
    options.sort(key=lambda option: fingerprint([row["Question"], option]))
    return choice(row["Question"], options, options.index(right))


def hellaswag(row: Row) -> Example:
    question = f"Which ending is the most likely?\n{row['activity_label']}: {row['ctx']}"
    return choice(question, row["endings"], int(row["label"]), type=row["split_type"])


def winogrande(row: Row) -> Example:
    question = f"Which option fills the blank?\n{row['sentence']}"
    return choice(question, [row["option1"], row["option2"]], int(row["answer"]) - 1)


def quality(row: Row) -> Example:
    article = row["article"]
    if article.lstrip().startswith("<"):  # the authors release each article as text and as HTML
        article = re.sub(r"\n\s*\n\s*", "\n\n", html.unescape(re.sub(r"<[^<>]*>", "", article)))
    return choice(row["question"], row["options"], row["gold_label"] - 1, documents=untitled(article))


def bbh(row: Row) -> Example:
    """Some tasks list lettered options in the question, and a few of their targets are an option's text."""
    options, target = _BBH_OPTION.findall(row["input"]), row["target"].strip()
    details = {"options": options, "letter": target[1]} if options and re.fullmatch(r"\([A-Z]\)", target) else {}
    return Example(row["input"], [target], details=details)
