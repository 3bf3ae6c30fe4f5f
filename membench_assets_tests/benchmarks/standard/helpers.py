import gzip
import json
from pathlib import Path

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt
from membench_assets.stages.grade import score_answers
from membench_assets.stages.load import index_cases
from membench_assets.types import Answer, Status


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


class Loaded:
    """A standard set, loaded as the pipeline loads it."""

    def __init__(self, name, root=Path(), **settings):
        self.benchmark = create_benchmark(name, settings)
        materials = Materials(Workspace(root))
        self.cases = [case for _, case in index_cases(self.benchmark.load(materials), name)]
        self.source = materials.source
        self.questions = [question for case in self.cases for question in case.questions]
        self.gold = [gold for case in self.cases for gold in case.gold]

    def grades(self, replies, places=None):
        """By the set's own scorer. The replies answer its first questions, or those at `places`."""
        spec = self.benchmark.spec()
        attempts = [
            Attempt(self.questions[place], self.gold[place], Answer(self.gold[place].question_id, reply, 0, Status.OK))
            for place, reply in zip(places or range(len(replies)), replies, strict=True)
        ]
        return score_answers(SCORERS[spec.scorer].model_validate(spec.scorer_options), attempts)

    def scores(self, replies, places=None):
        return [grade.score for grade in self.grades(replies, places)]

    def first(self, *replies):
        """The scores of several replies to the first question."""
        return self.scores(replies, [0] * len(replies))

    def evidence(self, case=0):
        return [self.cases[case].history[item].text for item in self.cases[case].gold[0].evidence]
