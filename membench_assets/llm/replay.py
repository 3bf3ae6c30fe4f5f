"""Carries replies from one call cache to another."""

from collections.abc import Mapping
from contextlib import closing

import msgspec

from membench_assets.config import Workspace
from membench_assets.llm.cache import stored_keys
from membench_assets.llm.calls import ModelClient
from membench_assets.llm.database import Database
from membench_assets.llm.messages import Reply
from membench_assets.llm.outcomes import unsent
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.settings import ModelSettings
from membench_assets.types import Status


class ReplayClient(ModelClient):
    """Answers from the cache alone, and notes the replies that it was asked for."""

    def __init__(self, workspace: Workspace, repeat: int = 1) -> None:
        super().__init__(workspace, repeat=repeat)
        self.replies: dict[str, Completion] = {}  # by key

    def _without_call(self, model: ModelSettings, call: Call) -> Reply:
        for key in stored_keys(call):
            if stored := self._database.reply(key, None):
                self.replies[key] = self._cache.decode(stored)
        return super()._without_call(model, call) or unsent(Status.NOT_ASKED, "it is not in the cache")


def add_replies(workspace: Workspace, replies: Mapping[str, Completion]) -> int:
    """Put in the cache those that it lacks, and return their number."""
    with closing(Database(workspace.cache)) as database, database.transaction():
        before = database.count_replies()
        for key, completion in replies.items():
            database.restore("replies", [key, msgspec.json.encode(completion).decode(), None])
        return database.count_replies() - before
