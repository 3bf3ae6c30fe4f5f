"""The DuckDB file: the leaderboard, and every question, recall, answer and grade behind it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from importlib.resources import files
from pathlib import Path

import duckdb
from msgspec import Struct

from membench_assets.reporting.frames import frame_of
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.outcomes import AnswerRecord, GradeRecord, Outcomes, QuestionRecord, RecallRecord
from membench_assets.store.files import replacing

Connect = Callable[[Path], AbstractContextManager[duckdb.DuckDBPyConnection]]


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
            connection.register("incoming", frame_of(shape, records))
            connection.execute(f"create table stored.{name} as from incoming")
        connection.execute(files(__package__).joinpath("views.sql").read_text(encoding="utf-8"))
        connection.execute("commit")
    # What a user wrote into the file that this replaces must not be replayed into the new one.
    path.with_name(path.name + ".wal").unlink(missing_ok=True)
