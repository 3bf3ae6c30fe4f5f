"""Each signal of `hybrid2`, its budget, and the script that fits it."""

import json
import runpy
from datetime import datetime

import numpy as np
import pytest

from membench_assets.llm.embedding import MINILM
from membench_assets.store.files import read_json
from membench_assets.systems import create_system
from membench_assets.systems.baselines.hybrid2 import system as hybrid2
from membench_assets.systems.baselines.hybrid2.network import Network, fitted
from membench_assets.systems.baselines.hybrid2.signals import NAMES
from membench_assets.types import Item, Query
from membench_assets_tests.projects import ROOT
from membench_assets_tests.systems.baselines.test_hybrid import history, on, tuning_recall
from membench_assets_tests.systems.kit import recall

FILLER = [
    [f"The {thing} is {state}."] for thing in ("tax form", "printer", "bus", "rent") for state in ("late", "fine")
]

# For each signal: a question, sessions, and an item that has more of it than another. The model is the real one.
SIGNALS = {
    "meaning": ("Which sports do I play?", [["Tennis."], ["Curtains."]], (0, 1)),
    "similar": ("Do I have a dog?", [["A puppy."], ["A kettle."]], (0, 1)),
    "similar_near": ("Do I have a dog?", [["A puppy.", "Yes."], ["A kettle.", "Yes."]], (1, 3)),
    "similar_far": (
        "Do I have a dog?",
        [["A puppy.", "Oh. " * 100, "Yes."], ["A kettle.", "Oh. " * 100, "Yes."]],
        (2, 5),
    ),
    "linked": (
        "Who repaired the boiler?",
        [["Okonkwo repaired the boiler."], ["Okonkwo rang."], ["Baptiste rang."]],
        (1, 2),
    ),
    "same_days": ("The boiler?", [[on((5, 1), "Boiler.")], [on((5, 2), "Paid.")], [on((9, 2), "Paid.")]], (1, 2)),
    "new_words": ("Anything?", [["An oboe."], ["An oboe."]], (0, 1)),
    "tells_when": ("Anything?", [["Went two weeks ago."], ["Went to town."]], (0, 1)),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_tells_the_evidence_from_its_rival(name, services):
    question, sessions, (evidence, rival) = SIGNALS[name]
    memory, items = create_system("hybrid2", {}).open(services), history(*sessions, *FILLER)
    memory.ingest(items)
    signals = memory.signals(np.arange(len(items)), Query(question))
    assert signals.keys() == set(NAMES) == fitted().direct.keys()
    assert signals[name][evidence] > signals[name][rival] + 0.1


def test_a_budget_is_filled_by_gain_per_token_and_the_top_k_are_not(services, model_server):
    def first(**settings):
        system = create_system("hybrid2", {"ingest": {"embedder": model_server.embedder}, "recall": settings})
        return recall(system, services, "Which boiler valve leaks?", items).passages[0].item

    items = history(["The boiler valve leaks" + ", and so on" * 150], ["The boiler leaks."], *FILLER)
    assert (first(k=1), first(budget_tokens=900, length_penalty=0), first(budget_tokens=900)) == (0, 0, 1)


@pytest.mark.parametrize(
    "items",
    [
        [Item(0, "")],
        [Item(0, "12 + 30", date=datetime(2023, 1, 1)), Item(1, "?!")],
        [Item(0, "Only I speak.", role="assistant")],
        [Item(0, "猫")],
    ],
)
@pytest.mark.parametrize("question", ["", "What is it?", "猫 12 speak"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_history_or_question_with_hardly_a_word(items, question, services, model_server):
    system = create_system("hybrid2", {"ingest": {"embedder": model_server.embedder}})
    assert len(recall(system, services, question, tuple(items)).passages) == len(items)


def test_each_distinct_word_is_embedded_once_and_a_plan_counts_it(services, model_server):
    system = create_system("hybrid2", {"ingest": {"embedder": model_server.embedder}})
    items = history(["Red kayak, red oar 7.", {"text": "Splendid!", "role": "assistant"}, "A kayak."])
    planned = system.ingest_estimate(services, items) + system.recall_estimate(services, [Query("Which boat?")])
    recall(system, services, "Which boat?", items)
    assert (services.calls.vectors, services.calls.spent.calls) == (len({"red", "kayak", "oar"}) + 2, planned.calls)
    assert not create_system("hybrid2", {"ingest": {"embedder": MINILM.model}}).asks_models()


def test_other_weights_are_other_code(services, monkeypatch):
    system = create_system("hybrid2", {})
    before = system.code(services.workspace)
    monkeypatch.setattr(hybrid2, "fitted", lambda: Network({}, {}, [], []))
    assert system.code(services.workspace) != before


def test_the_weights_keep_their_recall_on_locomos_tuning_split(mirror, services):
    assert tuning_recall("hybrid2", 3500, mirror, services) >= 0.9


def test_the_fit_reads_only_the_tuning_split_and_gives_the_same_weights_again(project, tmp_path):
    cases = json.loads((project.root / "sample.json").read_text())
    (project.root / "ids.txt").write_text(cases[0]["sample_id"])
    project.config["benchmarks"]["sample"]["tuning"] = "ids.txt"
    project.save()
    main = runpy.run_path(str(ROOT / "examples/hybrid2/fit.py"))["main"]
    for name in ("first", "second"):
        main(["--project", str(project.root), "--out", str(tmp_path / name)], standalone_mode=False)
        (project.root / "sample.json").write_text(
            json.dumps([cases[0], *({**one, "qa": one["qa"][:1]} for one in cases[1:])])
        )
    first, second = (read_json(tmp_path / name, Network) for name in ("first", "second"))
    assert first == second != fitted()
    assert first.direct["first_hop"] >= 0.5 and min(first.hidden["keywords"] + first.outputs) >= 0
