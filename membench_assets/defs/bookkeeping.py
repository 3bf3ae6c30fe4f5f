"""Cuts what Dagster's SQLite storage spends on setting itself up, which is most of a short run's time.

It makes a new engine, and so compiles its SQL again, for every event, and imports all its migration scripts
twice for every run. Both are reused here. What it stores is unchanged.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from unittest.mock import patch

from alembic.config import Config
from alembic.script import ScriptDirectory
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.sql import create_engine

_read_scripts = ScriptDirectory.from_config
_scripts: dict[str | None, ScriptDirectory] = {}


def _scripts_of(config: Config) -> ScriptDirectory:
    location = config.get_main_option("script_location")
    if location not in _scripts:
        _scripts[location] = _read_scripts(config)
    return _scripts[location]


@contextmanager
def quick_bookkeeping() -> Iterator[None]:
    @lru_cache(maxsize=32)
    def engine_for(url: str, poolclass: type, connect_args: tuple[tuple[str, Any], ...]) -> Any:
        return create_engine(url, poolclass=poolclass, connect_args=dict(connect_args))

    def engine(url: str, poolclass: type, connect_args: dict[str, Any] | None = None) -> Any:
        return engine_for(url, poolclass, tuple((connect_args or {}).items()))

    with (
        patch.object(sqlite_event_log, "create_engine", engine),
        patch.object(sqlite_run_storage, "create_engine", engine),
        patch.object(ScriptDirectory, "from_config", _scripts_of),
    ):
        yield
