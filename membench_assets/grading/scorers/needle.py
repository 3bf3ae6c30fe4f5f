"""Scores a needle test without a model, where the needle's fact is a short phrase."""

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.phrases import mentions
from membench_assets.types import Gold, Status


def needle_named(reply: str, gold: Gold) -> bool:
    return any(mentions(reply, phrase) for phrase in gold.details["match"])


def distractors_named(reply: str, gold: Gold) -> list[int]:
    """The positions, among the distractors that the case showed, of those whose answer the reply gives."""
    answers = gold.details.get("distractor_answers", ())
    return [position for position, answer in enumerate(answers) if mentions(reply, answer)]


class NeedleMatch(Scorer):
    """A reply is right when it holds one of the pair's phrases and no distractor's answer."""

    METRIC = "accuracy"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        reply, gold = attempt.reply, attempt.gold
        if not gold.details.get("match"):
            return Unscored(Status.UNSCORABLE, "no phrase decides this needle: give its pair `match`, or use a judge")
        return {"accuracy": float(needle_named(reply, gold) and not distractors_named(reply, gold))}
