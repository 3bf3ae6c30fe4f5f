"""Rows of the sets whose answer is code, a patch or function calls."""

import json
import re
from collections.abc import Iterator, Sequence

from membench_assets.benchmarks.standard.examples import Example, untitled
from membench_assets.benchmarks.standard.source import Row, Tables
from membench_assets.types import Document

_MBPP_TEST_IDS = range(11, 511)


def humaneval(row: Row) -> Example:
    stub, function = row["prompt"], row["entry_point"]
    # The stub is also the setup, as it holds imports and helpers that a reply may leave out.
    task = {"function": function, "setup": stub, "stub": stub, "tests": f"{row['test']}\ncheck({function})\n"}
    question = f"Complete this function.\n\n```python\n{stub.strip()}\n```"
    return Example(question, [stub + row["canonical_solution"]], id=row["task_id"], details=task)


def mbpp_rows(tables: Tables) -> Iterator[Row]:
    """Keep the test split's ids, as the authors' file holds every split."""
    return (row for row in tables.rows() if tables.split != "test" or row["task_id"] in _MBPP_TEST_IDS)


def mbpp(row: Row) -> Example:
    """The tests are shown, as only they give the function's name."""
    tests = "\n".join(row["test_list"])
    defined = re.findall(r"^def (\w+)", row["code"], re.MULTILINE)
    function = next((name for name in defined if re.search(rf"\b{name}\b", tests)), "")
    task = {"function": function, "setup": "", "tests": "\n".join([*row["test_imports"], tests])}
    shown = f"It must pass these tests:\n{tests}"
    return Example(row["prompt"], [row["code"]], id=row["task_id"], shown=shown, details=task)


def swebench(row: Row) -> Example:
    question = f"Resolve this issue of {row['repo']}, at commit {row['base_commit']}."
    return Example(question, [row["patch"]], untitled(row["problem_statement"]), row["instance_id"], row["repo"])


def _described(functions: Sequence[Row]) -> list[Document]:
    """A document for each function, so that a system may choose among them or shorten them."""
    return [Document(f"Function {each['name']}", json.dumps(each, ensure_ascii=False)) for each in functions]


def bfcl_rows(tables: Tables) -> Iterator[Row]:
    """Join questions to answers by position, as the authors' checker does."""
    for row, answer in zip(tables.rows(), tables.rows("possible_answer"), strict=True):
        yield {**row, "ground_truth": answer["ground_truth"]}


def bfcl(row: Row) -> Example:
    required = {each["name"]: each["parameters"].get("required", []) for each in row["function"]}
    calls = [
        {"name": name, "accepted": accepted, "required": required.get(name, [])}
        for call in row["ground_truth"]
        for name, accepted in call.items()
    ]
    question = "\n\n".join(message["content"] for message in row["question"][0])
    answer = "These calls, with any listed value for each argument: " + json.dumps(row["ground_truth"])
    return Example(question, [answer], _described(row["function"]), row["id"], details={"calls": calls})


def apigen(row: Row) -> Example:
    functions, calls = json.loads(row["tools"]), json.loads(row["answers"])
    return Example(row["query"], [row["answers"]], _described(functions), row["id"], details={"calls": calls})
