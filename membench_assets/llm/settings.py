"""The settings of a model, the same for readers, judges and systems."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from membench_assets.config import Settings


class ModelSettings(Settings):
    OPERATIONAL = frozenset({"concurrency"})

    model: str  # provider:name
    base_url: str | None = None
    temperature: NonNegativeFloat | None = 0
    max_tokens: PositiveInt | None = None
    max_context: PositiveInt | None = None
    trial: NonNegativeInt = 0
    version: str | None = None
    proxy: bool = False
    concurrency: PositiveInt = 8
