"""The config's `regrade:` section, and the regrade itself."""

import re
from dataclasses import dataclass
from zoneinfo import available_timezones

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from membench_assets.assets.drift import Drift, recheck_judges
from membench_assets.assets.grades import Grades
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.config import Settings
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.llm import Cap, ModelClient, estimate_blind
from membench_assets.stages.drift import Recheck
from membench_assets.workflows.refresh import Runner, refresh, silent

UNPRICED_CALLS = 2000  # the cap where money cannot be one

_CRON = re.compile(r"@[a-z]+|\S+( \S+){4}")


class RegradeSettings(Settings):
    cron: str = "0 3 * * *"  #: when it runs
    timezone: str = "UTC"  #: when it runs
    sample: NonNegativeInt = 50  #: answers that each judge is asked about again
    tolerance: float = Field(default=0.05, ge=0, le=1)  #: warn when their grades move by more, on average
    max_cost: NonNegativeFloat = 2  #: the cap for one run, in US dollars
    max_calls: NonNegativeInt | None = None  #: the cap on calls. If unset, 2,000 when a judge's price is unknown

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, cron: str) -> str:
        if not _CRON.fullmatch(cron := " ".join(cron.split())):
            raise ValueError('expected minute, hour, day, month and weekday, such as "0 3 * * *"')
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, timezone: str) -> str:
        zones = {"utc": "UTC"} if timezone.lower() == "utc" else {zone.lower(): zone for zone in available_timezones()}
        if timezone.lower() not in zones:
            raise ValueError(f"unknown time zone `{timezone}`; write one such as UTC or Europe/Lisbon")
        return zones[timezone.lower()]


def regrade_settings(project: Project) -> RegradeSettings:
    return project.section("regrade", RegradeSettings) or RegradeSettings()


def add_drift(graph: Graph) -> None:
    regrade_settings(graph.project)  # a mistake shows now, and not at night
    if graph.project.judges:
        graph.add(Drift(graph))


def capped(project: Project, max_calls: int | None = None, max_cost: float | None = None) -> Launch:
    """The launch of a regrade, which always has a cap: the one given, or else the config's."""
    settings = regrade_settings(project)
    if max_calls is None:
        max_calls = settings.max_calls
    if max_calls is None and any(estimate_blind(judge, 1, 1).cost is None for judge in project.judges.values()):
        max_calls = UNPRICED_CALLS
    return Launch(max_calls=max_calls, max_cost=settings.max_cost if max_cost is None else max_cost)


def due_grades(graph: Graph, states: States) -> list[Artifact]:
    """The grades that can be brought up to date without a system or a reader, and the imports above them."""
    answered = (system for system in graph.systems if system.imported and not system.recalls)  # a ranking needs readers
    due = set(graph.due(states, (artifact for system in answered for artifact in system.artifacts)))
    for artifact in graph.artifacts:
        if (
            isinstance(artifact, Grades)
            and states[artifact].build_reason
            and all(states[one].usable for one in artifact.parents)
        ):
            due.add(artifact)
    return [artifact for artifact in graph.artifacts if artifact in due]


@dataclass(frozen=True)
class RegradeResult:
    rechecks: list[Recheck]
    summary: str
    warnings: list[str]  # of drift
    undone: list[str]


def run_regrade(graph: Graph, runner: Runner, launch: Launch) -> RegradeResult:
    settings, states = regrade_settings(graph.project), States()
    grades = due_grades(graph, states)
    # The sample goes first, so that a backlog cannot hide a drift. It leaves half of the cap for that backlog.
    parts = 2 if any(artifact.asks_again for artifact in grades) else 1
    calls_cap, cost_cap = launch.max_calls and launch.max_calls // parts, launch.max_cost and launch.max_cost / parts
    cap = Cap(launch.cap.id, calls_cap, cost_cap)
    with ModelClient(graph.workspace, cap=cap) as calls:
        rechecks = recheck_judges(graph, states, settings.sample, calls)
    tables = [
        artifact
        for artifact in graph.artifacts
        if artifact.ACCEPTS_OUTDATED_PARENTS and not artifact.ON_DEMAND and set(grades) & artifact.ancestors
    ]
    artifacts = [*grades, *tables, *(artifact for artifact in graph.artifacts if isinstance(artifact, Drift))]
    undone = refresh(graph, runner, launch, targets=artifacts, only=set(artifacts).__contains__, log=silent)

    made = calls.spent.calls + sum(row.calls for row in launch.usage())
    summary = f"Judges rechecked: {len(rechecks)}. Steps to regrade: {len(grades):,}. Model calls: {made:,}."
    if skipped := [
        one for one in graph.artifacts if isinstance(one, Grades) and states[one].outdated and one not in grades
    ]:
        summary += f" Skipped, since their answers are outdated: {len(skipped):,}. `membench run` makes those."
    warnings = [warning for row in rechecks if (warning := row.warning(settings.tolerance))]
    return RegradeResult(rechecks, summary, warnings, undone)
