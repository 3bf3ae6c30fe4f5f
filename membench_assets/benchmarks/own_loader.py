"""A benchmark whose rows, in the shape of `format: json`, come from a user's own code: `format: my_module:Name`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path

from pydantic import PositiveFloat, field_validator

from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec, Materials
from membench_assets.benchmarks.jsonl import NESTED, FieldNames, OwnRows
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.own_case import own_case
from membench_assets.benchmarks.sources import checked_cases
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.store.records import MAX_RECORD_CHARS, Record, respelt
from membench_assets.systems.code.watch import files_in
from membench_assets.systems.worker.class_worker import explained
from membench_assets.systems.worker.own_function import FunctionSettings, OwnFunction, Role, function_name
from membench_assets.systems.worker.user_code import NoModule
from membench_assets.types import Case

_KEYS = (*FieldNames.model_fields, *NESTED)


class OwnLoader(Benchmark, FunctionSettings):
    RUNS_OWN_CODE = True

    format: str  #: `module:Name`
    path: str | None = None  #: a file or folder to give it
    timeout: PositiveFloat | None = 600  #: seconds for each row

    _not_built_in: str | None = None

    @field_validator("format")
    @classmethod
    def _dotted(cls, written: str) -> str:
        return function_name(written)

    def or_else(self, not_built_in: str) -> "OwnLoader":
        """For a name that may as well be a misspelt built-in: what to say first if there is no such module."""
        self._not_built_in = not_built_in
        return self

    def spec(self) -> BenchmarkSpec:
        return OwnRows(path="").spec()

    def files(self, workspace: Workspace) -> Sequence[Path]:
        if self.path is None:
            return ()
        path = workspace.path(self.path)
        return files_in(self.path, workspace) if path.is_dir() else [path]

    def own_code(self, workspace: Workspace) -> OwnFunction:
        offered = {"seed": self.seed, **({} if self.path is None else {"path": workspace.path(self.path)})}
        try:
            return OwnFunction(self.format, Role("load", offered), self, workspace)
        except NoModule as error:
            if self._not_built_in:
                raise MembenchError(f"{self._not_built_in} (If it is a loader of your own: {error})") from None
            raise

    def dataset_recipe(self) -> dict[str, object]:
        return super().dataset_recipe() | ({"seed": self.seed} if self.seed else {})  # it may have named `seed`

    def load(self, materials: Materials) -> Iterator[Case]:
        workspace = materials.workspace
        if self.path is not None and not workspace.path(self.path).exists():
            raise MembenchError(f"There is no file or folder {workspace.path(self.path)}.")
        return checked_cases(self._cases(materials), lambda: f"{self.format} gave no rows.")

    def _cases(self, materials: Materials) -> Iterator[tuple[Record, Case]]:
        left_out = LeftOut()
        for number, record in enumerate(self._records(materials), start=1):
            if not record.fields.keys() & {"question", "questions"}:
                raise record.error(f"there is no `question` or `questions` among {', '.join(record.fields):.200}")
            left_out.keys(name for name in record.fields if name not in _KEYS)
            known = {name: value for name, value in record.fields.items() if name in _KEYS}
            case = own_case(Record(known, record.place), number, left_out)
            if not case.history and not record.fields.keys() & {"context", "history"}:
                left_out.count("rows with no `context` or `history`, which are closed-book", record.place)
            yield record, case
        left_out.warn(Path(self.format))

    def _records(self, materials: Materials) -> Iterator[Record]:
        workspace, numbers = materials.workspace, count(1)
        code = materials.code or self.own_code(workspace)
        with ModelClient(workspace) as calls, closing(code.worker(calls, notes_imports=materials.kept)) as worker:
            worker.start()
            with explained(f"The loader {self.format} failed"):
                while batch := worker.call("load"):
                    for text, line in batch:
                        yield _record(text, f"{workspace.shown(Path(line))}: row {next(numbers):,}")
        code.check_unchanged()


def _record(text: str, place: str) -> Record:
    if len(text) > MAX_RECORD_CHARS:
        raise MembenchError(f"{place}: it is past the limit of {MAX_RECORD_CHARS:,} characters.")
    # NaN is how pandas and NumPy say that a value is missing.
    row = json.loads(text, parse_constant=lambda name: None if name == "NaN" else float(name))
    if not isinstance(row, dict):
        raise MembenchError(f"{place}: expected a dict with named fields, not {row!r:.60}")
    return Record(respelt(row, _KEYS), place)
