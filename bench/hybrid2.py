"""`hybrid2` against `hybrid`: a whole run on LoCoMo, and recall on BEAM's long histories. It reads no score.

There is no reader, and the budget is 3,500 tokens on LoCoMo and 6,000 on BEAM. A recall includes its share of embedding
the questions. Memory is the run's peak resident size. The mirror must have locomo/locomo10.json, beam/100K/1 and
beam/500K/6. The manual's figures are from three conversations of 100K with 60 questions, and one of 500K with 20.
"""

import json
from collections.abc import Iterator
from typing import Any

from bench.measuring import Figure, Timing, mirrored, project, run

KINDS = ("hybrid2", "hybrid")
CONVERSATIONS = {"100K": 1, "500K": 6}  # one that the mirror must have. All that it has are used


def measure(quick: bool) -> Iterator[Figure]:
    part = {"cases": 1, "first": 5} if quick else {}
    locomo = {"format": "locomo", "path": str(mirrored("locomo/locomo10.json")), **part}
    (new, _), (old, _) = (_run(kind, locomo, 3500) for kind in KINDS)
    yield Figure("A whole LoCoMo run, hybrid2 / hybrid", new.seconds / old.seconds, f"{new} against {old}", at_most=4)

    for size, number in list(CONVERSATIONS.items())[: 1 if quick else None]:
        beam = {"format": "beam", "path": str(mirrored(f"beam/{size}/{number}/topic.json").parents[1]), **part}
        (timing, ours), (_, theirs) = (_run(kind, beam, 6000) for kind in KINDS)
        for metric in ("recall_latency_median", "recall_latency_p95"):
            detail = f"{1000 * ours[metric]:.1f} ms against {1000 * theirs[metric]:.1f} ms"
            yield Figure(f"BEAM {size}: {metric}, hybrid2 / hybrid", ours[metric] / theirs[metric], detail)
        yield Figure(f"BEAM {size}: hybrid2's peak memory, in GB", timing.peak_gb, str(timing), at_most=2)


def _run(kind: str, benchmark: dict[str, Any], budget: int) -> tuple[Timing, dict[str, float]]:
    with project(benchmarks={"b": benchmark}, systems={kind: {"recall": {"budget_tokens": budget}}}) as folder:
        timing = run(folder)
        rows = map(json.loads, (folder / "data/results/b/leaderboard.jsonl").read_text().splitlines())
        return timing, {
            row["metric"]: row["value"] for row in rows if (row["unit"], row["group"]) == ("seconds", "overall")
        }
