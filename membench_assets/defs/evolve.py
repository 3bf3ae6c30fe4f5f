"""Unattended `evolve`: each iteration is a Dagster run with a time limit and retries, and a sensor starts the next."""

import time
from collections.abc import Iterator

import dagster as dg

from membench_assets.assets.graph import Graph
from membench_assets.config import Workspace
from membench_assets.defs.mount import Mount
from membench_assets.defs.runner import runner_of
from membench_assets.defs.steps import job_of
from membench_assets.engine.artifact import Artifact
from membench_assets.errors import MembenchError, RunStopped, raise_if_any
from membench_assets.llm import resume
from membench_assets.tuning.evolve.artifacts import Evolution, configured_evolution, evolution_in
from membench_assets.tuning.evolve.queue import dequeue, enqueue, queued_searches
from membench_assets.tuning.evolve.stops import Busy, CapReached, TooFewCases
from membench_assets.workflows.refresh import refresh

MAX_RETRIES = "dagster/max_retries"
MAX_RUNTIME = "dagster/max_runtime"

_OP = "evolve_one_step"
_RETRIES = 6
_FIRST_PAUSE = 15  # seconds before a retry after an error, doubled each time
_GRACE = 120  # the loop keeps its own time limit; Dagster's is for a process that has hung or vanished
_BASELINE_ITERATIONS = 10  # it ingests every case with an empty cache


class EvolveRun(dg.Config):
    folder: str | None = None  # of a search that has begun; unset, the one that the config's `evolve` describes


def _one_step(context: dg.OpExecutionContext, config: EvolveRun, mount: Mount) -> None:
    def tag(name: str, value: float) -> None:
        context.instance.add_run_tags(context.run.run_id, {name: str(round(value))})

    if not (context.instance.run_retries_enabled and context.instance.run_monitoring_enabled):
        context.log.warning("Enable `run_retries` and `run_monitoring` in dagster.yaml, or a kill ends this search.")
    artifact = None
    try:
        graph = mount.load(context.instance)
        artifact = _evolution(graph, config.folder)
        dequeue(artifact.record)
        pause = _FIRST_PAUSE * 2 ** int(context.run.tags.get("dagster/retry_number", 0))
        limit = artifact.settings.iteration_seconds * (1 if artifact.record.state() else _BASELINE_ITERATIONS)
        tag(MAX_RUNTIME, limit + _GRACE + pause)
        _advance(context, graph, artifact, mount)
    except MembenchError as error:
        if artifact is None or isinstance(error, CapReached | RunStopped | Busy | TooFewCases):
            tag(MAX_RETRIES, 0)
        elif context.instance.run_retries_enabled:
            context.log.warning(f"{error} Waiting {pause} s before the run fails, since Dagster retries at once.")
            time.sleep(pause)
        raise dg.Failure(str(error)) from None


def _evolution(graph: Graph, folder: str | None) -> Evolution:
    artifact = (
        configured_evolution(graph) if folder is None else evolution_in(graph, graph.workspace.path(folder).resolve())
    )
    if artifact is None:
        raise MembenchError("There is no such search. Give the config an `evolve:`, or use `membench evolve --queue`.")
    return artifact


def _advance(context: dg.OpExecutionContext, graph: Graph, artifact: Evolution, mount: Mount) -> None:
    def build(target: Artifact) -> None:
        raise_if_any(refresh(graph, runner_of(context, mount), targets=[target], log=context.log.info))

    resume()
    build(artifact.questions)
    with artifact.calls() as calls:
        state = artifact.advance(calls, one_step=True)
    context.log.info(f"{len(state.log)} of {artifact.settings.iterations} iterations are done.")
    if len(state.log) < artifact.settings.iterations:
        enqueue(artifact.record)
    else:
        build(artifact)


def evolve_job(mount: Mount) -> dg.JobDefinition:
    @dg.op(name=mount.name(_OP))
    def evolve_one_step(context: dg.OpExecutionContext, config: EvolveRun) -> None:
        _one_step(context, config, mount)

    description = "Runs the next iteration of `membench evolve`, and queues the one after it."
    tags = {MAX_RETRIES: _RETRIES, "dagster/retry_strategy": "ALL_STEPS"}
    return job_of(evolve_one_step, mount.name("evolve"), description, tags)


def evolve_sensor(evolve: dg.JobDefinition, mount: Mount) -> dg.SensorDefinition:
    @dg.sensor(
        name=mount.name("evolve_queue"),
        job=evolve,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Starts the next iteration of each queued search. Turn it off to pause them.",
    )
    def evolve_queue() -> Iterator[dg.RunRequest]:
        for search in queued_searches(Workspace.find(mount.root)):
            yield dg.RunRequest(search.id, dg.RunConfig(ops={mount.name(_OP): EvolveRun(folder=search.folder)}))

    return evolve_queue
