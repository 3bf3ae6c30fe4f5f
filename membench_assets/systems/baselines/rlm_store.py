"""Where `rlm` keeps one history: vectors in LanceDB, and turns, speakers and entities in DuckDB."""

import re
import uuid
from collections.abc import Sequence
from typing import Any

from membench_assets.store.vectors import Vectors, vector_column
from membench_assets.systems.retrieval.keywords import Positions
from membench_assets.types import Item

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_ENTITY = re.compile(
    r"\b(?:[A-Z][a-z]+(?: [A-Z][a-z]+)+|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}"
    rf"|{_MONTH} \d\d?(?:, \d{{4}})?|\d\d? {_MONTH}(?:,? \d{{4}})?)\b"
)
_EMPTY_TABLES = """
CREATE OR REPLACE TABLE items (id INTEGER, kind VARCHAR, speaker VARCHAR, text VARCHAR);
CREATE OR REPLACE TABLE entities (id INTEGER, entity VARCHAR);
"""


def entities(text: str) -> list[str]:
    """Runs of two or more capitalised words, and dates."""
    return list(dict.fromkeys(_ENTITY.findall(text)))


class RlmStore:
    """Both databases are in memory. Every lookup but `nearest` gives the earliest items first."""

    def __init__(self) -> None:
        import duckdb
        import lancedb

        self._sql = duckdb.connect(config={"threads": 1})
        self._lance = lancedb.connect(f"memory://{uuid.uuid4().hex}")
        self._vectors: Any = None
        self._narrowed = False

    def fill(self, items: Sequence[Item], vectors: Vectors) -> None:
        self._sql.execute(_EMPTY_TABLES)
        self.add(items)
        self._narrowed = False
        self._search_among([item.id for item in items], vectors)

    def add(self, items: Sequence[Item]) -> None:
        """Lookups find them after the next `narrow`."""
        self._insert("items", [(item.id, item.kind, (item.speaker or "").lower(), item.text.lower()) for item in items])
        self._insert("entities", [(item.id, entity) for item in items for entity in entities(item.text)])

    def narrow(self, ids: Positions, vectors: Vectors) -> None:
        """Let lookups find only these items, which have these vectors."""
        import pyarrow as pa

        self._narrowed = len(ids) < len(self._sql.table("items"))
        self._sql.register("shown", pa.table({"id": ids}))
        self._search_among(ids, vectors)

    def _search_among(self, ids: Sequence[int] | Positions, vectors: Vectors) -> None:
        """A table that grew by small writes would be slower to search than a new one is to make."""
        import pyarrow as pa

        if self._vectors is not None:
            self._lance.drop_table("items")
            self._vectors = None
        if len(ids):
            self._vectors = self._lance.create_table("items", pa.table({"id": ids, "vector": vector_column(vectors)}))

    def nearest(self, vector: Vectors, limit: int) -> list[tuple[int, float]]:
        """Items and their cosine distances."""
        found = self._vectors.search(vector).distance_type("cosine").select(["id", "_distance"]).limit(limit).to_arrow()
        return list(zip(found["id"].to_pylist(), found["_distance"].to_pylist(), strict=True))

    def containing(self, words: Sequence[str], limit: int) -> list[int]:
        return self._ids("items", " OR ".join(["contains(text, ?)"] * len(words)), words, limit) if words else []

    def tagged(self, entity: str, limit: int) -> list[int]:
        return self._ids("entities", "entity = ?", [entity], limit)

    def spoken_by(self, speaker: str, limit: int) -> list[int]:
        return self._ids("items", "speaker = ?", [speaker.lower()], limit)

    def declarations(self) -> list[int]:
        return self._ids("items", "kind = ?", ["declaration"], None)

    def close(self) -> None:
        self._sql.close()

    def _insert(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        import pyarrow as pa

        if columns := {str(number): column for number, column in enumerate(zip(*rows, strict=True))}:
            self._sql.from_arrow(pa.table(columns)).insert_into(table)

    def _ids(self, table: str, condition: str, values: Sequence[str], limit: int | None) -> list[int]:
        shown = " AND id IN (SELECT id FROM shown)" if self._narrowed else ""
        query = f"SELECT id FROM {table} WHERE ({condition}){shown} ORDER BY id LIMIT ?"
        return [row[0] for row in self._sql.execute(query, [*values, limit]).fetchall()]
