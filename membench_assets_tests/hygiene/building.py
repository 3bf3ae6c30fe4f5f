"""Runs a project's due steps one after another. Dagster and the report would take ten times as long."""

from membench_assets.engine.steps import Launch
from membench_assets.workflows.refresh import refresh, run_here, silent


def build(project, **launch):
    refresh(project.graph(), run_here, Launch(**launch), only=lambda artifact: artifact.name != "report", log=silent)


def next_round(project):
    build(project)
    project.cli("lock")
    build(project)
