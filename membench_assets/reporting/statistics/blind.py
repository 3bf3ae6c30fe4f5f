"""Blind baselines: what a multiple-choice test gives to a guess that reads no history and asks no model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

import numpy as np

from membench_assets.reporting.results import BlindTally, SplitResults
from membench_assets.reporting.statistics.slices import case_numbers, slices
from membench_assets.types import Gold

_Choice = tuple[Sequence[str], int]  # the options, and the place of the right one


def blind_tallies(results: SplitResults) -> Mapping[str, BlindTally]:
    """A tally for each slice that has questions with options."""
    if results.blind is not None:
        return results.blind
    choices = {index: choice for index, gold in enumerate(results.gold) if (choice := _choice(gold))}
    if not choices:
        return {}
    cases, tallies = case_numbers(results), {}
    for part in slices(results):
        members = [index for index in choices if part.members[index]]
        if members and part.strata is None:
            labels = Counter(ascii_uppercase[choices[index][1]] for index in members)
            tallies[part.name] = BlindTally(
                n=len(members),
                cases=len(np.unique(cases[members])),
                chance=round(sum(1 / len(choices[index][0]) for index in members), 9),
                longest=sum(_longest_is_right(*choices[index]) for index in members),
                commonest=max(labels.values()),
                # Tallies of held-out questions are published. The labels of a small slice would give its gold away.
                labels=dict(sorted(labels.items())) if part.group == "overall" and len(labels) > 1 else {},
            )
    return tallies


def joined_tallies(first: SplitResults, second: SplitResults) -> dict[str, BlindTally]:
    """Those of two splits together. There are none unless both have some, since an older record kept none."""
    ones, others = blind_tallies(first), blind_tallies(second)
    if not (ones and others):
        return {}
    return {**ones, **others} | {name: _joined(ones[name], others[name]) for name in ones.keys() & others.keys()}


def _joined(one: BlindTally, other: BlindTally) -> BlindTally:
    labels = Counter(one.labels) + Counter(other.labels) if one.labels and other.labels else Counter()
    sums = one.n + other.n, one.cases + other.cases, one.chance + other.chance, one.longest + other.longest
    return BlindTally(*sums, max(labels.values(), default=None), dict(labels))


def _choice(gold: Gold) -> _Choice | None:
    match gold.details:
        case {"options": [*options], "letter": str(letter)} if letter in list(ascii_uppercase[: len(options)]):
            return list(map(str, options)), ascii_uppercase.index(letter)
        case {"choices": [str(first), str(second)], "trap": trap}:  # LoCoMo's adversarial questions
            return (first, second), int(first == trap)
    return None


def _longest_is_right(options: Sequence[str], right: int) -> bool:
    """By characters. Of options that tie, the guess is the first."""
    lengths = list(map(len, options))
    return lengths.index(max(lengths)) == right
