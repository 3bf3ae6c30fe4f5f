"""A changed recall setting on all of LoCoMo, against the first run, which embeds.

`budget_tokens` goes from 3,500 to 3,000. Both runs are timed until evidence recall is written, which leaves out the
leaderboard and the report. The second embeds nothing, but imports Dagster and LanceDB and recalls 1,986 questions.
"""

from collections.abc import Iterator

from bench.measuring import Figure, check, project, run, save


def measure(quick: bool) -> Iterator[Figure]:
    benchmarks = {"locomo": {"cases": 1} if quick else {}}
    for kind in ("hybrid",) if quick else ("hybrid", "embedding"):
        with project(benchmarks=benchmarks, systems={kind: {"recall": {"budget_tokens": 3500}}}) as folder:
            evidence = folder / f"data/results/locomo/all/{kind}/evidence.jsonl"
            cold, before = run(folder), evidence.read_bytes()
            save(folder, benchmarks=benchmarks, systems={kind: {"recall": {"budget_tokens": 3000}}})
            edit = run(folder)
            check(evidence.read_bytes() != before, "The edit changed no evidence recall.")
        first, second = cold.until("evidence"), edit.until("evidence")
        detail = f"{first:.2f} s against {second:.2f} s; with the report, {cold} against {edit}"
        yield Figure(f"First run / recall edit, {kind}", first / second, detail, at_least=10)
