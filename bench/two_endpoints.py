"""A whole run on LoCoMo with the reader and the judge on two servers, against their latencies added.

It is `whole-run`'s, but each server replies after 500 ms, to 32 calls at a time. A run that grades only after the last
answer cannot go below a ratio of 1, and none can go below 0.5. It fails if a prompt is sent twice.
"""

from collections.abc import Iterator

from bench.measuring import AT_ONCE, BM25, Figure, check, model_server, project, run, served

LATENCY = 0.5


def measure(quick: bool) -> Iterator[Figure]:
    locomo = {"question_types": [1, 2, 3, 4], **({"first": 32} if quick else {})}
    with (
        model_server(LATENCY) as reader,
        model_server(LATENCY) as judge,
        project(benchmarks={"locomo": locomo}, systems=BM25, **served(reader, judge)) as folder,
    ):
        ours = run(folder)
    for server in (reader, judge):
        check(server.most_at_once <= AT_ONCE, f"membench made {server.most_at_once} calls at once.")
        check(len(set(server.prompts)) == len(server.prompts), "membench sent a prompt twice.")
    calls = len(reader.requests) + len(judge.requests)
    floors = calls * LATENCY / AT_ONCE
    detail = f"{ours} for {calls:,} calls; the floors add up to {floors:.2f} s"
    yield Figure("Two endpoints / their floors added", ours.seconds / floors, detail, at_most=0.85)
