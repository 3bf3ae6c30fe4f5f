"""Runs a project's due steps one after another. Dagster and the report would take ten times as long."""

from membench_assets.graph.state import States
from membench_assets.graph.steps import Launch, run_step


def build(project, **launch):
    for cell in project.graph().due(States()):
        if cell.name != "report":
            run_step(cell, Launch(**launch), None)


def next_round(project):
    build(project)
    project.cli("lock")
    build(project)
