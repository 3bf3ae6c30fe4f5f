"""The config's `regrade:` section, and what a regrade is to build."""

import re
from zoneinfo import available_timezones

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from membench_assets.config import Settings
from membench_assets.graph.cells import Cell
from membench_assets.graph.drift import Drift
from membench_assets.graph.grades import Grades
from membench_assets.graph.graph import Graph
from membench_assets.graph.project import Project
from membench_assets.graph.state import States
from membench_assets.graph.steps import Launch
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


def due_grades(graph: Graph, states: States) -> list[Cell]:
    """The grades that can be brought up to date without a system or a reader, and the imports above them."""
    due = set(graph.due(states, (cell for lane in graph.lanes if lane.imported for cell in lane.cells)))
    for cell in graph.cells:
        if isinstance(cell, Grades) and all(states[parent].usable for parent in cell.parents):
            state = states[cell]
            if state.outdated or (state.manifest and state.manifest.retry):
                due.add(cell)
    return [cell for cell in graph.cells if cell in due]


def skipped_grades(graph: Graph, states: States, due: list[Cell]) -> list[Cell]:
    """Those that wait for new answers."""
    return [cell for cell in graph.cells if isinstance(cell, Grades) and states[cell].outdated and cell not in due]
