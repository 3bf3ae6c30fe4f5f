"""The groups of questions that a figure is given for."""

from dataclasses import dataclass

import numpy as np

from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import OVERALL, Group
from membench_assets.reporting.statistics.intervals import Ints, Mask
from membench_assets.types import Prefix

MEAN_OF_TYPES = "mean of types"
ABSTAINING = "should abstain"
WITHOUT_ERRATA = "without errata"


@dataclass(frozen=True)
class Slice:
    name: str
    group: Group
    members: Mask  # over the split's questions, in the order of its gold
    strata: Ints | None = None  # set where each stratum weighs the same, whatever its size


def case_numbers(results: SplitResults) -> Ints:
    """The position of each question's case."""
    numbers = {question.id: number for number, case in enumerate(results.cases) for question in case.questions}
    return np.array([numbers[gold.question_id] for gold in results.gold], dtype=np.intp)


def headline(results: SplitResults) -> Mask:
    """The questions that `overall` is made of."""
    return np.array([gold.headline for gold in results.gold], dtype=bool)


def prefixes(results: SplitResults) -> list[Prefix]:
    """How much of its history each question was asked on."""
    by_id = {question.id: case.prefix_of(question) for case in results.cases for question in case.questions}
    return [by_id[gold.question_id] for gold in results.gold]


def slices(results: SplitResults) -> list[Slice]:
    """The headline, then each question type, the labelled subsets, and how far back the evidence lies."""

    def having(field: str) -> Mask:
        return np.array([bool(getattr(gold, field)) for gold in results.gold], dtype=bool)

    overall = headline(results)
    names, types = np.unique([gold.question_type for gold in results.gold], return_inverse=True)
    found = [Slice(OVERALL, "overall", overall)]
    for number, name in enumerate(names.tolist()):
        members = types == number
        # A dataset's own type must not pass for the headline.
        shown = f"{name} (type)" if name == OVERALL else name
        found.append(Slice(shown, "type" if overall[members].any() else "apart", members))
    if results.spec.mean_of_types:
        found.append(Slice(MEAN_OF_TYPES, "subset", overall, types))
    if (overall & having("abstention")).any():
        found.append(Slice(ABSTAINING, "subset", overall & having("abstention")))
    if (overall & having("erratum")).any():
        found.append(Slice(WITHOUT_ERRATA, "subset", overall & ~having("erratum")))
    quarters = _quarters_back(results)
    for quarter in range(4):
        name = f"{quarter * 25}-{quarter * 25 + 25}% back"
        found.append(Slice(name, "distance", overall & (quarters == quarter)))
    return [part for part in found if part.members.any()]


def _quarters_back(results: SplitResults) -> Ints:
    """The quarter of its history, counted from the end, in which a question's oldest evidence lies; else -1."""
    sizes = [prefix.items for prefix in prefixes(results)]
    quarters = [
        4 * (size - 1 - min(gold.evidence)) // size if gold.evidence and size else -1
        for gold, size in zip(results.gold, sizes, strict=True)
    ]
    return np.array(quarters, dtype=np.intp)
