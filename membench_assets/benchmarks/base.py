"""What every benchmark provides. A subclass's fields are its keys in the config."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import PositiveInt, field_validator, model_validator

from membench_assets.config import AssetKeys, Names, Settings, Workspace
from membench_assets.types import Case, Document, Item

if TYPE_CHECKING:
    from membench_assets.systems.worker.own_function import OwnFunction


@dataclass(frozen=True)
class BenchmarkSpec:
    """How a benchmark is asked, graded and cited. Known without reading any data."""

    prompt: str  # the default answer prompt: a file in `membench_assets/prompts/`
    scorer: str | None  # the model-free scorer, by its name in `grading.SCORERS`
    protocol: str | None  # the default judge protocol: a file in `judges/`
    scorer_options: Mapping[str, Any] = field(default_factory=dict)
    protocol_options: Mapping[str, Any] = field(default_factory=dict)
    max_tokens: int | None = None  # the reply that the task needs, for readers that set no limit
    mean_of_types: bool = False  # also report the unweighted mean over question types
    notes: tuple[str, ...] = ()  # options that tables must show, such as hints that reveal gold
    citation: str = ""
    licence: str = ""

    @property
    def is_published(self) -> bool:
        """Whether others have published scores on it, which only its authors' exact rules can be compared with."""
        return bool(self.citation)


class Haystack(Settings, ABC):
    """The documents from which a generated benchmark is made. They are an asset upstream of the dataset."""

    VERSION: ClassVar[int] = 1

    def files(self, workspace: Workspace) -> Sequence[Path]:
        """The user's own files among the documents. A change in their content outdates the haystack."""
        return ()

    @abstractmethod
    def documents(self, workspace: Workspace) -> Iterator[Document]: ...


@dataclass(frozen=True)
class Materials:
    """What a loader works with."""

    workspace: Workspace
    documents: Sequence[Document] = ()  # those of the benchmark's haystack, if it has one
    source: dict[str, str] = field(default_factory=dict)  # the loader notes what it read: a revision, a sha256
    code: "OwnFunction | None" = None  # the benchmark's `own_code`, as the dataset's recipe names it
    kept: bool = True  # false in a plan, which writes no file


class Benchmark(Settings, ABC):
    """A list of cases. The fields declared here choose among them; a subclass's fields shape them."""

    VERSION: ClassVar[int] = 1  # bump it when the same settings give other cases
    RUNS_OWN_CODE: ClassVar[bool] = False

    tuning: float | str | None = None  #: the share of cases to tune on, or a file of their ids
    grouped: bool = False  #: keep cases that leak into each other in one split
    question_types: Names | None = None  #: the types to keep; by default all
    cases: PositiveInt | None = None  #: keep the first N cases
    first: PositiveInt | None = None  #: keep the first N questions
    # A larger sample holds every smaller one, so growing it repeats no call.
    sample: PositiveInt | None = None  #: or keep N at random
    per_type: PositiveInt | None = None  #: or keep N at random of each type
    seed: int = 0  #: for samples and generated cases
    #: past a reader's window, `drop` the lowest ranked passages, or `report` the question as `over_window`
    overflow: Literal["drop", "report"] = "drop"
    #: further scorers, each with its settings
    scorers: dict[str, dict[str, Any] | None] = {}  # noqa: RUF012
    upstream: AssetKeys = ()  #: Dagster assets that it reads

    @field_validator("scorers", mode="before")
    @classmethod
    def _named_scorers(cls, scorers: object) -> object:
        names = [name.strip() for name in scorers.split(",")] if isinstance(scorers, str) else scorers
        if not isinstance(names, list):
            return names
        entries = (one if isinstance(one, dict) else {str(one): None} for one in names)
        return {name: settings for entry in entries for name, settings in entry.items()}

    @field_validator("tuning", mode="before")
    @classmethod
    def _share_or_file(cls, tuning: object) -> object:
        if isinstance(tuning, str):
            try:
                tuning = float(tuning.removesuffix("%").replace(",", ".")) / (100 if tuning.endswith("%") else 1)
            except ValueError:
                return tuning
        if tuning is None or (type(tuning) in (int, float) and isinstance(tuning, int | float) and 0 < tuning <= 1):
            return tuning
        raise ValueError(f"expected a share above 0 and up to 1, or a file of case ids, not {tuning!r}")

    @model_validator(mode="after")
    def _one_sampler(self) -> "Benchmark":
        if sum(size is not None for size in (self.first, self.sample, self.per_type)) > 1:
            raise ValueError("set only one of `first`, `sample` and `per_type`")
        return self

    @abstractmethod
    def spec(self) -> BenchmarkSpec: ...

    @abstractmethod
    def load(self, materials: Materials) -> Iterator[Case]:
        """Yield every case, one at a time, in the dataset's order."""

    def files(self, workspace: Workspace) -> Sequence[Path]:
        """The user's own files that `load` reads. A change in their content outdates the dataset."""
        return ()

    def own_code(self, workspace: Workspace) -> "OwnFunction | None":
        """The user's own code that `load` runs. A change in it outdates the dataset."""
        return None

    def haystack(self) -> Haystack | None:
        return None

    def rebuild(self, recipe: Mapping[str, Any], materials: Materials) -> tuple[Item, ...]:
        """Make a history again from the `recipe` that `load` gave its case."""
        raise NotImplementedError

    def type_name(self, written: str) -> str:
        """The question type that a user means by `written`. Compared without case or separators."""
        return written

    def implied_settings(self) -> dict[str, Any]:
        """Defaults that have changed since a release. A lock records them."""
        return {}

    def as_locked(self, settings: Mapping[str, Any]) -> Self:
        """The benchmark with the defaults of a lock that recorded `settings`, so that an upgrade closes no round."""
        return self

    def dataset_recipe(self) -> dict[str, Any]:
        """What decides the loaded cases. Add pins to it; leave out what only a scorer or judge reads."""
        own = {name: value for name, value in self.recipe().items() if name not in Benchmark.model_fields}
        return {"loader": type(self).__name__, "version": self.VERSION, "settings": own}
