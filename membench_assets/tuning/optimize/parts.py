"""Divides the tuning split into questions to learn from, to choose by, and to test on."""

from collections.abc import Sequence
from typing import NamedTuple

from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint
from membench_assets.tuning.optimize.settings import OptimizeSettings
from membench_assets.types import CaseEntry


class Parts(NamedTuple):
    """The question ids of each part."""

    train: list[str]
    validation: list[str]
    test: list[str]


def divide(cases: Sequence[CaseEntry], settings: OptimizeSettings) -> Parts:
    """Divide into a half and two quarters, the same for every optimizer and seed.

    Examples quote their case's history, so cases stay whole where there are enough of them.
    """
    groups = [[question.id for question in case.questions] for case in cases if case.questions]
    if len(groups) < len(Parts._fields):
        groups = [[question] for group in groups for question in group]
    if len(groups) < len(Parts._fields):
        raise MembenchError(
            f"optimizing takes at least 3 tuning questions, and there are {len(groups)}. Raise `tuning`."
        )
    groups.sort(key=lambda group: fingerprint(["part", group[0]]))
    quarter = max(len(groups) // 4, 1)

    def some(chosen: list[list[str]], most: int) -> list[str]:
        return sorted((question for group in chosen for question in group), key=fingerprint)[:most]

    return Parts(
        some(groups[2 * quarter :], settings.train),
        some(groups[quarter : 2 * quarter], settings.validation),
        some(groups[:quarter], settings.test),
    )
