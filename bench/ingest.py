"""`hybrid`'s and `hybrid2`'s ingest of LongMemEval-S's tuning haystacks, against embedding every turn.

There are 101 haystacks. An ingest includes importing and loading all-MiniLM-L6-v2. The reference does not, and is an
estimate: sentence-transformers' `encode` on 768 seeded turns, scaled to all of them. Evidence recall at 3,000 tokens
checks that the quick ingests lose nothing, though on the questions to which the weights were fitted. The mirror must
have longmemeval/longmemeval_s_tuning.json.gz.
"""

import gzip
import json
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

from bench.measuring import Figure, Timing, mirrored, project, run
from membench_assets.llm.embedding import MINILM

SAMPLED_TURNS = 768
BUDGET = 3000
TIMES_FASTER = {"hybrid": 8, "hybrid2": 15}


def measure(quick: bool) -> Iterator[Figure]:
    path = mirrored("longmemeval/longmemeval_s_tuning.json.gz")
    rows = json.loads(gzip.decompress(path.read_bytes()))[: 1 if quick else None]
    turns = [turn["content"] for row in rows for turn in _turns(row)]
    assistants = {
        row["question_id"] for row in rows for turn in _turns(row) if turn.get("has_answer") and turn["role"] != "user"
    }
    runs = {kind: _run(kind, rows) for kind in TIMES_FASTER}
    sample = random.Random(0).sample(turns, 32 if quick else SAMPLED_TURNS)
    reference = _encode_seconds(sample) * len(turns) / len(sample)
    for kind, (timing, scores) in runs.items():
        ingest = timing.until("memories") - timing.until("questions")
        detail = f"{reference:.0f} s against {ingest:.1f} s for {len(turns):,} turns; peak {timing.peak_gb:.2f} GB"
        yield Figure(f"Encode every turn / {kind}'s ingest", reference / ingest, detail, at_least=TIMES_FASTER[kind])

        # Embedding every turn takes most of an hour, and could recall no more than everything.
        for name, ids in (("overall", scores.keys()), ("the assistant's evidence", scores.keys() & assistants)):
            if ids:
                recalled = sum(scores[question] for question in ids)
                detail = f"{recalled:g} of {len(ids)} questions at {BUDGET:,} tokens"
                yield Figure(f"{kind}'s evidence recall, {name}", recalled / len(ids), detail, at_least=1)


def _run(kind: str, rows: list[dict[str, Any]]) -> tuple[Timing, dict[str, float]]:
    benchmarks = {"s": {"format": "longmemeval", "path": "haystacks.json"}}
    with project(benchmarks=benchmarks, systems={kind: {"recall": {"budget_tokens": BUDGET}}}) as folder:
        (folder / "haystacks.json").write_text(json.dumps(rows))
        timing = run(folder)
        grades = map(json.loads, (folder / f"data/results/s/all/{kind}/evidence.jsonl").read_text().splitlines())
        return timing, {grade["question_id"]: grade["score"] for grade in grades if grade["status"] == "ok"}


def _turns(row: dict[str, Any]) -> list[dict[str, Any]]:
    return [turn for session in row["haystack_sessions"] for turn in session]


def _encode_seconds(texts: Sequence[str]) -> float:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM.model)
    model.encode(["warm up"])
    started = time.perf_counter()
    model.encode(texts)
    return time.perf_counter() - started
