"""IFEval: does a reply follow every verifiable instruction in its prompt?"""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.ifeval_checks import CHECKS
from membench_assets.types import Status

Instruction = Mapping[str, Any]  # its `kind`, and the `arguments` of that kind's check


def followed(reply: str, instructions: Sequence[Instruction], *, loose: bool) -> list[bool]:
    """Whether each instruction is met. `loose` also tries the reply without its first line, last line or asterisks."""
    forms = [reply]
    if loose:
        lines = reply.split("\n")
        forms += ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
        forms += [form.replace("*", "") for form in forms]
    forms = [form for form in dict.fromkeys(forms) if form.strip()]
    return [any(CHECKS[each["kind"]](form, **each["arguments"]) for form in forms) for each in instructions]


class Instructions(Scorer):
    """`prompt_*` needs all of a prompt's instructions met. `share_*` is the share of them that are."""

    METRIC = "prompt_strict"
    NEEDS = "instructions"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        instructions = attempt.gold.details["instructions"]
        if unknown := [each["kind"] for each in instructions if each["kind"] not in CHECKS]:
            return Unscored(Status.UNSCORABLE, f"there is no check for the instruction {unknown[0]}")
        strict, loose = (followed(attempt.reply, instructions, loose=loose) for loose in (False, True))
        return {
            "prompt_strict": float(all(strict)),
            "prompt_loose": float(all(loose)),
            "share_strict": fmean(strict),
            "share_loose": fmean(loose),
        }
