"""Ten times LoCoMo's cases, questions or history. Each copy is marked, so that no cache can serve it.

`bm25` at 3,500 tokens, up to the report. Only the last comparison, of 3,000 questions against 300, has a reader and a
judge, on a server with no latency. Start-up is in both times. Memory is the peak resident size. The mirror must have
locomo/locomo10.json.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from bench.measuring import BM25, Figure, Timing, mirrored, model_server, project, run, served

TIMES = 10
ANSWERED = 300
Case = dict[str, Any]


def measure(quick: bool) -> Iterator[Figure]:
    cases = json.loads(mirrored("locomo/locomo10.json").read_bytes())
    cases = [cases[0] | {"qa": cases[0]["qa"][:10]}] if quick else cases
    usual = _run(cases)
    yield from _compared("cases", usual, _run([_copy(case, copy) for copy in range(TIMES) for case in cases]))
    more = [_more_questions(case) for case in cases]
    yield from _compared("questions", usual, _run(more))
    yield from _compared("history", usual, _run([_longer(case) for case in cases]))
    with model_server(0) as server:
        size = 3 if quick else ANSWERED
        few, many = (_run(more, {"sample": count}, served(server)) for count in (size, TIMES * size))
    yield from _compared("answers and grades", few, many)


def _compared(axis: str, usual: Timing, large: Timing) -> Iterator[Figure]:
    # Start-up is the same at any size, and would hide growth that is a little worse than linear.
    steps = [timing.seconds - timing.lines[1][0] for timing in (large, usual)]
    detail = f"{large} against {usual}; after the dataset is loaded, {steps[0] / steps[1]:.1f} times"
    yield Figure(f"Ten times the {axis} / usual", large.seconds / usual.seconds, detail, at_most=11)
    yield Figure(f"Ten times the {axis}, peak GB", large.peak_gb, f"usual {usual.peak_gb:.2f}", at_most=2)


def _run(cases: list[Case], choice: dict[str, int] | None = None, models: dict[str, Any] | None = None) -> Timing:
    benchmarks = {"copies": {"format": "locomo", "path": "copies.json", **(choice or {})}}
    with project(benchmarks=benchmarks, systems=BM25, **(models or {})) as folder:
        (folder / "copies.json").write_text(json.dumps(cases))
        return run(folder)


def _sessions(case: Case) -> list[str]:
    return [key for key in case["conversation"] if re.fullmatch(r"session_\d+", key)]


def _marked(rows: list[dict[str, Any]], field: str, copy: int) -> list[dict[str, Any]]:
    return [row | {field: f"{row[field]} ({copy})"} for row in rows]


def _copy(case: Case, copy: int) -> Case:
    sessions = {key: _marked(case["conversation"][key], "text", copy) for key in _sessions(case)}
    questions = _marked(case["qa"], "question", copy)
    return {
        "sample_id": f"{case['sample_id']}.{copy}",
        "conversation": case["conversation"] | sessions,
        "qa": questions,
    }


def _more_questions(case: Case) -> Case:
    return case | {"qa": [row for copy in range(TIMES) for row in _marked(case["qa"], "question", copy)]}


def _longer(case: Case) -> Case:
    conversation, keys = dict(case["conversation"]), _sessions(case)
    for copy in range(1, TIMES):
        for number, key in enumerate(keys, start=copy * len(keys) + 1):
            turns = enumerate(_marked(conversation[key], "text", copy), start=1)
            conversation[f"session_{number}"] = [turn | {"dia_id": f"D{number}:{place}"} for place, turn in turns]
            conversation[f"session_{number}_date_time"] = conversation[f"{key}_date_time"]
    return case | {"conversation": conversation}
