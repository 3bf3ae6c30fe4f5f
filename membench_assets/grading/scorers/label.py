"""Classification, such as entailment: which of the known labels a reply gives."""

import re
from collections.abc import Mapping, Sequence

from membench_assets.grading.base import Attempt, Scorer, Scores
from membench_assets.grading.scorers.qa import words
from membench_assets.grading.scorers.replies import announced

_NEGATIONS = (" not ", " no ", " neither ", " nor ", " doesnt ", " isnt ")


def _labels_in(text: str, labels: Mapping[str, Sequence[str]]) -> set[str]:
    """The labels that a text names and does not negate. The longest wins: `other location` is not `location`."""
    meaning = {" ".join(_words(name)): label for label, others in labels.items() for name in (label, *others)}
    spellings = "|".join(re.escape(name) for name in sorted(meaning, key=len, reverse=True))
    plain = f" {' '.join(_words(text))} "
    found = re.finditer(f"(?<= )(?:{spellings})(?= )", plain)
    return {meaning[name[0]] for name in found if not plain.endswith(_NEGATIONS, 0, name.start())}


def _words(text: str) -> list[str]:
    return words(text.replace("_", " "))


class Label(Scorer):
    """The gold's `labels` map each label to its other spellings. A reply that gives none, or several, is wrong."""

    METRIC = "accuracy"
    NEEDS = "labels"

    def score(self, attempt: Attempt) -> Scores:
        reply = attempt.reply.strip()
        places = (*announced(reply), reply.partition("\n")[0].partition(". ")[0], reply)
        named = next(filter(None, (_labels_in(text, attempt.gold.details["labels"]) for text in places)), set())
        parsed = len(named) == 1
        return {"accuracy": float(parsed and named.issubset(attempt.gold.answers)), "parsed": float(parsed)}
