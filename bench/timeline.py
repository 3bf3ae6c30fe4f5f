"""Questions all along one long history, against the same questions at its end, and against a shorter history.

The history is 4,000 of LoCoMo's turns, with a question after every tenth, at 1,000 tokens. Only the system's ingest and
recall are timed, with the vectors cached. Against a quarter of the turns and questions, a ratio of 4 would be linear
and 16 quadratic: no item is indexed twice, but a query scores the whole history so far. Questions at the end are
quicker, since they are handled together. The mirror must have locomo/locomo10.json.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.measuring import Figure, mirrored, project, run, save
from membench_assets.store.files import read_rows
from membench_assets.types import Usage

KINDS = ("bm25", "embedding", "holt", "hybrid", "hybrid2", "rlm")
EVERY = 10  # items between two questions
TIMES = 4


def measure(quick: bool) -> Iterator[Figure]:
    cases = json.loads(mirrored("locomo/locomo10.json").read_bytes())
    turns = [
        {"text": turn["text"], "speaker": turn["speaker"], "session": f"{case['sample_id']} {key}"}
        for case in cases
        for key, session in case["conversation"].items()
        if isinstance(session, list)
        for turn in session
    ][: 80 if quick else 4000]
    questions = [row["question"] for case in cases for row in case["qa"]]
    rows = {
        "end": _row(turns, questions, along=False),
        "along": _row(turns, questions, along=True),
        "short": _row(turns[: len(turns) // TIMES], questions, along=True),
    }
    with project() as folder:
        for name, row in rows.items():
            (folder / f"{name}.json").write_text(json.dumps(row))
        for kind in KINDS[:1] if quick else KINDS:
            seconds = {}
            # The first run only fills the vector cache, so that the others time the system and not the embedder.
            for number, name in enumerate(("along", *rows)):
                system = {"kind": kind, "recall": {"budget_tokens": 1000}, "version": str(number)}
                save(folder, benchmarks={name: {"format": "json", "path": f"{name}.json"}}, systems={kind: system})
                run(folder)
                seconds[name] = _seconds(folder / "data" / "results" / name / "all" / kind)
            detail = ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
            yield Figure(f"{kind}: questions on the way / at the end", seconds["along"] / seconds["end"], detail)
            growth = seconds["along"] / seconds["short"]
            yield Figure(f"{kind}: {TIMES} times the history and the questions", growth, detail, at_most=2 * TIMES)


def _row(turns: list[dict[str, str]], questions: list[str], *, along: bool) -> dict[str, Any]:
    places = range(EVERY - 1, len(turns), EVERY)
    asked = [
        {"question": text, "answer": None, "evidence": [place], "after": place if along else None}
        for place, text in zip(places, questions, strict=False)
    ]
    return {"history": turns, "questions": asked}


def _seconds(results: Path) -> float:
    """The system's own time, to ingest and to recall."""
    return sum(
        row.seconds for name in ("ingest", "recalls") for row in read_rows(results / f"{name}.usage.jsonl", Usage)
    )
