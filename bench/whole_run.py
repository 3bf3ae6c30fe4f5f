"""A whole run on LoCoMo, against the server's own latency and against Inspect AI.

`bm25` at 3,500 tokens, from loading the dataset to the report. A loopback server on the same cores replies after 250
ms, to 32 calls at a time. Identical prompts are sent once, so there are 3,058 calls, and the floor is their number *
0.25 s / 32. Inspect AI is installed in an environment of its own, gets the same finished prompts, and grades with
`model_graded_qa`. It makes as many calls, and recalls nothing.

Dagster and the scorer's NLTK are imported while calls are under way, and slow them, since they share one interpreter.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import AT_ONCE, BM25, HOME, Figure, check, model_server, project, run, served, timed

LATENCY = 0.25
INSPECT = "0.3.298"


def inspect_python() -> Path:
    """Inspect has an environment of its own, so that its requirements change none of membench's."""
    folder = HOME / f"inspect-{INSPECT}"
    python, installed = folder / "bin" / "python", folder / ".installed"
    if not installed.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", f"inspect-ai=={INSPECT}", "openai"], check=True)
        installed.touch()
    return python


def measure(quick: bool) -> Iterator[Figure]:
    python = inspect_python()
    locomo = {"question_types": [1, 2, 3, 4], **({"first": 32} if quick else {})}
    with (
        model_server(LATENCY) as server,
        project(benchmarks={"locomo": locomo}, systems=BM25, **served(server)) as folder,
    ):
        ours, calls = run(folder), len(server.requests)
        check(server.most_at_once <= AT_ONCE, f"membench made {server.most_at_once} calls at once.")
        floor = calls * LATENCY / AT_ONCE
        detail = f"{ours} for {calls:,} calls; floor {floor:.2f} s"
        yield Figure("Whole run / floor", ours.seconds / floor, detail, at_most=1.3)

        prompts = [request.prompt for request in server.requests if request["model"] == "reader"]
        (folder / "prompts.json").write_text(json.dumps(prompts))
        server.requests.clear()
        theirs = timed(python, Path(__file__).with_name("inspect_task.py"), server.url, str(AT_ONCE), cwd=folder)
        check(len(server.requests) == 2 * len(prompts), f"Inspect made {len(server.requests):,} calls.")
        detail = f"Inspect {theirs} for {len(server.requests):,} calls, {server.most_at_once} at once at most"
        yield Figure("Inspect AI / whole run", theirs.seconds / ours.seconds, detail, at_least=2)
