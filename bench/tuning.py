"""A search of `holt`'s 96 settings, against one recall pass. No embedder, so that only the search is timed.

Both are timed inside one process, on the 101 tuning haystacks of LongMemEval-S. The mirror must have
longmemeval/longmemeval_s_tuning.json.gz.
"""

import time
from collections.abc import Iterator, Sequence

from bench.measuring import Figure, mirrored, project, run
from membench_assets.llm import ModelClient
from membench_assets.stages.playback import Playback
from membench_assets.stages.recall import recall_timeline
from membench_assets.systems.base import Services
from membench_assets.tuning.grid.search import search
from membench_assets.tuning.grid.settings import Grid
from membench_assets.types import CaseEntry
from membench_assets.workflows.loading import load_graph


def measure(quick: bool) -> Iterator[Figure]:
    path = mirrored("longmemeval/longmemeval_s_tuning.json.gz")
    benchmarks = {"s": {"format": "longmemeval", "path": str(path), **({"cases": 2} if quick else {})}}
    systems = {"holt": {"ingest": {"embedder": None}, "recall": {"budget_tokens": 6000}}}
    with project(benchmarks=benchmarks, systems=systems) as folder:
        run(folder)
        recalls = load_graph(folder).systems[0].recalls
        questions, system = recalls.on_split.questions.read(), recalls.system
        grid, ingesting = Grid.of(system, {}), recalls.memories.ingesting
        with ModelClient(recalls.workspace) as calls:
            services = Services(recalls.workspace, calls)
            memory = system.open(services)

            def recall(cases: Sequence[CaseEntry]) -> None:
                for one in ingesting.timelines(cases):
                    playback = Playback(memory, one, questions.history(one.cases[0]), calls, ingesting.store)
                    list(recall_timeline(system, playback))

            recall(questions.cases[:1])  # warms up
            started = time.perf_counter()
            recall(questions.cases)
            one_pass = time.perf_counter() - started
            rows = search(questions, grid, services, "search")
            searched = time.perf_counter() - started - one_pass
    detail = f"{searched:.2f} s against {one_pass:.2f} s"
    yield Figure(f"{len(rows)} settings / one recall pass", searched / one_pass, detail, at_most=5)
