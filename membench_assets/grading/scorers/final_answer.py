"""BIG-Bench Hard: the final answer must be the target, or pick the target's option."""

import re

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.choice import chosen
from membench_assets.grading.scorers.qa import NO_GOLD
from membench_assets.grading.scorers.replies import final_answer

# Brackets and signs count, as they are the whole answer to some tasks. Other punctuation does not.
_TOKEN = re.compile(r"-?\w+(?:['.&]\w+)*|[()\[\]{}<>]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_THOUSANDS.sub("", text).lower())


class FinalAnswer(Scorer):
    METRIC = "accuracy"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        gold = attempt.gold
        if not gold.answers:
            return NO_GOLD
        if "letter" in gold.details:
            return {"accuracy": float(chosen(attempt.reply, gold.details["options"]) == gold.details["letter"])}
        return {"accuracy": float(_tokens(final_answer(attempt.reply)) in map(_tokens, gold.answers))}
