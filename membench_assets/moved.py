"""Keeps the released path of a module importable after a move. Users' classes and evolved pipelines import these."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_SYSTEMS = {
    "baselines": "bm25 embedding fixed holt hybrid rlm rlm_store",
    "model_memories": "asking blocks entity notes triples",
    "retrieval": "dense hybrid_signals keywords periods ranking search speakers words",
    "services": "graphiti hosted mem0 remote zep",
    "worker": "evolved harness plugin",
}
MOVED = {
    f"{__package__}.systems.{name}": f"{__package__}.systems.{folder}.{name}"
    for folder, names in _SYSTEMS.items()
    for name in names.split()
}
MOVED[f"{__package__}.reporting.leaderboard"] = f"{__package__}.reporting.tables.leaderboard"


class MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # `import` returns what it finds in `sys.modules` afterwards, so both paths give the one module, unchanged.
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
