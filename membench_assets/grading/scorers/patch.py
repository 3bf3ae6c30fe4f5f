"""SWE-bench: the official harness's verdict on a patch, or without one a quick similarity."""

import re

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD, token_f1
from membench_assets.grading.scorers.replies import code_blocks
from membench_assets.store.files import fingerprint
from membench_assets.types import Status

_DIFF_START = re.compile(r"^(diff --git |--- \S)", re.MULTILINE)


def patch_in(reply: str) -> str:
    """The unified diff that a reply holds, or an empty string."""
    texts = [block for block in code_blocks(reply) if _DIFF_START.search(block)] or [reply]
    starts = ((text, _DIFF_START.search(text)) for text in texts)
    return "".join(text[start.start() :].rstrip("\n") + "\n" for text, start in starts if start)


def _changes(patch: str) -> list[str]:
    lines = (line for line in patch.split("\n") if line.startswith(("+", "-")) and not line.startswith(("+++", "---")))
    return [line[0] + line[1:].strip() for line in lines if line[1:].strip()]


class Patches(Scorer):
    """`patch_similarity` is F1 over the lines that two patches add and remove. It does not say that a patch works."""

    METRIC = "patch_similarity"

    # Set by the benchmark: the gold's `resolved` holds the harness's verdicts, by a patch's fingerprint.
    tested: bool = False  #: :meta private:

    @property
    def metric(self) -> str:
        return "resolved" if self.tested else self.METRIC

    def score(self, attempt: Attempt) -> Scores | Unscored:
        if not attempt.gold.answers:
            return NO_GOLD
        patch = patch_in(attempt.reply)
        similarity = token_f1(_changes(patch), _changes(attempt.gold.answers[0]))
        scores = {"patch_similarity": similarity, "parsed": float(bool(patch))}
        if not self.tested:
            return scores
        resolved = attempt.gold.details.get("resolved", {}).get(fingerprint(patch)) if patch else False
        if resolved is None:
            return Unscored(Status.MISSING, "no report of the harness has a verdict on this patch")
        return {"resolved": float(resolved), **scores}
