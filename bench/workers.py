"""Users' classes: what a worker adds, many cases at once, and cases that share a history.

The class ranks LoCoMo's first conversation by shared words, and runs are timed up to the report. The slow one waits 0.2
s a query, on 32 marked copies with 20 questions each, 16 at once. A worker's start is a median of five, and includes
hashing and importing the class. The mirror must have locomo/locomo10.json.
"""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from bench.measuring import BM25, Figure, Timing, check, mirrored, project, run, timed
from membench_assets.config import Workspace
from membench_assets.llm import ModelClient
from membench_assets.systems import create_system
from membench_assets.systems.base import Services
from membench_assets.types import Query

WAIT = 0.2
SOURCE = """
import time

class Mine:
    def __init__(self, wait=0):
        self.wait = wait

    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items = [(item, set(item.text.lower().split())) for item in items]

    def query(self, question, budget):
        time.sleep(self.wait)
        words = set(question.lower().split())
        return [item for item, _ in sorted(self.items, key=lambda pair: -len(words & pair[1]))]

class Size(Mine):
    def query(self, question, budget):
        return [line for line in open("/proc/self/status") if line.startswith("VmHWM")]
"""


def measure(quick: bool) -> Iterator[Figure]:
    yield from _overhead()
    conversation = json.loads(mirrored("locomo/locomo10.json").read_text())[0]
    yield _at_once(conversation, *((4, 2) if quick else (32, 20)))
    yield _shared(conversation, 10 if quick else 1000)


def _overhead() -> Iterator[Figure]:
    starts = []
    with project() as folder, ModelClient(workspace := Workspace(folder)) as calls:
        (folder / "mine.py").write_text(SOURCE)
        for _ in range(5):
            began = time.perf_counter()
            with closing(create_system("mine", {"kind": "mine:Size"}).open(Services(workspace, calls))) as memory:
                starts.append(time.perf_counter() - began)
                [size] = memory.query(Query("size"), None)
        bare = statistics.median(timed(sys.executable, "-c", "import mine", cwd=folder).seconds for _ in range(5))
    start, megabytes = statistics.median(starts), int(size.text.split()[1]) * 1024 / 1e6
    yield Figure("seconds that a worker adds", start - bare, f"{start:.3f} s; Python alone {bare:.3f} s", at_most=0.5)
    yield Figure("MB of a whole worker", megabytes, "its peak resident size, with Python itself", at_most=50)


def _at_once(conversation: dict, cases: int, questions: int) -> Figure:
    copies = [_copy(conversation, number, conversation["qa"][:questions]) for number in range(cases)]
    for copy in copies:  # so that no two share a history
        first, *rest = copy["conversation"]["session_1"]
        marked = [first | {"text": f"{first['text']} {copy['sample_id']}"}, *rest]
        copy["conversation"] = copy["conversation"] | {"session_1": marked}
    timing = _run(copies, {"mine": _class(concurrency=16, ingest={"wait": WAIT})})
    waits = cases * questions * WAIT
    return Figure("times faster than its waits in a row", waits / timing.seconds, f"{timing}, {waits:g} s", at_least=6)


def _shared(conversation: dict, cases: int) -> Figure:
    asked = conversation["qa"]
    questions = [asked[n % len(asked)] | {"question": f"{asked[n % len(asked)]['question']} {n}"} for n in range(cases)]
    copies = [_copy(conversation, number, [question]) for number, question in enumerate(questions)]
    own, bm25 = _run(copies, {"mine": _class()}), _run(copies, BM25)
    return Figure("CPU on one shared history, against bm25's", own.cpu / bm25.cpu, f"{own}; bm25 {bm25}")


def _class(**settings: object) -> dict:
    return {"kind": "mine:Mine", "recall": {"budget_tokens": 3500}, **settings}


def _copy(conversation: dict, number: int, questions: list) -> dict:
    return {"sample_id": f"copy-{number}", "conversation": conversation["conversation"], "qa": questions}


def _run(conversations: list, systems: dict) -> Timing:
    with project(benchmarks={"copies": {"format": "locomo", "path": "copies.json"}}, systems=systems) as folder:
        (folder / "mine.py").write_text(SOURCE)
        (folder / "copies.json").write_text(json.dumps(conversations))
        timing = run(folder)
        [recalls] = Path(folder, "data/results").glob("copies/all/*/recalls.jsonl")
        asked = sum(len(one["qa"]) for one in conversations)
        check(recalls.read_text().count('"status":"ok"') == asked, f"Not all {asked} questions were recalled.")
    return timing
