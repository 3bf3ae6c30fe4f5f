import pytest

from membench_assets.llm import ModelClient
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems.worker.evolved import Evolved
from membench_assets.tuning.evolve.objective import Objective
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.evolve.sides import divide
from membench_assets.tuning.evolve.stops import Outage
from membench_assets.types import CaseEntry, Gold, Item, Passage, Question, Recall, Status
from membench_assets_tests.servers import OpenAIServer, Response

SYSTEM = Evolved(kind="evolved", path="x.py")
HISTORY = [Item(0, "The cat is Miso."), Item(1, "It rains.")]
QUOTED, CLAIMED = Passage(0), Passage(text="Something.", sources=(0, 1))


def question_set(cases, questions):
    entries = [
        CaseEntry(f"c{n}", "", 2, 9, tuple(Question(f"q{n}-{m}", "Which cat?") for m in range(questions)))
        for n in range(cases)
    ]
    gold = [Gold(one.id, "single-hop", ("Tofu",), evidence=(0,)) for case in entries for one in case.questions]
    return QuestionSet(entries, gold, lambda case: HISTORY)


def scores(project, objective):
    graph = project.graph()
    recalls = [Recall(f"q0-{n}", Status.OK, 5, (passage,)) for n, passage in enumerate((QUOTED, CLAIMED))]
    with ModelClient(graph.workspace) as calls:
        chosen = Objective.of(graph, "sample", EvolveSettings(objective=objective), SYSTEM)
        return [reply.score for reply in chosen.score(question_set(1, 2), recalls, calls)]


def test_evidence_counts_quoted_turns_and_not_claimed_sources(project):
    assert scores(project, "evidence") == [1, 0]


def test_a_judge_scores_the_readers_answers_and_its_outage_is_no_score(project):
    with (
        OpenAIServer(lambda prompt: "Miso" if "Miso" in prompt else "No idea") as reader,
        OpenAIServer(Response(503, {"error": {"message": "overloaded"}})) as judge,
    ):
        project.config["readers"] = {"small": {"model": "openai:reader", "base_url": reader.url}}
        project.config["judges"] = {"strict": {"model": "openai:judge", "base_url": judge.url, "retries": 0}}
        with pytest.raises(Outage):
            scores(project, "judge")
        judge.reply = lambda prompt: f'{{"label": "{"CORRECT" if "Miso" in prompt else "WRONG"}"}}'
        assert scores(project, "judge") == [1, 0]


def test_sides_share_no_case_unless_there_is_only_one():
    shown, unseen = divide(question_set(6, 4), lambda gold: True, eval_n=7, seed=0)
    assert (len(shown), len(unseen)) == (7, 12)
    assert not {one.case.id for one in shown} & {one.case.id for one in unseen}
    shown, unseen = divide(question_set(1, 12), lambda gold: True, eval_n=200, seed=0)
    assert len({one.question.id for one in shown + unseen}) == 12 == 2 * len(unseen)


def test_a_price_is_no_part_of_what_a_search_must_keep(project):
    def objective(**price):
        model = {"model": "openai:m", "base_url": "http://127.0.0.1:1/v1", **price}
        project.config |= {"readers": {"small": model}, "judges": {"strict": model}}
        return Objective.of(project.graph(), "sample", EvolveSettings(objective="judge"), SYSTEM)

    priced = objective(price={"input": 1, "output": 2})
    assert objective().recipe() == priced.recipe() != priced.format_1_recipe()
