"""membench from Python. The names load on first use, so that the command line starts without them."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from membench_assets.moved import MovedModules

if TYPE_CHECKING:
    from membench_assets.api import *  # noqa: F403  (the names below, for type checkers)
    from membench_assets.api.definitions import build_definitions
    from membench_assets.api.projects import GateResult, Project, open_project

__all__ = [  # noqa: F405
    "Evaluation",
    "Evaluator",
    "GateResult",
    "Item",
    "MembenchError",
    "MemorySystem",
    "Metric",
    "OpenAIProxy",
    "Project",
    "Query",
    "System",
    "build_definitions",
    "evaluate",
    "evaluate_memory",
    "open_project",
]
# These load the whole pipeline, which `evaluate` does without.
_APART = {"build_definitions": ".definitions", **dict.fromkeys(("GateResult", "Project", "open_project"), ".projects")}

sys.meta_path.append(MovedModules())


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # else a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.api{_APART.get(name, '')}"), name)
