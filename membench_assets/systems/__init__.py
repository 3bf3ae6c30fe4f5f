"""Memory systems: one small file each, and one line here."""

from collections.abc import Mapping
from typing import Any

from membench_assets.errors import MembenchError
from membench_assets.registry import Registry
from membench_assets.systems.base import System

KINDS: Registry[type[System]] = Registry(
    "kind",
    __name__,
    {
        "none": "baselines.fixed:NoMemory",
        "full": "baselines.fixed:FullHistory",
        "oracle": "baselines.fixed:Oracle",
        "bm25": "baselines.bm25:Bm25",
        "embedding": "baselines.embedding:Embedding",
        "hybrid": "baselines.hybrid:Hybrid",
        "hybrid2": "baselines.hybrid2.system:Hybrid2",
        "rlm": "baselines.rlm:Rlm",
        "holt": "baselines.holt:Holt",
        "entity": "model_memories.entity:Entity",
        "triples": "model_memories.triples:Triples",
        "mem0": "services.mem0:Mem0",
        "zep": "services.zep:Zep",
        "graphiti": "services.graphiti:Graphiti",
        "http": "services.remote:Remote",
        "add-search": "services.add_search:AddSearch",
        "mcp": "services.mcp.memory:Mcp",
        "evolved": "worker.evolved:Evolved",
    },
)


def create_system(name: str, settings: Mapping[str, Any]) -> System:
    """A config entry's `kind`, or else its name, is a built-in or a user's `module:Class`."""
    kind = settings.get("kind", name)
    if not isinstance(kind, str):
        raise MembenchError(f"`kind` is a name such as `bm25` or `my_module:MyMemory`, not {kind!r}")
    if ":" in kind:
        from membench_assets.systems.worker.plugin import Plugin

        return Plugin.model_validate({**settings, "kind": kind})
    if "." in kind and "kind" in settings:
        raise MembenchError(f"`kind` names a class of yours as `{':'.join(kind.rsplit('.', 1))}`, with a colon")
    return KINDS[kind.lower()].model_validate({**settings, "kind": kind.lower()})
