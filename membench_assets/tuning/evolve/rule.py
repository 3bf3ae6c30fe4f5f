"""The accept rule: paired tests of a candidate's scores against the best pipeline's, on the same questions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from membench_assets.reporting.statistics.intervals import paired

SCREEN_LEVEL = 0.1  # it only decides what is worth a confirmation, so it can be lenient
STOP_LEVEL = 0.025
MIN_CASES = 3  # unseen. Fewer cannot show whether a gain carries over, so there the questions are the units
SCREEN_CASES = 6  # with fewer, a screen between cases would turn away most real gains

Scores = Sequence[float | None]


class GainTest(NamedTuple):
    """The mean gain, and the one-sided p of a gain and of a loss."""

    gain: float
    p_gain: float
    p_loss: float


def compare(candidate: Scores, best: Scores, cases: Sequence[int], min_cases: int = MIN_CASES) -> GainTest:
    """Test the gain. A question that only the candidate leaves unscored counts as 0, or dodging hard ones would pay."""
    pairs = [
        ((new or 0.0) - old, case) for new, old, case in zip(candidate, best, cases, strict=True) if old is not None
    ]
    if not pairs:
        return GainTest(0.0, 1.0, 1.0)
    differences, numbers = np.array([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs], np.intp)
    found = paired(differences, numbers)
    p_gain = found.p_above(these_histories=len(set(numbers.tolist())) < min_cases)
    return GainTest(found.value, p_gain, 1 - p_gain)


def clearly_loses(so_far: GainTest) -> bool:
    return so_far.p_loss <= STOP_LEVEL


def passes_screen(shown: GainTest) -> bool:
    return shown.p_gain <= SCREEN_LEVEL


def confirmation_level(alpha: float, failed: int) -> float:
    """The p that a candidate must reach after `failed` others did not beat the same best pipeline.

    The levels are alpha / 2, alpha / 6, alpha / 12 and so on, which add up to alpha. So however many candidates
    meet the same questions, the chance that a best pipeline gives way to one that is no better stays below alpha.
    """
    return alpha / ((failed + 1) * (failed + 2))
