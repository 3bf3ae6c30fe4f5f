"""Finds what a run was to score and could not, where another run would do no better."""

from collections.abc import Sequence

from membench_assets.assets.evidence import Evidence
from membench_assets.assets.gaps import Gaps, explain, gaps_of
from membench_assets.assets.grades import Grades
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.types import Status

# Beside other scores, these are findings: a history that does not fit a window, a file that is about other questions,
# a system that cannot forget.
_FINDINGS = {Status.OVER_WINDOW, Status.MISSING, Status.UNSUPPORTED}


def unscored(artifacts: Sequence[Artifact], launch: Launch) -> list[str]:
    """A message for each set of grades that has no score. Evidence recall stands in where there are no grades."""
    states = States()
    graded: list[Artifact] = [one for one in artifacts if isinstance(one, Grades)]
    graded = graded or [one for one in artifacts if isinstance(one, Evidence)]
    gaps = {one: gaps_of(one, manifest) for one in graded if (manifest := states.made(one))}
    beside_scores = any(one.results for one in gaps.values())
    return [
        f"{artifact}: nothing was scored. {explain(artifact, one, reveal=launch.reveal)}"
        for artifact, one in gaps.items()
        if has_no_score(artifact, one, beside_scores=beside_scores)
    ]


def has_no_score(artifact: Artifact, gaps: Gaps, *, beside_scores: bool = True) -> bool:
    faults = gaps.missing.keys() - (_FINDINGS if beside_scores else set())
    return bool(faults) and not gaps.results and not artifact.closed  # a closed round would fail every later run
