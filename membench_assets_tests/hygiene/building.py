"""Runs a project's due steps one after another. Dagster and the report would take ten times as long."""

from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch, run_step


def build(project, **launch):
    for artifact in project.graph().due(States()):
        if artifact.name != "report":
            run_step(artifact, Launch(**launch), None)


def next_round(project):
    build(project)
    project.cli("lock")
    build(project)
