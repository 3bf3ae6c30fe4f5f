"""Where `rlm` keeps one history: vectors in LanceDB, and turns, speakers and entities in DuckDB."""

import re
import uuid
from collections.abc import Sequence
from typing import Any

from membench_assets.store.vectors import Vectors, vector_column
from membench_assets.types import Item

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_ENTITY = re.compile(
    r"\b(?:[A-Z][a-z]+(?: [A-Z][a-z]+)+|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}"
    rf"|{_MONTH} \d\d?(?:, \d{{4}})?|\d\d? {_MONTH}(?:,? \d{{4}})?)\b"
)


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

    def fill(self, items: Sequence[Item], vectors: Vectors) -> None:
        import pyarrow as pa

        rows = [(item.id, item.kind, (item.speaker or "").lower(), item.text.lower()) for item in items]
        self._create("items", rows, id="int32", kind="string", speaker="string", text="string")
        tags = [(item.id, entity) for item in items for entity in entities(item.text)]
        self._create("entities", tags, id="int32", entity="string")
        if self._vectors is not None:
            self._lance.drop_table("items")
            self._vectors = None
        if items:
            table = pa.table({"id": [item.id for item in items], "vector": vector_column(vectors)})
            self._vectors = self._lance.create_table("items", table)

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

    def _create(self, name: str, rows: Sequence[tuple[Any, ...]], **types: str) -> None:
        import pyarrow as pa

        columns = {key: pa.array([row[n] for row in rows], kind) for n, (key, kind) in enumerate(types.items())}
        self._sql.execute(f"DROP TABLE IF EXISTS {name}")
        self._sql.from_arrow(pa.table(columns)).create(name)

    def _ids(self, table: str, condition: str, values: Sequence[str], limit: int | None) -> list[int]:
        query = f"SELECT id FROM {table} WHERE {condition} ORDER BY id LIMIT ?"
        return [row[0] for row in self._sql.execute(query, [*values, limit]).fetchall()]
