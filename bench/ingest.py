"""`hybrid`'s ingest of LongMemEval-S's tuning haystacks, against embedding every turn."""

import gzip
import json
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

from bench.measuring import Figure, mirrored, project, run
from membench_assets.llm.embedding import MINILM

SAMPLED_TURNS = 768
BUDGET = 3000


def measure(quick: bool) -> Iterator[Figure]:
    path = mirrored("longmemeval/longmemeval_s_tuning.json.gz")
    rows = json.loads(gzip.decompress(path.read_bytes()))[: 1 if quick else None]
    benchmarks = {"s": {"format": "longmemeval", "path": "haystacks.json"}}
    with project(benchmarks=benchmarks, systems={"hybrid": {"recall": {"budget_tokens": BUDGET}}}) as folder:
        (folder / "haystacks.json").write_text(json.dumps(rows))
        timing = run(folder)
        grades = map(json.loads, (folder / "data/results/s/all/hybrid/evidence.jsonl").read_text().splitlines())
        scores = {grade["question_id"]: grade["score"] for grade in grades if grade["status"] == "ok"}

    turns = [turn["content"] for row in rows for turn in _turns(row)]
    sample = random.Random(0).sample(turns, 32 if quick else SAMPLED_TURNS)
    ingest = timing.until("memories") - timing.until("questions")
    reference = _encode_seconds(sample) * len(turns) / len(sample)
    detail = f"{reference:.0f} s against {ingest:.1f} s for {len(turns):,} turns; peak {timing.peak_gb:.2f} GB"
    yield Figure("Encode every turn / hybrid's ingest", reference / ingest, detail, at_least=8)

    # Embedding every turn takes most of an hour, and could recall no more than everything.
    assistants = {
        row["question_id"] for row in rows for turn in _turns(row) if turn.get("has_answer") and turn["role"] != "user"
    }
    for name, ids in (("overall", scores.keys()), ("the assistant's evidence", scores.keys() & assistants)):
        if ids:
            recalled = sum(scores[question] for question in ids)
            detail = f"{recalled:g} of {len(ids)} questions at {BUDGET:,} tokens"
            yield Figure(f"Evidence recall, {name}", recalled / len(ids), detail, at_least=1)


def _turns(row: dict[str, Any]) -> list[dict[str, Any]]:
    return [turn for session in row["haystack_sessions"] for turn in session]


def _encode_seconds(texts: Sequence[str]) -> float:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM.model)
    model.encode(["warm up"])
    started = time.perf_counter()
    model.encode(texts)
    return time.perf_counter() - started
