"""Code completion: how near a reply's next line is to the reference. It does not say whether the code works."""

from rapidfuzz.distance import Indel

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD
from membench_assets.grading.scorers.replies import code_blocks


class LineSimilarity(Scorer):
    """The matching share of characters in the reply's first line that is not a comment."""

    METRIC = "line_similarity"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        if not attempt.gold.answers:
            return NO_GOLD
        text = next(iter(code_blocks(attempt.reply)), attempt.reply)
        lines = (line.strip() for line in text.split("\n"))
        line = next((line for line in lines if line and not line.startswith(("#", "//"))), "")
        return {"line_similarity": max(Indel.normalized_similarity(line, gold) for gold in attempt.gold.answers)}
