"""What every stage returns."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from membench_assets.types import Failure, Usage

Row = TypeVar("Row")

QuestionOutcome = tuple[Row, Usage | None, Failure | None]  # it has no usage where nothing was asked


class StageResult(NamedTuple, Generic[Row]):
    """A row for each question or case, failed or not. Only the stage that caused a gap has it among its `failures`."""

    rows: list[Row]
    usage: list[Usage]
    failures: list[Failure]


def collect(outcomes: Iterable[QuestionOutcome[Row]]) -> StageResult[Row]:
    result: StageResult[Row] = StageResult([], [], [])
    for row, usage, failure in outcomes:
        result.rows.append(row)
        result.usage.extend([usage] if usage else [])
        result.failures.extend([failure] if failure else [])
    return result
