"""The standard sets: `catalogue` declares each, and the other modules say how its rows become questions."""

from collections.abc import Mapping
from typing import Any

from membench_assets.benchmarks.standard.benchmark import CodeSet, PatchSet, StandardSet
from membench_assets.benchmarks.standard.catalogue import SETS

__all__ = ["SETS", "create_standard_set"]

_WITH_MORE_KEYS: dict[str | None, type[StandardSet]] = {"code": CodeSet, "patch": PatchSet}


def create_standard_set(dataset: str, settings: Mapping[str, Any]) -> StandardSet:
    """`dataset` is a set's name, or `name:config`."""
    declared = SETS[dataset.partition(":")[0].strip()]
    kind = _WITH_MORE_KEYS.get(declared.task_for(declared.default).scorer, StandardSet)
    return kind.model_validate({**settings, "dataset": dataset})
