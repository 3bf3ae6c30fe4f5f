"""Each signal of `hybrid`: the evidence leads with it, and not without."""

from datetime import datetime

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.stages.evidence import grade_recall
from membench_assets.stages.recall import recall_case
from membench_assets.systems import create_system
from membench_assets.systems.baselines.hybrid import HybridIngest
from membench_assets.systems.retrieval.speakers import Speakers
from membench_assets.types import Item
from membench_assets_tests.systems.kit import recall


def history(*sessions):
    """Each session is a list of texts, or of an item's fields."""
    turns = [(n, {"text": one} if isinstance(one, str) else one) for n, texts in enumerate(sessions) for one in texts]
    return tuple(Item(number, session=session, **fields) for number, (session, fields) in enumerate(turns))


def on(day, text):
    return {"text": text, "date": datetime(2023, *day)}


# For each weight: a question, a history, the evidence, and an earlier item that is just as good without the signal.
SIGNALS = {
    "speaker_weight": (
        "What did Tobias's sister buy?",
        history([{"text": "A kayak.", "speaker": "Ines"}], [{"text": "A kayak.", "speaker": "Tobias Berg"}]),
        (1, 0),
    ),
    "date_weight": ("What did I buy in May?", history([on((3, 1), "A kayak.")], [on((5, 8), "A kayak.")]), (1, 0)),
    "reply_weight": ("Which pet?", history(["Your pet.", "A beagle."], ["Your pet?", "A beagle."]), (3, 1)),
    "window_weight": ("Which pet?", history(["A pet.", "Hm.", "Hm.", "Hm."], ["Hm.", "A pet.", "Hm.", "Hm."]), (7, 3)),
    "session_weight": ("Which pet?", history(["Hm."] * 5, ["A pet.", *["Hm."] * 4]), (9, 4)),
    "opening_weight": ("Which pet?", history(["Hm.", "Hm.", "Hm."], ["Hm."]), (3, 2)),
    "assistant_penalty": (
        "Can you say which pet I have?",
        history([{"text": "A pet.", "role": "assistant"}], [{"text": "A pet.", "role": "user"}]),
        (1, 0),
    ),
    "length_penalty": ("Which pet?", history(["It is, as it was, a pet."], ["A pet."]), (1, 0)),
}


def ranking(server, services, question, items, **settings):
    system = create_system("hybrid", {"ingest": {"embedder": server.embedder}, "recall": settings})
    return [passage.item for passage in recall(system, services, question, items).passages]


@pytest.mark.parametrize("weight", SIGNALS)
def test_a_signal_lifts_the_evidence(weight, model_server, services):
    question, items, (evidence, rival) = SIGNALS[weight]
    others = {"length_penalty": 0} if weight != "length_penalty" else {}
    with_it = ranking(model_server, services, question, items, **others)
    without = ranking(model_server, services, question, items, **others, **{weight: 0})
    assert with_it.index(evidence) < with_it.index(rival)
    assert without.index(evidence) > without.index(rival)


def test_the_assistant_is_not_held_back_when_the_question_refers_to_it(model_server, services):
    items = history(
        [{"text": "Name a pet.", "role": "user"}, {"text": "Try an axolotl as a pet.", "role": "assistant"}]
    )
    assert ranking(model_server, services, "Why did you suggest an axolotl?", items) == [1, 0]
    assert ranking(model_server, services, "Do you know why I want an axolotl?", items) == [0, 1]


def test_only_the_content_words_of_other_turns_than_the_assistants_are_embedded():
    said, long = Item(0, "I have a pet, and the pet is old."), Item(1, " ".join(f"w{n}" for n in range(500)))
    reply = Item(2, "How nice.", role="assistant")
    assert HybridIngest().texts([said, reply]) == ["pet old"]
    assert [len(piece.split()) for piece in HybridIngest().pieces(long)] == [32] * 4
    assert HybridIngest(embed="everything").texts([said, reply]) == [said.text, reply.text]


def test_names_leave_the_topic_only_in_a_dialogue_and_a_common_word_needs_its_capital():
    people = [Item(n, "Hi.", speaker=name) for n, name in enumerate(["Will", "Ines", "Noor"])]
    assert Speakers(people).named("What will INES do?") == ["Ines"]
    assert Speakers(people[:2]).topic("Is Will's dog Ines's?") == "Is dog ?"
    assert Speakers(people).topic("Who thanked Noor?") == "Who thanked Noor?"


def tuning_recall(kind, budget, mirror, services):
    """The share of LoCoMo's tuning questions with all their evidence."""
    benchmark = create_benchmark("real", {"format": "locomo", "path": str(mirror / "locomo" / "locomo10.json")})
    cases = [case for case in benchmark.load(Materials(services.workspace)) if case.id in ("conv-43", "conv-44")]
    system, scores = create_system(kind, {"recall": {"budget_tokens": budget}}), []
    memory = system.open(services)
    for case in cases:
        memory.ingest(case.history)
        headline = [(q, gold) for q, gold in zip(case.questions, case.gold, strict=True) if gold.headline]
        results = recall_case(system, memory, case.history, [q for q, _ in headline], services.calls)
        for (_, gold), result in zip(headline, results, strict=True):
            scores.append(grade_recall(gold, result.recall, case.history).score)
    assert len(scores) == 301
    return sum(scores) / len(scores)


def test_the_defaults_reach_their_targets_on_locomos_tuning_split(mirror, services):
    assert tuning_recall("hybrid", 1000, mirror, services) >= 0.77
    assert tuning_recall("hybrid", 3500, mirror, services) >= 0.87
