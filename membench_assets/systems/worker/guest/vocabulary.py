"""membench's own types where it is installed, and plain ones with the same fields where it is not.

Saved memories may hold pickles of these, so they stay in this module.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

try:
    from membench_assets.errors import MembenchError
    from membench_assets.types import Item, Query

    HAS_MEMBENCH = True
except ImportError:
    HAS_MEMBENCH = False

if not (TYPE_CHECKING or HAS_MEMBENCH):

    class MembenchError(Exception):
        pass

    @dataclass(frozen=True)
    class Item:
        id: int
        text: str
        kind: str = "turn"
        session: int = 0
        speaker: str | None = None
        role: str | None = None
        date: datetime | None = None
        details: dict[str, str] = field(default_factory=dict)
        user: str | None = None

    class Query(str):
        def __new__(cls, text: str, date: datetime | None = None, user: str | None = None) -> Query:
            query = super().__new__(cls, text)
            query.date, query.user = date, user
            return query


__all__ = ["HAS_MEMBENCH", "Item", "MembenchError", "Query"]
