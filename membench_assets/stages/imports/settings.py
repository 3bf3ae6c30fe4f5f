"""An entry of the config's `imports:` section."""

from pathlib import Path
from typing import Literal, Self

from pydantic import field_validator, model_validator

from membench_assets.config import Settings, Workspace, check_name
from membench_assets.errors import MembenchError

Format = Literal["longmemeval", "holt", "locomo", "mem0", "zep", "locomo-audit", "chroma", "table"]

PUBLISHED = "published"

_ALIASES = {"easylocomo": "locomo", "memobase": "mem0"}


class Columns(Settings):
    """What a table calls each column. A row is matched by its id, or else by its question's text."""

    id: str | None = None
    question: str | None = None
    answer: str
    grade: str | None = None

    @model_validator(mode="after")
    def _matchable(self) -> Self:
        if not (self.id or self.question):
            raise ValueError("name the column of the question's `id`, or of its text as `question`")
        return self


class Import(Settings):
    benchmark: str
    path: str
    format: Format | None = None  # None: told from the file's fields
    columns: Columns | None = None
    model: str | None = None  # that answered; it also chooses among the models of a `locomo` file
    grades: dict[str, str] = {}  # noqa: RUF012  Holt's separate files, by judge

    @field_validator("format", mode="before")
    @classmethod
    def _spelling(cls, written: object) -> object:
        return _ALIASES.get(written.lower(), written.lower()) if isinstance(written, str) else written

    @field_validator("grades")
    @classmethod
    def _judge_names(cls, grades: dict[str, str]) -> dict[str, str]:
        for position, judge in enumerate(grades):
            try:
                check_name(judge, list(grades)[:position])
            except MembenchError as error:
                raise ValueError(f"`{judge}`: {error}") from None
        return grades

    @model_validator(mode="after")
    def _keys_suit_format(self) -> Self:
        if self.format is not None and (self.format == "table") != (self.columns is not None):
            raise ValueError("`columns` and `format: table` go together")
        if self.grades and self.format not in (None, "holt"):
            raise ValueError("`grades` names the separate files of `format: holt`")
        return self

    @property
    def judges(self) -> list[str]:
        """What tables call the grades that may come with the answers."""
        return [f"{PUBLISHED}-{judge}" for judge in self.grades] or [PUBLISHED]

    def files(self, workspace: Workspace) -> list[Path]:
        return [workspace.path(written) for written in (self.path, *self.grades.values())]
