"""PersonaMem's own rule for which option a reply picks."""

import re
from string import ascii_lowercase

from membench_assets.grading.base import Attempt, Scorer, Scores


def _named(text: str, letters: str) -> set[str]:
    """The letters in parentheses or, if there are none, those that stand alone. The article `a` is one."""
    return set(re.findall(rf"\(([{letters}])\)", text.lower()) or re.findall(rf"\b([{letters}])\b", text.lower()))


class PersonaMemChoice(Scorer):
    """Right if the text after the last `<final_answer>`, or else the whole reply, names the right letter alone."""

    METRIC = "accuracy"
    NEEDS = "options"

    def score(self, attempt: Attempt) -> Scores:
        letters = ascii_lowercase[: len(attempt.gold.details["options"])]
        named = [_named(text, letters) for text in (attempt.reply.rpartition("<final_answer>")[2], attempt.reply)]
        right = {attempt.gold.details["letter"].lower()}
        return {"accuracy": float(right in named), "parsed": float(any(len(one) == 1 for one in named))}
