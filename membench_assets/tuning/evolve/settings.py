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

    model: Model | None = None  # the proposer
    benchmark: str | None = None
    start: str | None = None  # a system of the config, a built-in kind, or a Python file
    objective: Literal["f1", "judge", "evidence"] | None = None
    reader: str | None = None
    judge: str | None = None
    budget_tokens: PositiveInt | None = None
    pipeline_model: Model | None = None
    embedder: Embedder | None = None
    iterations: NonNegativeInt = 20
    eval_n: int = Field(default=200, ge=MIN_QUESTIONS)
    seed: int = Field(default=0, ge=0, lt=1 << 31)
    alpha: float = Field(default=0.05, gt=0, le=0.5)
    max_calls: NonNegativeInt | None = None
    max_cost: NonNegativeFloat | None = None
    iteration_seconds: PositiveFloat = Field(default=1800, le=7 * 86_400)
    allow_unsandboxed: bool = False
    allow_few_cases: bool = False

    def start_among(self, systems: Iterable[str]) -> str:
        return self.start or next(iter(systems), "bm25")
