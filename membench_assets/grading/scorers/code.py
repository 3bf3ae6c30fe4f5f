"""Runs a reply's Python against the task's tests, in the sandbox."""

import re
import textwrap
from collections.abc import Mapping

from membench_assets.grading.base import Attempt, Scorer, Scores
from membench_assets.grading.scorers.replies import code_blocks
from membench_assets.sandbox import Limits, Sandbox

# CPU time decides, so that a busy machine does not fail a right answer. The clock only catches a program that sleeps.
_LIMITS = Limits(cpu_seconds=20, seconds=120)


def program(reply: str, task: Mapping[str, str]) -> list[str]:
    """The pieces to run. A task has `tests`, a `setup` before the solution, and maybe a `stub` that it completes."""
    blocks = code_blocks(reply) or [reply]
    definition = re.compile(rf"^def {re.escape(task['function'])}\b", re.MULTILINE)
    if defining := [block for block in blocks if definition.search(block)]:
        earlier = blocks[: blocks.index(defining[0])]
        imports = [block for block in earlier if block.startswith(("import ", "from "))]
        return [task["setup"], *imports, defining[-1], task["tests"]]
    stub, body = task.get("stub", ""), blocks[0]
    if stub and not body.lstrip("\n")[:1].isspace():
        body = textwrap.indent(body, "    ")
    return [task["setup"], stub + body, task["tests"]]


class CodeTests(Scorer):
    """pass@1 from one sample. A program that fails, exits early or passes a limit is wrong."""

    METRIC = "pass_at_1"
    NEEDS = "tests"
    OPERATIONAL = frozenset({"allow_unsandboxed"})

    allow_unsandboxed: bool = False  #: run model-written code where no sandbox works

    def check(self) -> None:
        Sandbox(_LIMITS, allow_unsandboxed=self.allow_unsandboxed)

    def score(self, attempt: Attempt) -> Scores:
        sandbox = Sandbox(_LIMITS, allow_unsandboxed=self.allow_unsandboxed)
        failure = sandbox.run(*program(attempt.reply, attempt.gold.details))
        return {"pass_at_1": float(failure is None)}
