"""What the config and the flags can say about optimizing a reader's prompt."""

import re
from collections.abc import Collection, Iterator
from itertools import product
from typing import Annotated

from msgspec import Struct
from pydantic import AfterValidator, Field, PositiveInt

from membench_assets.config import Names, Settings
from membench_assets.llm import ModelSettings
from membench_assets.registry import unknown
from membench_assets.systems.model_memories.asking import Model

# KNNFewShot is not offered: it picks examples for each question, which a prompt file cannot do.
OPTIMIZERS = ("labeled", "bootstrap", "random-search", "copro", "miprov2", "simba", "gepa", "gepa-scores")
BUDGETS = ("light", "medium", "heavy")
MAX_SEEDS = 20

_CLASS_NAMES = {
    "labeledfewshot": "labeled",
    "bootstrapfewshot": "bootstrap",
    "bootstrapfewshotwithrandomsearch": "random-search",
    "mipro": "miprov2",
}


class OptimizeRun(Struct, frozen=True):
    optimizer: str
    budget: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.optimizer}-{self.budget}-{self.seed}"


class OptimizeSettings(Settings):
    """An entry of `optimize:`, which is named after its reader."""

    # A system that returns its own prompt or answer has no recalls to tune on.
    systems: Names | None = None  #: whose recalls to tune on, in a search each; by default the reader's only one
    benchmarks: Names | None = None  #: a search for each; by default all with a tuning split
    #: their names, DSPy's class names, or `all`
    optimizers: Annotated[Names, AfterValidator(lambda names: _chosen("optimizer", names, OPTIMIZERS))] = ("miprov2",)
    #: `light`, `medium`, `heavy` or `all`
    budgets: Annotated[Names, AfterValidator(lambda names: _chosen("budget", names, BUDGETS))] = ("light",)
    seeds: Annotated[int, Field(ge=1, le=MAX_SEEDS)] = 1  #: runs of each optimizer and budget
    judge: str | None = None  #: raise this judge's score, in place of the main metric
    # The reader's model is used without its `max_tokens`.
    #: writes instructions, at temperature 1 unless it sets one; by default the reader's
    prompt_model: Model | None = None
    train: PositiveInt = 150  #: the most questions in each part
    validation: PositiveInt = 50  #: the most questions in each part
    test: PositiveInt = 200  #: the most questions in each part

    def runs(self) -> Iterator[OptimizeRun]:
        return (OptimizeRun(*choice) for choice in product(self.optimizers, self.budgets, range(self.seeds)))

    def proposer(self, reader: ModelSettings) -> ModelSettings:
        """The model that writes instructions. By default it is the reader's, sampled and with no reply limit."""
        if self.prompt_model and "temperature" in self.prompt_model.model_fields_set:
            return self.prompt_model
        if self.prompt_model:
            return sampling(self.prompt_model)
        shared = {name: getattr(reader, name) for name in ModelSettings.model_fields}
        return sampling(ModelSettings.model_construct(**shared | {"max_tokens": None}))


def sampling(model: ModelSettings) -> ModelSettings:
    """The model at temperature 1, unless it is one that takes no temperature."""
    return model if model.temperature is None else model.model_copy(update={"temperature": 1.0})


def _chosen(what: str, names: tuple[str, ...], known: Collection[str]) -> tuple[str, ...]:
    spellings = {name.replace("-", ""): [name] for name in known} | {"all": list(known)}
    spellings |= {spelling: [name] for spelling, name in _CLASS_NAMES.items() if name in known}
    chosen = []
    for name in names:
        if (plain := re.sub(r"[\s_-]", "", name.lower())) not in spellings:
            raise ValueError(unknown(what, name, known))
        chosen += spellings[plain]
    if not chosen:
        raise ValueError(f"name at least one {what}")
    return tuple(dict.fromkeys(chosen))
