"""What each budget gives an optimizer, and the most calls that it can then make. A plan needs no DSPy."""

import math
from typing import NamedTuple

from membench_assets.tuning.optimize.settings import BUDGETS, OptimizeRun

SEARCHED_DEMOS = 4  # the most examples in a prompt of random search, MIPROv2 or SIMBA
SIMBA_BATCH = 32

_MINIBATCH = 35  # of MIPROv2, and in the formula for GEPA's budget
_REFLECTION_BATCH = 3


class Preset(NamedTuple):
    demos: int = 0
    candidates: int = 0
    rounds: int = 1


_DSPY_OWN = [Preset(candidates=count) for count in (6, 12, 18)]
_PRESETS = {
    "labeled": [Preset(4), Preset(8), Preset(16)],
    "bootstrap": [Preset(2), Preset(4), Preset(8, rounds=2)],
    "random-search": [Preset(SEARCHED_DEMOS, count) for count in (4, 8, 16)],
    "copro": [Preset(0, 5, 2), Preset(0, 10, 3), Preset(0, 15, 4)],
    "miprov2": [one._replace(demos=SEARCHED_DEMOS) for one in _DSPY_OWN],
    "simba": [Preset(SEARCHED_DEMOS, 4, 4), Preset(SEARCHED_DEMOS, 6, 8), Preset(SEARCHED_DEMOS, 8, 12)],
    "gepa": _DSPY_OWN,
    "gepa-scores": _DSPY_OWN,
}


class CallCounts(NamedTuple):
    answers: int
    proposals: int = 0


def preset(run: OptimizeRun) -> Preset:
    return _PRESETS[run.optimizer][BUDGETS.index(run.budget)]


def most_calls(run: OptimizeRun, train: int, validation: int) -> CallCounts:
    """The most calls that the optimizer itself can make, if no prompt comes up twice."""
    _, count, rounds = preset(run)
    match run.optimizer:
        case "labeled":
            return CallCounts(0)
        case "bootstrap":
            return CallCounts(train * rounds)
        case "random-search":
            return CallCounts((count + 1) * train + (count + 2) * validation)
        case "copro":
            return CallCounts(count * rounds * validation, count * rounds)
        case "miprov2":
            trials = _trials(count)
            scored = trials * validation if validation <= 50 else trials * _MINIBATCH + (trials // 5 + 2) * validation
            summaries = min(math.ceil(train / 10), 10) + 1
            return CallCounts((count - 2) * train + scored, summaries + count // 2)
        case "simba":
            batch = min(SIMBA_BATCH, train)
            return CallCounts(rounds * batch * (2 * count + 1) + count * train, rounds * (count + 1))
    trials = _trials(count)
    budget = validation + 5 * count + trials * _MINIBATCH + ((trials + 1) // 5 + 1) * validation
    # GEPA looks at its budget between rounds, so the last one can run over.
    return CallCounts(budget + 2 * _REFLECTION_BATCH + validation, budget // _REFLECTION_BATCH)


def _trials(candidates: int) -> int:
    return int(max(4 * math.log2(candidates), 1.5 * candidates))
