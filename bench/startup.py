"""Commands with nothing to do, and loading the code location, against importing Dagster.

Each time is a median of five. The idle project is all of LoCoMo with a reader and a judge. The code location has 10
systems, 3 readers, 2 judges and 10 benchmarks, with nothing built or locked: 155 assets. It fails if loading those
opens a file in the mirror or the cache, or looks up a host.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import BM25, MEMBENCH, Figure, Timing, check, model_server, project, run, served, timed

BENCHMARKS = (
    *("locomo", "longmemeval-oracle", "longmemeval-s", "longmemeval-m"),
    *("beam-100k", "beam-500k", "beam-1m", "beam-10m", "hotpotqa", "gsm8k"),
)
KINDS = ("none", "full", "oracle", "bm25", "embedding", "hybrid", "rlm", "holt")

# Exits if anything in the mirror or the project's cache is opened, or if anything is looked up for download.
LOAD_LOCATION = """
import os, sys
data = tuple(os.path.abspath(folder) for folder in ("data/cache", os.environ.get("MEMBENCH_MIRROR") or "data/cache"))
def watch(event, arguments):
    if event == "socket.getaddrinfo" or (event == "open" and os.path.abspath(str(arguments[0])).startswith(data)):
        print("A dataset was read:", arguments[0], flush=True)
        os._exit(1)
sys.addaudithook(watch)
from membench_assets.definitions import defs
repository = defs.get_repository_def()
repository.load_all_definitions()
print(len(repository.asset_graph.get_all_asset_keys()), "assets")
"""


def measure(quick: bool) -> Iterator[Figure]:
    locomo = {"locomo": {"first": 10} if quick else {}}
    with model_server(0) as server:
        models = served(server)
        wide = {
            "benchmarks": {name: {"tuning": 0.2} for name in BENCHMARKS},
            "systems": {kind: {"kind": kind} for kind in KINDS}
            | {f"{kind}-5": {"kind": kind, "recall": {"k": 5}} for kind in ("bm25", "hybrid")},
            "readers": {f"r{n}": models["readers"]["reader"] | {"model": f"openai:r{n}"} for n in range(3)},
            "judges": {f"j{n}": models["judges"]["judge"] | {"model": f"openai:j{n}"} for n in range(2)},
        }
        with project(benchmarks=locomo, systems=BM25, **models) as built, project(**wide) as large:
            run(built)
            rounds = [_round(built, large) for _ in range(1 if quick else 5)]
    median = {
        name: sorted((one[name] for one in rounds), key=lambda timing: timing.seconds)[len(rounds) // 2]
        for name in rounds[0]
    }
    reference, assets = median.pop("import dagster"), median["Code location"].lines[-1][1].strip()
    for (name, timing), target in zip(median.items(), (1.5, 1.5, 0.3, 4), strict=True):
        detail = f"{timing} against {reference}" + (f"; {assets}" if name == "Code location" else "")
        yield Figure(f"{name} / import dagster", timing.seconds / reference.seconds, detail, at_most=target)


def _round(built: Path, large: Path) -> dict[str, Timing]:
    """The commands take turns, so that a change in the machine's speed reaches them all."""
    timings = {"import dagster": timed(sys.executable, "-c", "import dagster")}
    for command in ("run", "plan"):
        timings[f"Idle {command}"] = idle = timed(MEMBENCH, command, cwd=built)
        check(any("Everything is up to date" in line for _, line in idle.lines), f"`{command}` found work to do.")
    timings["--help"] = timed(MEMBENCH, "--help")
    timings["Code location"] = timed(sys.executable, "-c", LOAD_LOCATION, cwd=large)
    return timings
