"""The DuckDB file: the leaderboard, and every question, recall, answer and grade behind it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl
from msgspec import Struct, inspect, json, structs

from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.outcomes import AnswerRecord, GradeRecord, Outcomes, QuestionRecord, RecallRecord
from membench_assets.store.files import replacing

Connect = Callable[[Path], AbstractContextManager[duckdb.DuckDBPyConnection]]

_SCALARS: dict[type[inspect.Type], pl.DataType] = {
    inspect.StrType: pl.String(),
    inspect.LiteralType: pl.String(),
    inspect.IntType: pl.Int64(),
    inspect.FloatType: pl.Float64(),
    inspect.BoolType: pl.Boolean(),
    inspect.DateTimeType: pl.Datetime(),
}


def write_database(
    path: Path, rows: Sequence[LeaderboardRow], outcomes: Outcomes, connect: Connect = duckdb.connect
) -> None:
    """Build the file under another name and rename it, since a process that has it open locks out every other."""
    tables: dict[str, tuple[type[Struct], Iterable[Struct]]] = {
        "leaderboard": (LeaderboardRow, rows),
        "questions": (QuestionRecord, outcomes.questions()),
        "recalls": (RecallRecord, outcomes.recalls()),
        "answers": (AnswerRecord, outcomes.answers()),
        "grades": (GradeRecord, outcomes.grades()),
    }
    with replacing(path) as partial, connect(partial) as connection:
        connection.execute("begin; create schema stored")
        for name, (shape, records) in tables.items():
            connection.register("incoming", _frame(shape, records))
            connection.execute(f"create table stored.{name} as from incoming")
        connection.execute(files(__package__).joinpath("views.sql").read_text(encoding="utf-8"))
        connection.execute("commit")
    # What a user wrote into the file that this replaces must not be replayed into the new one.
    path.with_name(path.name + ".wal").unlink(missing_ok=True)


def _frame(shape: type[Struct], records: Iterable[Struct]) -> pl.DataFrame:
    """Typed by the record's own fields, so that a table with no rows, or a column of nulls, has its usual types."""
    rows = [structs.astuple(record) for record in records]
    return pl.DataFrame(
        _series(field.name, [row[index] for row in rows], _dtype(inspect.type_info(field.type)))
        for index, field in enumerate(structs.fields(shape))
    )


def _series(name: str, values: list[object], dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.List):
        # From Python, polars makes a series of each list, which is many times slower than decoding them.
        return pl.Series(name, [json.encode(value).decode() for value in values], pl.String).str.json_decode(dtype)
    return pl.Series(name, values, dtype, strict=False)


def _dtype(info: inspect.Type) -> pl.DataType:
    if isinstance(info, inspect.UnionType):
        return _dtype(info.types[0])
    if isinstance(info, inspect.ListType | inspect.VarTupleType):
        return pl.List(_dtype(info.item_type))
    return _SCALARS[type(info)]
