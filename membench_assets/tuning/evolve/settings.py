"""The config's `evolve` section."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from membench_assets.config import Settings
from membench_assets.llm.embedding import Embedder
from membench_assets.systems.model_memories.asking import Model

MIN_QUESTIONS = 5  # on each side: fewer could hardly pass a test


class EvolveSettings(Settings):
    OPERATIONAL = frozenset({"max_calls", "max_cost", "iteration_seconds", "allow_few_cases"})

    model: Model | None = None  #: proposes changes, at temperature 0.7 unless it sets one
    benchmark: str | None = None  #: where it searches; by default the only one with `tuning`
    start: str | None = None  #: a system, a built-in kind or `file.py[:Class]`; by default the first system, or `bm25`
    # `evidence` is the share of questions with all their evidence. Left unset, a user's own main scorer takes the place
    # of F1.
    #: what to raise; by default `judge` if one is named, `f1` with a reader, else `evidence`
    objective: Literal["f1", "judge", "evidence"] | None = None
    reader: str | None = None  #: those that the objective uses; by default the only one
    judge: str | None = None  #: those that the objective uses; by default the only one
    budget_tokens: PositiveInt | None = None  #: every candidate's budget; by default the start's, or 3500
    # A start with no embedder gives them MiniLM.
    pipeline_model: Model | None = None  #: the only ones that candidates may use; by default the start's
    embedder: Embedder | None = None  #: the only ones that candidates may use; by default the start's
    iterations: NonNegativeInt = 20  #: in all, across resumes
    eval_n: int = Field(default=200, ge=MIN_QUESTIONS)  #: the most shown questions, at least 5
    seed: int = Field(default=0, ge=0, lt=1 << 31)  #: divides the cases, and picks the failures that the proposer reads
    alpha: float = Field(default=0.05, gt=0, le=0.5)  #: the accept rule's significance level
    max_calls: NonNegativeInt | None = None  #: caps on the whole search, restarts included
    max_cost: NonNegativeFloat | None = None  #: caps on the whole search, restarts included
    iteration_seconds: PositiveFloat = Field(default=1800, le=7 * 86_400)  #: a longer iteration is a rejection
    allow_unsandboxed: bool = False  #: run model-written code where no sandbox works
    allow_few_cases: bool = False  #: search on fewer than 6 tuning cases

    def start_among(self, systems: Iterable[str]) -> str:
        return self.start or next(iter(systems), "bm25")
