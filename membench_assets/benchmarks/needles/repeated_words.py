"""Chroma's repeated words: copy back one word many times over, with one odd word among them."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec, Materials
from membench_assets.benchmarks.needles.axes import Counts
from membench_assets.benchmarks.needles.spec import CHROMA
from membench_assets.tokens import count_tokens
from membench_assets.types import Case, Gold, Item, Question

MAX_WORDS = 100_000
_TASK = "Write out the text below exactly as it stands, word for word, and nothing else."

Word = Annotated[str, Field(pattern=r"^\S{1,64}$")]


class RepeatedWords(Benchmark):
    common: Word = "apple"  #: the repeated word
    odd: Word = "apples"  #: the one word that differs
    # The default is Chroma's twelve counts.
    #: text lengths, from 2 to 100,000 words
    words: Counts = (25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10_000)
    positions: PositiveInt = Field(default=100, le=1000)  #: about how many places the odd word takes
    overflow: Literal["drop", "report"] = "report"

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.common == self.odd:
            raise ValueError("`odd` must differ from `common`")
        if self.words[0] < 2 or self.words[-1] > MAX_WORDS:
            raise ValueError(f"`words` takes counts from 2 to {MAX_WORDS:,}")
        return self

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec(prompt="repeated_words", scorer="repeated-words", protocol=None, citation=CHROMA)

    def load(self, materials: Materials) -> Iterator[Case]:
        for words in self.words:
            for position in sorted({*range(0, words, max(words // self.positions, 1)), words - 1}):
                name = f"words{words}-position{position}"
                recipe = {"common": self.common, "odd": self.odd, "words": words, "position": position}
                history = self.rebuild(recipe, materials)
                question = Question(name, _TASK, max_tokens=2 * count_tokens(f"{_TASK} {history[0].text}"))
                axes = {"length": words, "depth": round(position / (words - 1), 1)}
                gold = Gold(name, f"{words} words", details=recipe | axes)
                yield Case(name, history, (question,), (gold,), recipe=recipe)

    def rebuild(self, recipe: Mapping[str, Any], materials: Materials) -> tuple[Item, ...]:
        words = [recipe["common"]] * recipe["words"]
        words[recipe["position"]] = recipe["odd"]
        return (Item(0, " ".join(words), "chunk"),)
