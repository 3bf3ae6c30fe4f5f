"""The needle benchmark: one case for each pair, condition, length, depth and trial."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BeforeValidator, Field, PositiveInt, SerializeAsAny, model_validator

from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec, Haystack, Materials
from membench_assets.benchmarks.needles.axes import Counts, Depths, Lengths, Switches
from membench_assets.benchmarks.needles.corpus import Chunk, Corpus
from membench_assets.benchmarks.needles.filler import Extent, Filler, Insert, fit, joined
from membench_assets.benchmarks.needles.haystacks import NeedleHaystack, create_haystack
from membench_assets.benchmarks.needles.pairs import NeedlePair
from membench_assets.benchmarks.needles.spec import SPEC
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.llm.embedding import Embedder, Embeddings
from membench_assets.tokens import count_tokens
from membench_assets.types import Case, Document, Gold, Item, Question

MAX_CASES = 100_000
_LEAST_FILLER = 20  # tokens


class Recipe(msgspec.Struct, frozen=True):
    """All that it takes to make a case's history again from the haystack."""

    seed: str
    shuffled: bool
    exclude: tuple[str, ...]
    without: tuple[str, ...]
    extent: Extent
    inserts: tuple[Insert, ...]


class _DepthSeries(msgspec.Struct, frozen=True):
    """The cases that differ only in depth. They share their filler, so depth is all that differs."""

    pair: NeedlePair
    distractors: int
    shuffled: bool
    length: int
    trial: int


@lru_cache(maxsize=1)
def _corpus(documents: tuple[Document, ...], exclude: tuple[str, ...]) -> Corpus:
    for start in exclude:
        if not any(document.name.startswith(start) for document in documents):
            raise MembenchError(f"`exclude: {start}` fits no document; their names are like `{documents[0].name}`.")
    return Corpus([document for document in documents if not document.name.startswith(exclude)])


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class Needles(Benchmark):
    #: the text that hides the needles
    source: Annotated[SerializeAsAny[NeedleHaystack], BeforeValidator(create_haystack)] = Field(alias="haystack")
    # K is 1,000. Each length is met within 1% or 20 tokens, and the prompt adds about 50.
    #: of haystack and needles, in o200k tokens, from 200 to `1M`
    lengths: Lengths = tuple(1000 << doublings for doublings in range(8))
    # The needle goes to the nearest sentence boundary, or line boundary in code.
    depths: Depths = (0.0, 0.5, 1.0)  #: from 0, the start, to 1, the end
    pairs: tuple[NeedlePair, ...] = ()  #: lists needles and their questions; by default the haystack's
    # Within a trial, all depths share one text.
    trials: PositiveInt = 1  #: seeded orders of the documents
    # A pair skips the counts that it has too few for. Choice and places are seeded.
    distractors: Counts | None = None  #: how many to show, such as `[0,1,4]`; by default all
    shuffled: Switches = (False,)  #: shuffle the haystack's sentences. `[false,true]` runs both
    #: embedders for the cosine between needle and question
    similarity: Annotated[tuple[Embedder, ...], BeforeValidator(_listed)] = ()
    overflow: Literal["drop", "report"] = "report"

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        pairs = self.all_pairs()
        if not pairs:
            raise ValueError("this haystack needs `pairs` of your own, each with an `id`, a `question` and an `answer`")
        if twice := [name for name, uses in Counter(pair.id.lower() for pair in pairs).items() if uses > 1]:
            raise ValueError(f"two pairs have the id `{twice[0]}`")
        most = max(len(pair.distractors) for pair in pairs)
        if self.distractors and self.distractors[-1] > most:
            raise ValueError(f"`distractors` asks for {self.distractors[-1]}, but no pair has more than {most}")
        conditions = sum(len(self._counts(pair)) for pair in pairs) * len(self.shuffled)
        if (cases := conditions * len(self.lengths) * len(self.depths) * self.trials) > MAX_CASES:
            raise ValueError(f"this grid has {cases:,} cases, past the limit of {MAX_CASES:,}")
        return self

    def all_pairs(self) -> Sequence[NeedlePair]:
        return self.pairs or self.source.pairs()

    def spec(self) -> BenchmarkSpec:
        return SPEC

    def haystack(self) -> Haystack:
        return self.source

    def dataset_recipe(self) -> dict[str, Any]:
        pairs = [pair.recipe() for pair in self.all_pairs()]
        return {**super().dataset_recipe(), "seed": self.seed, "pairs": pairs}

    def load(self, materials: Materials) -> Iterator[Case]:
        for pair in self.all_pairs():
            corpus = _corpus(tuple(materials.documents), pair.exclude)
            similarity = self._similarity(pair, materials.workspace)
            for axes in product(self._counts(pair), self.shuffled, self.lengths, range(self.trials)):
                yield from self._cases(_DepthSeries(pair, *axes), corpus, similarity)

    def rebuild(self, recipe: Mapping[str, Any], materials: Materials) -> tuple[Item, ...]:
        stored = msgspec.convert(recipe, Recipe)
        corpus = _corpus(tuple(materials.documents), stored.exclude)
        chunks = corpus.stream(stored.seed, stored.shuffled, stored.without)
        return Filler(chunks, stored.extent).history(stored.inserts)

    def _counts(self, pair: NeedlePair) -> Sequence[int]:
        """The numbers of distractors that a pair is run with: those asked for that it has enough for."""
        if self.distractors is None:
            return (len(pair.distractors),)
        return [count for count in self.distractors if count <= len(pair.distractors)]

    def _similarity(self, pair: NeedlePair, workspace: Workspace) -> float | None:
        """The cosine between needle and question, as a mean over the embedders."""
        if not self.similarity:
            return None
        with ModelClient(workspace) as calls:
            models = [Embeddings(embedder, workspace, calls) for embedder in self.similarity]
            cosines = [float(model.queries([pair.question])[0] @ model.documents([pair.text])[0]) for model in models]
        return round(fmean(cosines), 3)

    def _cases(self, series: _DepthSeries, corpus: Corpus, similarity: float | None) -> Iterator[Case]:
        pair = series.pair
        seed = f"{self.seed}/{series.trial}"
        rng = random.Random(f"{seed}/{pair.id}/{series.distractors}/{series.length}")
        shown = sorted(sorted(range(len(pair.distractors)), key=lambda _: rng.random())[: series.distractors])
        distractors = [pair.distractors[index] for index in shown]
        inserted = [pair.text, *(distractor.text for distractor in distractors)]
        if (taken := sum(map(count_tokens, inserted))) + _LEAST_FILLER > series.length:
            raise MembenchError(
                f"The needle and distractors of `{pair.id}` take {taken} tokens, which leaves no haystack "
                f"in a length of {series.length}. Shorten them, or drop that length."
            )

        without = (pair.text, *pair.phrases)
        chunks = _enough(corpus.stream(seed, series.shuffled, without), series.length)
        extent = fit(chunks, series.length, inserted)
        filler = Filler(chunks, extent)
        decoys = [(int(rng.random() * filler.boundary_count), distractor.text) for distractor in distractors]

        for depth in self.depths:
            boundary = filler.boundary_at(depth)
            needle = (boundary, pair.text)
            inserts = (*decoys, needle) if depth > 0.5 else (needle, *decoys)  # at either end, it is outermost
            history = filler.history(inserts)
            if joined(history).count(pair.text) != 1:
                raise MembenchError(f"The haystack already holds the needle of `{pair.id}`. Write one that it lacks.")
            name = _case_id(series, depth)
            details = {
                "pair": pair.id,
                "length": series.length,
                "depth": depth,
                "placed": round(filler.depth_of(boundary), 4),
                "trial": series.trial,
                "shuffled": series.shuffled,
                "similarity": similarity,
                "needle": pair.text,
                "match": list(pair.phrases),
                "distractors": inserted[1:],
                "distractor_answers": [distractor.phrase for distractor in distractors],
                "distractor_numbers": [index + 1 for index in shown],
            }
            yield Case(
                name,
                history,
                (Question(name, pair.question, trial=series.trial),),
                (Gold(name, pair.id, (pair.answer,), evidence=(filler.item_of(boundary),), details=details),),
                links=(pair.id,),
                recipe=msgspec.to_builtins(Recipe(seed, series.shuffled, pair.exclude, without, extent, inserts)),
            )


def _case_id(series: _DepthSeries, depth: float) -> str:
    distractors = f"-distractors{series.distractors}" if series.distractors else ""
    shuffled = "-shuffled" if series.shuffled else ""
    return f"{series.pair.id}{distractors}{shuffled}-length{series.length}-depth{depth:g}-trial{series.trial}"


def _enough(chunks: Iterator[Chunk], length: int) -> list[Chunk]:
    """Take chunks until they hold well over `length` tokens."""
    taken: list[Chunk] = []
    tokens = 0
    while tokens < 1.5 * length + 1000:
        taken.append(next(chunks))
        tokens += sum(piece.tokens for piece in taken[-1].pieces)
    return taken
