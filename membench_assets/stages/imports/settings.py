"""An entry of the config's `imports:` section."""

from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import field_validator, model_validator

from membench_assets.config import Settings, Workspace, check_name
from membench_assets.errors import MembenchError
from membench_assets.stages.imports.paths import files_at
from membench_assets.systems.base import RecallSettings

RankingFormat = Literal["ranking", "trec"]
Format = Literal["longmemeval", "holt", "locomo", "mem0", "zep", "locomo-audit", "chroma", "table", RankingFormat]

RANKINGS = get_args(RankingFormat)
PUBLISHED = "published"

_ALIASES = {"easylocomo": "locomo", "memobase": "mem0"}


class Columns(Settings):
    """What a table calls each column. A row is matched by its id, or else by its question's text."""

    id: str | None = None  #: the column that matches a row to its question
    question: str | None = None  #: the column that matches a row to its question
    answer: str | None = None  #: the column to import
    grade: str | None = None  #: the column to import
    ranking: str | None = None  #: the column to import
    case: str | None = None  #: tells apart questions with the same text

    @property
    def name_a_table(self) -> bool:
        """False if they name only the `grade`, which goes with any layout of answers."""
        return self.recipe().keys() != {"grade"}

    @model_validator(mode="after")
    def _matchable(self) -> Self:
        if not self.name_a_table:
            return self
        if not (self.id or self.question):
            raise ValueError("name the column of the question's `id`, or of its text as `question`")
        if not (self.answer or self.ranking):
            raise ValueError("name the column of the `answer`, or of the ranked ids as `ranking`")
        if self.case and (self.ranking or not self.question):
            raise ValueError("the column `case` goes with those of the `question` and the `answer`")
        if self.ranking and (self.answer or self.grade):
            raise ValueError("an import is a `ranking`, or else an `answer` with its `grade`; import the file twice")
        return self


class Import(Settings):
    benchmark: str  #: the one that it answers
    # The files hold one run between them. Nothing is copied, and an edit outdates the import.
    path: str | tuple[str, ...]  #: files, folders or patterns of JSON, JSONL, CSV or TSV, gzipped or not
    format: Format | None = None  #: a ranking must name it; by default detected
    columns: Columns | None = None  #: for a format of your own. `grade` alone goes with any format of answers
    model: str | None = None  #: the model that answered. It also chooses among a `locomo` file's models
    #: Holt's separate grade files, by judge
    grades: dict[str, str | tuple[str, ...]] = {}  # noqa: RUF012
    recall: RecallSettings = RecallSettings()  #: a ranking's limits

    @field_validator("path", mode="before")
    @classmethod
    def _some_path(cls, written: object) -> object:
        if not written or not isinstance(written, str | int | list | tuple):
            raise ValueError("name a file, a folder or a pattern, or a list of them")
        return written

    @field_validator("format", mode="before")
    @classmethod
    def _spelling(cls, written: object) -> object:
        return _ALIASES.get(written.lower(), written.lower()) if isinstance(written, str) else written

    @field_validator("grades")
    @classmethod
    def _judge_names(cls, grades: dict[str, object]) -> dict[str, object]:
        for position, judge in enumerate(grades):
            try:
                check_name(judge, list(grades)[:position])
            except MembenchError as error:
                raise ValueError(f"`{judge}`: {error}") from None
        return grades

    @model_validator(mode="after")
    def _keys_suit_format(self) -> Self:
        if self.is_ranking:
            if self.columns and (self.format == "trec" or not self.columns.ranking):
                raise ValueError("a ranking's `columns` name its `ranking`, and a TREC run has none")
            if self.model:
                raise ValueError("a ranking has no `model`: the config's readers answer from it")
        elif self.recall.recipe():
            raise ValueError("`k` and a budget apply to a ranking, which has `format: ranking` or `format: trec`")
        elif self.format is not None and (self.format == "table") != self.is_table:
            raise ValueError(
                "`format: table` and the `columns` of the answer go together; other formats take a `grade`"
            )
        elif self.columns and self.columns.ranking:
            raise ValueError("the column `ranking` goes with `format: ranking`")
        if self.grades and (self.is_ranking or self.format not in (None, "holt")):
            raise ValueError("`grades` names the separate files of `format: holt`")
        return self

    @property
    def is_ranking(self) -> bool:
        """A ranking has other assets than answers have, so the config must say so without the file being read."""
        return self.format in RANKINGS if self.format else bool(self.columns and self.columns.ranking)

    @property
    def is_table(self) -> bool:
        return self.columns is not None and self.columns.name_a_table

    @property
    def judges(self) -> list[str]:
        """What tables call the grades that may come with the answers."""
        return [f"{PUBLISHED}-{judge}" for judge in self.grades] or [PUBLISHED]

    def files(self, workspace: Workspace) -> list[Path]:
        return [file for written in (self.path, *self.grades.values()) for file in files_at(written, workspace)]
