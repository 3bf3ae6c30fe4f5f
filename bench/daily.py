"""From an edit of a recall-only system to its table on LoCoMo's tuning split, against importing Dagster.

The budget is 1,000 tokens, and there is no reader. One system is a class that ranks by shared words, and the other is
`bm25` with a changed setting. Each time is a median of five, and the system's own is taken off before the ratio.
Dagster's history and the report are written after the table. The mirror must have locomo/locomo10.json.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.measuring import Figure, check, project, run, save, timed
from membench_assets.store.files import read_rows
from membench_assets.types import Usage

CLASS = """
class Memory:
    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items += [(item, set(item.text.lower().split())) for item in items]

    def query(self, question, budget):
        words = set(question.lower().split())
        return [item for item, own in sorted(self.items, key=lambda pair: -len(words & pair[1]))[:{top}]]
"""


def measure(quick: bool) -> Iterator[Figure]:
    for kind in ("mine:Memory",) if quick else ("mine:Memory", "bm25"):
        with project() as folder:
            _edit(folder, kind, 0)
            run(folder)
            rounds = [_round(folder, kind, number) for number in range(1, 2 if quick else 6)]
        table, own, whole, reference = map(median, zip(*rounds, strict=True))
        detail = (
            f"{table:.2f} s, of which the system's {own:.2f} s, against {reference:.2f} s; {whole:.2f} s to the exit"
        )
        yield Figure(f"Edit to table / import dagster, {kind}", (table - own) / reference, detail, at_most=3)


def _edit(folder: Path, kind: str, number: int) -> None:
    """The class gets new code, and a built-in system a new setting."""
    (folder / "mine.py").write_text(CLASS.format(top=50 + number))
    recall = {"budget_tokens": 1000 + number * (":" not in kind)}
    save(folder, benchmarks={"locomo": {"tuning": 0.2}}, systems={"mine": {"kind": kind, "recall": recall}})


def _round(folder: Path, kind: str, number: int) -> tuple[float, float, float, float]:
    _edit(folder, kind, number)
    edited, reference = run(folder), timed(sys.executable, "-c", "import dagster")
    check(any("/recalls [" in line and " rows" in line for _, line in edited.lines), "The edit outdated nothing.")
    table = next(seconds for seconds, line in edited.lines if line.startswith("locomo, tuning split"))
    # A built-in system loads its memory, whose ingest is on record with its first time.
    files = ("recalls", "ingest") if ":" in kind else ("recalls",)
    usage = (read_rows(folder / f"data/results/locomo/tuning/mine/{name}.usage.jsonl", Usage) for name in files)
    return table, sum(row.seconds for rows in usage for row in rows), edited.seconds, reference.seconds
