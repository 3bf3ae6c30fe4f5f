"""The config's `regrade:` section, and what a regrade is to build."""

import re
from zoneinfo import available_timezones

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from membench_assets.config import Settings
from membench_assets.engine.artifact import Artifact
from membench_assets.assets.drift import Drift
from membench_assets.assets.grades import Grades
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.llm import estimate_blind

UNPRICED_CALLS = 2000  # the cap where money cannot be one

_CRON = re.compile(r"@[a-z]+|\S+( \S+){4}")


class RegradeSettings(Settings):
    cron: str = "0 3 * * *"
    timezone: str = "UTC"
    sample: NonNegativeInt = 50  # answers that each judge is asked about again
    tolerance: float = Field(default=0.05, ge=0, le=1)
    max_cost: NonNegativeFloat = 2
    max_calls: NonNegativeInt | None = None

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
    """A regrade always has a cap: the one given, or else the config's."""
    settings = regrade_settings(project)
    if max_calls is None:
        max_calls = settings.max_calls
    if max_calls is None and any(estimate_blind(judge, 1, 1).cost is None for judge in project.judges.values()):
        max_calls = UNPRICED_CALLS
    return Launch(max_calls=max_calls, max_cost=settings.max_cost if max_cost is None else max_cost)


def due_grades(graph: Graph, states: States) -> list[Artifact]:
    """The grades that can be brought up to date without a system or a reader, and the imports above them."""
    due = set(graph.due(states, (artifact for system in graph.systems if system.imported for artifact in system.artifacts)))
    for artifact in graph.artifacts:
        if isinstance(artifact, Grades) and all(states[parent].usable for parent in artifact.parents):
            state = states[artifact]
            if state.outdated or (state.manifest and state.manifest.retry):
                due.add(artifact)
    return [artifact for artifact in graph.artifacts if artifact in due]


def skipped_grades(graph: Graph, states: States, due: list[Artifact]) -> list[Artifact]:
    """Those that wait for new answers."""
    return [artifact for artifact in graph.artifacts if isinstance(artifact, Grades) and states[artifact].outdated and artifact not in due]
