"""Lists of questions whose gold is known to be wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import model_validator

from membench_assets.benchmarks.sources import Scalar, Sourced, as_text
from membench_assets.config import Workspace
from membench_assets.store.download import Pin, fetch
from membench_assets.store.records import Record, read_records

_HARMLESS = "WRONG_CITATION"  # the answer is right, so the score stands
_COLUMNS = ("question_id", "question", "reason", "error_type")


@dataclass(frozen=True)
class Erratum:
    reason: str
    question: str  # empty where the list does not repeat it
    record: Record


class Errata:
    """The errata of one file. `take` removes an entry, so those that match no question are left to report."""

    def __init__(self, path: Path | None) -> None:
        self._left: dict[str, Erratum] = {}
        for record in read_records(path, _COLUMNS) if path else ():
            question_id, question, reason, kind = (
                as_text(record.shaped(Scalar | None, column))  # type: ignore[arg-type]
                for column in _COLUMNS
            )
            if not question_id:
                raise record.error("an erratum needs a `question_id`")
            if kind != _HARMLESS:
                self._left[question_id] = Erratum(reason or kind or "listed in the errata", question, record)

    def take(self, question: str, *ids: str) -> str | None:
        """Why the gold of the question with one of these ids is wrong, if it is."""
        found = [self._left.pop(question_id) for question_id in ids if question_id in self._left]
        for erratum in found:
            if erratum.question and erratum.question != question:
                raise erratum.record.error(f"this is about another question: the benchmark's {ids[0]} is {question!r}")
        return found[0].reason if found else None

    def check_all_taken(self) -> None:
        for question_id, erratum in self._left.items():
            raise erratum.record.error(f"the benchmark has no question `{question_id}`")


class WithErrata(Sourced):
    PUBLISHED_ERRATA: ClassVar[Pin | None] = None

    #: wrong golds, for the row `without errata`: a file with `question_id`, or `true` for LoCoMo's published list
    errata: bool | str = False

    @model_validator(mode="after")
    def _published_exists(self) -> "WithErrata":
        if self.errata is True and not self.PUBLISHED_ERRATA:
            raise ValueError("no errata are published for this benchmark; set `errata` to a file of your own")
        return self

    def files(self, workspace: Workspace) -> Sequence[Path]:
        return [workspace.path(self.errata)] if isinstance(self.errata, str) else []

    def read_errata(self, workspace: Workspace) -> Errata:
        if isinstance(self.errata, str):
            return Errata(workspace.path(self.errata))
        return Errata(fetch(self.PUBLISHED_ERRATA, workspace) if self.errata and self.PUBLISHED_ERRATA else None)
