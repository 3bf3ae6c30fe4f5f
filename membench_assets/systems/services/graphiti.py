"""`graphiti`: the open-source temporal graph behind Zep."""

import os
from collections.abc import Sequence
from typing import Any

from membench_assets.config import Workspace
from membench_assets.errors import import_extra
from membench_assets.llm import Estimate
from membench_assets.systems.base import Memory, Services, System
from membench_assets.systems.code.packages import installed_version
from membench_assets.systems.model_memories.notes import NoteIngest, NoteRecall
from membench_assets.systems.services.library_models import LibraryModels
from membench_assets.types import Item


class Graphiti(System):
    COSTLY_RECALL = True
    LIBRARIES = (*System.LIBRARIES, "graphiti-core")
    SAVES = True

    ingest: NoteIngest
    recall: NoteRecall = NoteRecall()

    def open(self, services: Services) -> Memory:
        os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
        library = import_extra(f"{__package__}.graphiti_library", "graphiti")
        models = LibraryModels(services, self.ingest.model, self.ingest.embedder)
        memory: Memory = library.GraphMemory(models, self.recall)
        return memory

    def code(self, workspace: Workspace) -> dict[str, Any]:
        return super().code(workspace) | {"graphiti-core": installed_version("graphiti-core")}

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate | None:
        return None  # it makes further calls for each fact that it finds
