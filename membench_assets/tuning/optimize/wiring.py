"""Adds optimizations to the graph, upstream of the locks that will rest on them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from pydantic import ValidationError

from membench_assets.assets.answers import Answers
from membench_assets.assets.grades import ComputedGrades, Grades
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import METRICS
from membench_assets.errors import MembenchError
from membench_assets.registry import check_known, unknown
from membench_assets.store.files import read_json
from membench_assets.tuning.optimize.artifacts import FLAGS_FILE, FOLDER, Optimization, OptimizeFlags
from membench_assets.tuning.optimize.settings import OptimizeRun, OptimizeSettings


class _Target(NamedTuple):
    answers: Answers
    grades: list[Grades]

    def artifact(self, settings: OptimizeSettings, run: OptimizeRun) -> Optimization:
        graders = {one.judge_name: one for one in self.grades if isinstance(one, ComputedGrades)}
        name = settings.judge or METRICS
        if name not in graders:
            problem = unknown("judge", name, graders) if settings.judge else "it has no scorer, so name a `judge`"
            raise MembenchError(f"on {self.answers.benchmark}: {problem}")
        return Optimization(self.answers, graders[name], settings, run)


def add_optimizations(graph: Graph, requested: Iterable[Optimization] = ()) -> None:
    """Add the `requested` runs, then the config's others, then those that earlier commands stored."""
    configured = graph.project.entries("optimize", partial(optimizations, graph))
    artifacts: dict[str, Optimization] = {}
    for artifact in chain(requested, *configured.values(), _stored_runs(graph)):
        artifacts.setdefault(str(artifact), artifact)
    answers = [target.answers for target in _targets(graph)] if artifacts else []
    for artifact in artifacts.values():
        graph.add(artifact)
        # A prompt that was tuned on one system's recalls also stands behind every other system that is read with it.
        found = artifact.prompt() if artifact.prompt_path.exists() else artifact.start
        adopters = [one for one in answers if found != artifact.start and one.answering.template == found]
        for system in dict.fromkeys(one.on_split.system for one in (artifact.answers, *adopters)):
            graph.searches[system].append(artifact)


def optimizations(graph: Graph, reader: str, written: Mapping[str, Any]) -> list[Optimization]:
    """The runs that these settings stand for. They are not in the graph yet."""
    project, settings = graph.project, OptimizeSettings.model_validate(written)
    check_known("reader", project.readers, reader)
    check_known("system", project.systems, *settings.systems or ())
    check_known("benchmark", project.benchmarks, *settings.benchmarks or ())
    targets = [
        target
        for target in _targets(graph)
        if target.answers.reader.name == reader
        and (not settings.systems or target.answers.on_split.system in settings.systems)
        and (not settings.benchmarks or target.answers.benchmark in settings.benchmarks)
    ]
    if not targets:
        raise MembenchError(
            f"`{reader}` has nothing to be optimized on. It takes a benchmark that sets `tuning`, "
            "and a system that leaves the prompt and the answer to this reader."
        )
    systems = list(dict.fromkeys(target.answers.on_split.system for target in targets))
    if systems[1:] and not settings.systems:
        raise MembenchError(
            f"`{reader}` reads {', '.join(systems)}. Say on whose recalls to tune its prompt, "
            "with `systems` under `optimize:` or with --system."
        )
    return [target.artifact(settings, run) for target in targets for run in settings.runs()]


def _targets(graph: Graph) -> Iterator[_Target]:
    for system in graph.systems:
        for reader in system.readers if system.questions.split == "tuning" else ():
            if isinstance(reader.answers, Answers) and reader.answers.recalls.system.returns != "prompt":
                yield _Target(reader.answers, reader.grades)


def _stored_runs(graph: Graph) -> Iterator[Optimization]:
    for target in _targets(graph):
        for path in sorted(target.answers.output.parent.glob(f"{FOLDER}/*/{FLAGS_FILE}")):
            # A run whose judge is not in the config stays out of the graph, like any result that nothing asks for.
            with suppress(MembenchError, ValidationError):
                flags = read_json(path, OptimizeFlags)
                yield target.artifact(OptimizeSettings.model_validate(flags.settings), flags.run)
