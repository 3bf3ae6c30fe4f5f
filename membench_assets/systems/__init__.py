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
        "none": "fixed:NoMemory",
        "full": "fixed:FullHistory",
        "oracle": "fixed:Oracle",
        "bm25": "bm25:Bm25",
        "embedding": "embedding:Embedding",
        "hybrid": "hybrid:Hybrid",
        "rlm": "rlm:Rlm",
        "holt": "holt:Holt",
        "entity": "entity:Entity",
        "triples": "triples:Triples",
        "mem0": "mem0:Mem0",
        "zep": "zep:Zep",
        "graphiti": "graphiti:Graphiti",
        "http": "remote:Remote",
        "evolved": "evolved:Evolved",
    },
)


def create_system(name: str, settings: Mapping[str, Any]) -> System:
    """A config entry's `kind`, or else its name, is a built-in or a user's `module:Class`."""
    kind = settings.get("kind", name)
    if not isinstance(kind, str):
        raise MembenchError(f"`kind` is a name such as `bm25` or `my_module:MyMemory`, not {kind!r}")
    if ":" in kind:
        from membench_assets.systems.plugin import Plugin

        return Plugin.model_validate({**settings, "kind": kind})
    return KINDS[kind.lower()].model_validate({**settings, "kind": kind.lower()})
