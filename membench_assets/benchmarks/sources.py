"""Where a benchmark's records and errata come from: pinned downloads, or the user's own files."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from membench_assets.benchmarks.base import Benchmark, Materials
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.download import Pin, fetch
from membench_assets.store.records import Record
from membench_assets.types import Case

Scalar = str | bool | int | float  # what a file may hold where text is meant


def as_text(value: Scalar | None) -> str:
    """A value as stripped text. `2022.0`, as a spreadsheet may save it, becomes `2022`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def as_texts(value: Scalar | Sequence[Scalar | None] | None) -> tuple[str, ...]:
    """A value or a list of them as texts, without the empty ones."""
    values = [value] if isinstance(value, Scalar | None) else value
    return tuple(filter(None, map(as_text, values)))


def plain_or_gzipped(path: Path) -> Path | None:
    return next((one for one in (path, path.with_name(f"{path.name}.gz")) if one.is_file()), None)


def checked_cases(cases: Iterable[tuple[Record, Case]], if_none: Callable[[], str]) -> Iterator[Case]:
    """Raise at the record of an id that is empty or repeated, or of an empty question."""
    places: dict[tuple[str, str], str] = {}
    for record, case in cases:
        for named in [("case", case.id), *(("question", question.id) for question in case.questions)]:
            if not named[1]:
                raise record.error(f"a {named[0]} has an empty id")
            if named in places:
                raise record.error(f"the {named[0]} id `{named[1]}` is already used at {places[named]}")
            places[named] = record.place
        if empty := next((question for question in case.questions if not question.text), None):
            raise record.error(f"the question `{empty.id}` is empty")
        yield case
    if not places:
        raise MembenchError(if_none())


class Sourced(Benchmark):
    """A benchmark that is read from files. A format gives `read`; `Pinned` or `OwnFile` gives the files."""

    @abstractmethod
    def sources(self, workspace: Workspace) -> Sequence[Path]: ...

    @abstractmethod
    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        """Yield each case of one file, with the record that its errors should cite."""

    def load(self, materials: Materials) -> Iterator[Case]:
        sources = self.sources(materials.workspace)
        cases = (pair for path in sources for pair in self.read(path, materials.workspace))
        yield from checked_cases(cases, lambda: f"{sources[0]} holds no records.")


class Pinned(Sourced):
    PINS: ClassVar[tuple[Pin, ...]]

    def sources(self, workspace: Workspace) -> Sequence[Path]:
        return [fetch(pin, workspace) for pin in self.PINS]

    def load(self, materials: Materials) -> Iterator[Case]:
        materials.source.update({pin.url: f"sha256:{pin.sha256}" for pin in self.PINS})
        return super().load(materials)

    def dataset_recipe(self) -> dict[str, Any]:
        return super().dataset_recipe() | {"pins": [pin.sha256 for pin in self.PINS]}


class OwnFile(Sourced):
    path: str  #: the file or folder

    def sources(self, workspace: Workspace) -> Sequence[Path]:
        return [workspace.path(self.path)]

    def files(self, workspace: Workspace) -> Sequence[Path]:
        return [*self.sources(workspace), *super().files(workspace)]
