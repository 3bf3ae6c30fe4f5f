"""Adds optimizations to the graph, upstream of the locks that will rest on them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from membench_assets.errors import MembenchError
from membench_assets.graph.answers import Answers
from membench_assets.graph.grades import Grades, JudgeGrades, ScorerGrades
from membench_assets.graph.graph import Graph
from membench_assets.graph.project import METRICS
from membench_assets.registry import unknown
from membench_assets.store.files import read_json
from membench_assets.tuning.optimize.cells import FOLDER, ORDER_FILE, Optimization, Order
from membench_assets.tuning.optimize.settings import OptimizeSettings, Run


class _Target(NamedTuple):
    answers: Answers
    grades: list[Grades]

    def cell(self, settings: OptimizeSettings, run: Run) -> Optimization:
        graders = {one.judge_name: one for one in self.grades if isinstance(one, ScorerGrades | JudgeGrades)}
        name = settings.judge or METRICS
        if name not in graders:
            problem = unknown("judge", name, graders) if settings.judge else "it has no scorer, so name a `judge`"
            raise MembenchError(f"on {self.answers.benchmark}: {problem}")
        return Optimization(self.answers, graders[name], settings, run)


def add_optimizations(graph: Graph, asked: Iterable[Optimization] = ()) -> None:
    """Add the runs `asked` for now, then the config's others, then those that were asked for before."""
    configured = graph.project.entries("optimize", partial(optimizations, graph))
    cells: dict[str, Optimization] = {}
    for cell in [*asked, *(cell for own in configured.values() for cell in own), *_ordered_before(graph)]:
        cells.setdefault(str(cell), cell)
    answers = [target.answers for target in _targets(graph)] if cells else []
    for cell in cells.values():
        graph.add(cell)
        # A prompt that was tuned on one system's recalls also stands behind every other system that is read with it.
        found = cell.prompt() if cell.prompt_path.exists() else cell.start
        adopters = [one for one in answers if found != cell.start and one.answering.template == found]
        for system in dict.fromkeys(one.seat.system for one in (cell.answers, *adopters)):
            graph.searches[system].append(cell)


def optimizations(graph: Graph, reader: str, written: Mapping[str, Any]) -> list[Optimization]:
    """The runs that these settings stand for. They are not in the graph yet."""
    project, settings = graph.project, OptimizeSettings.model_validate(written)
    for what, names, known in (
        ("reader", [reader], project.readers),
        ("system", settings.systems, project.systems),
        ("benchmark", settings.benchmarks, project.benchmarks),
    ):
        if strange := [name for name in names or () if name not in known]:
            raise MembenchError(unknown(what, strange[0], known))
    targets = [
        target
        for target in _targets(graph)
        if target.answers.reader.name == reader
        and (not settings.systems or target.answers.seat.system in settings.systems)
        and (not settings.benchmarks or target.answers.benchmark in settings.benchmarks)
    ]
    if not targets:
        raise MembenchError(
            f"`{reader}` has nothing to be optimized on. It takes a benchmark that sets `tuning`, "
            "and a system that leaves the prompt and the answer to this reader."
        )
    systems = list(dict.fromkeys(target.answers.seat.system for target in targets))
    if systems[1:] and not settings.systems:
        raise MembenchError(
            f"`{reader}` reads {', '.join(systems)}. Say on whose recalls to tune its prompt, "
            "with `systems` under `optimize:` or with --system."
        )
    return [target.cell(settings, run) for target in targets for run in settings.runs()]


def _targets(graph: Graph) -> Iterator[_Target]:
    for lane in graph.lanes:
        for reader in lane.readers if lane.questions.split == "tuning" else ():
            if isinstance(reader.answers, Answers) and reader.answers.recalls.system.returns != "prompt":
                yield _Target(reader.answers, reader.grades)


def _ordered_before(graph: Graph) -> Iterator[Optimization]:
    for target in _targets(graph):
        for path in sorted(target.answers.output.parent.glob(f"{FOLDER}/*/{ORDER_FILE}")):
            # An order whose judge has left the config is an orphan, like any other result that it no longer has.
            with suppress(MembenchError, ValidationError):
                order = read_json(path, Order)
                yield target.cell(OptimizeSettings.model_validate(order.settings), order.run)
