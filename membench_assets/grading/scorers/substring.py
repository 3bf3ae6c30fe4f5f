"""Substring exact match, as MemoryAgentBench scores it."""

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import bare, best


class SubstringMatch(Scorer):
    """A gold may be part of a word, and a reply may list many guesses. `exact_match` allows neither."""

    METRIC = "substring_match"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        reply, *golds = (" ".join(bare(text).split()) for text in (attempt.reply, *attempt.gold.answers))
        return best(
            [{self.METRIC: float(gold in reply), "exact_match": float(gold == reply)} for gold in golds if gold]
        )
