import pytest

from membench_assets.errors import MembenchError
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt
from membench_assets.types import Answer, Gold, Question, Status

pytest.importorskip("bert_score", reason="needs the `bertscore` extra")

MODEL = "FacebookAI/roberta-base"


def attempt(reply, *golds):
    return Attempt(Question("q", "?"), Gold("q", "type", golds), Answer("q", reply, 1, Status.OK))


def by_the_definition(reply, gold):
    """Each token's best cosine on the other side, at layer 10, with a space before the first word."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    with torch.no_grad():
        states = [
            model(**tokenizer(f" {text}", return_tensors="pt"), output_hidden_states=True) for text in (reply, gold)
        ]
    first, second = (torch.nn.functional.normalize(one.hidden_states[10][0]) for one in states)
    cosines = first @ second.T
    precision, recall = cosines.amax(1)[1:-1].mean(), cosines.amax(0)[1:-1].mean()
    return float(2 * precision * recall / (precision + recall))


def test_scores_follow_the_definition_and_survive_empty_text():
    attempts = [
        attempt("pottery", "she took up pottery"),
        attempt(" ", "x"),
        attempt("x"),
        attempt("cat", "dog", "cat"),
    ]
    near, empty, no_gold, best = SCORERS["bertscore"](model=MODEL, rescale=False).score_all(attempts)
    assert near["bertscore"] == pytest.approx(by_the_definition("pottery", "she took up pottery"), abs=1e-4)
    assert (empty["bertscore"], no_gold.status, best["bertscore"]) == (0, Status.UNSCORABLE, 1)


@pytest.mark.parametrize(("options", "fix"), [({}, "Set `layers`"), ({"layers": 2}, "Set `rescale: false`")])
def test_an_unknown_model_says_what_to_set(options, fix):
    with pytest.raises(MembenchError, match=fix):
        SCORERS["bertscore"](model="someone/encoder", **options).score(attempt("a", "b"))
