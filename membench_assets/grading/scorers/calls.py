"""Function calls: the right functions with accepted arguments, in any order."""

import ast
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from membench_assets.grading.base import Attempt, Scorer, Scores
from membench_assets.grading.scorers.replies import code_blocks

_IGNORED = re.compile(r"[ ,./\-_*^]")
_OMITTED = ""  # among an argument's accepted values in BFCL, it means that the argument may be left out


class FunctionCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


def calls_in(reply: str) -> list[FunctionCall] | None:
    """Reads JSON objects with `name` and `arguments`, or Python calls with keywords. Nothing is run."""
    text = next(iter(code_blocks(reply)), reply).strip()
    for read in (_json_calls, _python_calls):
        try:
            return read(text)
        except (ValueError, SyntaxError, KeyError, TypeError, AttributeError, RecursionError, MemoryError):
            continue
    return None


def _json_calls(text: str) -> list[FunctionCall]:
    start = re.search(r'\[\s*\{\s*"|\{\s*"|^\[\s*\]$', text)
    value, _ = json.JSONDecoder().raw_decode(text, start.start() if start else 0)
    calls = [(call["name"], call["arguments"]) for call in (value if isinstance(value, list) else [value])]
    return [
        FunctionCall(str(name), {**(json.loads(given) if isinstance(given, str) else given)}) for name, given in calls
    ]


def _python_calls(text: str) -> list[FunctionCall]:
    tree: Any = ast.parse(text, mode="eval").body
    calls: list[Any] = tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]
    if any(call.args for call in calls):
        raise ValueError("an argument has no name")
    return [
        FunctionCall(ast.unparse(call.func), {k.arg: ast.literal_eval(k.value) for k in call.keywords})
        for call in calls
    ]


def _accepted(given: Mapping[str, Any], accepted: Mapping[str, Any]) -> bool:
    """Whether each argument, and each key of one that is an object, has a value that BFCL lists as accepted."""
    choices = {name: values if isinstance(values, list) else [values] for name, values in accepted.items()}
    return given.keys() <= choices.keys() and all(
        any(_same(given[name], value) for value in values) if name in given else _OMITTED in values
        for name, values in choices.items()
    )


def _same(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(given, dict) and _accepted(given, wanted)
    if isinstance(wanted, list):
        return isinstance(given, list | tuple) and len(given) == len(wanted) and all(map(_same, given, wanted))
    if isinstance(wanted, str):
        return isinstance(given, str) and _loosely(given) == _loosely(wanted)
    # A whole number does for a float, but not the reverse, and true is not 1.
    return bool(given == wanted) and (type(given) is type(wanted) or (type(given), type(wanted)) == (int, float))


def _loosely(text: str) -> str:
    return _IGNORED.sub("", text).lower().replace("'", '"')


def _pair_up(said: Sequence[FunctionCall], wanted: Sequence[Any], fits: Callable[[FunctionCall, Any], bool]) -> bool:
    if len(said) != len(wanted):
        return False
    pairs = np.array([[fits(call, gold) for gold in wanted] for call in said], dtype=int).reshape(len(said), len(said))
    return bool(pairs[linear_sum_assignment(pairs, maximize=True)].all())


def _named(call: FunctionCall, gold: Mapping[str, Any]) -> bool:
    return bool(call.name == gold["name"])


def _right(call: FunctionCall, gold: Mapping[str, Any]) -> bool:
    if not _named(call, gold):
        return False
    if "accepted" in gold:
        return call.arguments.keys() >= set(gold["required"]) and _accepted(call.arguments, gold["accepted"])
    return bool(call.arguments == gold["arguments"])


class FunctionCalls(Scorer):
    """Each of the gold's `calls` has a `name`, and exact `arguments` (APIGen) or `accepted` and `required` (BFCL)."""

    METRIC = "accuracy"
    NEEDS = "calls"

    def score(self, attempt: Attempt) -> Scores:
        said, wanted = calls_in(attempt.reply), attempt.gold.details["calls"]
        return {
            "accuracy": float(said is not None and _pair_up(said, wanted, _right)),
            "name_accuracy": float(said is not None and _pair_up(said, wanted, _named)),
            "parsed": float(said is not None),
        }
