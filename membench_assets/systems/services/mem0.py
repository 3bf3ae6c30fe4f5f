"""`mem0`: the open-source library, or with `platform: true` the hosted service."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Self

from pydantic import PositiveFloat, model_validator

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError, import_extra
from membench_assets.llm import Estimate, estimate_blind
from membench_assets.llm.embedding import MINILM, Embedder
from membench_assets.systems.base import IngestSettings, Memory, Services
from membench_assets.systems.code.packages import installed_version
from membench_assets.systems.model_memories.asking import Model
from membench_assets.systems.model_memories.blocks import cut_blocks
from membench_assets.systems.model_memories.notes import NoteRecall
from membench_assets.systems.services import mem0_library, mem0_platform
from membench_assets.systems.services.hosted import Address, Hosted, api_key
from membench_assets.systems.services.library_models import MAX_REPLY_TOKENS, LibraryModels
from membench_assets.tokens import count_tokens
from membench_assets.types import Item

_PROMPT_TOKENS = 8500  # mem0's instructions, and the earlier messages and memories that it adds to them


class Mem0Ingest(IngestSettings):
    model: Model | None = None  #: writes the memory. Required without `platform`
    embedder: Embedder = MINILM  #: makes the vectors


class Mem0(Hosted):
    SAVES = True
    LIBRARIES = (*Hosted.LIBRARIES, "mem0ai", *mem0_library.OPTIONAL)

    ingest: Mem0Ingest = Mem0Ingest()
    recall: NoteRecall = NoteRecall()
    platform: bool = False  #: use the hosted service, which takes no `ingest`
    base_url: Address = "https://api.mem0.ai"  #: the server's address
    api_key_env: str = "MEM0_API_KEY"  #: the API key's variable
    timeout: PositiveFloat = 1800  #: seconds to wait for one block

    @model_validator(mode="after")
    def _one_edition(self) -> Self:
        if self.platform and self.ingest != Mem0Ingest():
            raise ValueError("the platform uses its own models: remove `ingest`, or else `platform: true`")
        if not self.platform and not self.ingest.model:
            raise ValueError("open-source mem0 needs `ingest: {model: ...}`; for the service, set `platform: true`")
        if not self.platform and self.base_url != type(self).model_fields["base_url"].default:
            raise ValueError("`base_url` here is the platform's; a model's goes under `ingest.model`")
        return self

    def open(self, services: Services) -> Memory:
        if model := self.ingest.model:
            models = LibraryModels(services, model, self.ingest.embedder)
            return mem0_library.LibraryMemory(_import(services.workspace), models, self.recall)
        key = api_key(self.api_key_env, self.kind)
        return mem0_platform.PlatformMemory(_import(services.workspace), self.base_url, key, self.timeout, self.recall)

    def metered(self) -> bool:
        return not self.platform

    def code(self, workspace: Workspace) -> dict[str, Any]:
        if self.platform:
            return super().code(workspace)
        return super().code(workspace) | {name: installed_version(name) for name in ("mem0ai", *mem0_library.OPTIONAL)}

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate | None:
        if not self.ingest.model:
            return None
        blocks = cut_blocks(history)
        tokens = sum(_PROMPT_TOKENS + count_tokens(block.text) for block in blocks)
        return estimate_blind(self.ingest.model, len(blocks), tokens, MAX_REPLY_TOKENS)


def _import(workspace: Workspace) -> Any:
    # Both are read once, on import.
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ.setdefault("MEM0_DIR", str(workspace.cache / "mem0"))
    with warnings.catch_warnings():  # it turns on every library's deprecation warnings
        package = import_extra("mem0", "mem0")
    if package.memory.telemetry.MEM0_TELEMETRY:
        raise MembenchError("mem0 was imported earlier with its telemetry on. Set MEM0_TELEMETRY=False and run again.")
    return package
