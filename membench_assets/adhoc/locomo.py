"""The config of `locomo`: LoCoMo as EasyLocomo asks it, beside membench's own way. Shared prompts are asked once."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from membench_assets.adhoc.shorthand import dataset_entry, entry_name, listed, model_entry, name_of
from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Benchmark, Materials
from membench_assets.benchmarks.locomo import TYPES
from membench_assets.config import Workspace, blaming
from membench_assets.errors import MembenchError

OURS, THEIRS = "locomo", "easylocomo"

_MAX_CONTEXT = 32_768  # EasyLocomo's default


def locomo_config(
    *,
    model: str,
    categories: Sequence[str],
    batch_size: int,
    max_context: int | None,
    max_tokens: int,
    no_context: bool,
    data_file: Path | None,
    limit: int | None,
) -> dict[str, Any]:
    with blaming("--model"):
        is_local = model_entry(model)["model"].startswith("local:")
    with blaming("--max-context"):
        window = max_context or (None if is_local else _MAX_CONTEXT)
        reader = model_entry(model, max_context=window, max_tokens=max_tokens, concurrency=batch_size)
    if no_context:
        reader["prompt"] = str(files("membench_assets") / "prompts" / "no_context.txt")
    with blaming("--data-file"):
        _, source = dataset_entry(data_file or OURS, {"format": data_file and "locomo", "cases": limit})
        benchmark = create_benchmark(OURS, source)
        present = _types_in(benchmark) if data_file else list(TYPES.values())
    with blaming("--category"):
        types = _chosen({benchmark.type_name(written) for written in listed(categories)}, present)
    hinted = source | {"question_types": types, "hints": True, "adversarial": "choice"}
    headline = [name for name in types if name != "adversarial"]
    system = "none" if no_context else "full"
    return {
        "benchmarks": ({OURS: source | {"question_types": headline}} if headline else {}) | {THEIRS: hinted},
        "systems": {system: {"kind": system}},
        "readers": {entry_name(name_of(reader)): reader},
    }


def _types_in(benchmark: Benchmark) -> list[str]:
    cases = benchmark.load(Materials(Workspace(Path.cwd())))
    found = {gold.question_type for case in cases for gold in case.gold}
    return [name for name in TYPES.values() if name in found]


def _chosen(chosen: set[str], present: list[str]) -> list[str]:
    if strange := chosen.difference(present):
        known = ", ".join(f"{number} ({name})" for number, name in TYPES.items() if name in present)
        raise MembenchError(f"there is no category `{min(strange)}`; choose from {known}")
    return [name for name in present if name in chosen or not chosen]
