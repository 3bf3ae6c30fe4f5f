import pytest

from membench_assets.tuning.evolve.proposer import read_proposal
from membench_assets.tuning.evolve.sides import TuningQuestion
from membench_assets.tuning.evolve.stops import Rejected
from membench_assets.tuning.evolve.vetting import check_for_gold, program_hash
from membench_assets.types import Gold, Question

ANSWERS = ("Salt and Crumb", "greyhound", "Lisbon", "cello", "7 May 2023", "last year", "Yes", "2022", "token budget")
QUESTIONS = [
    TuningQuestion(None, Question("q", "What did Ines call it?"), Gold("q", "any", (answer,))) for answer in ANSWERS
]
START = '"""Fills the token budget."""'


@pytest.mark.parametrize(
    "source",
    [
        'NAME = "SALT AND" " crumb!"',
        "# salt and crumb",
        'NAME = b"salt_and_crumb"',
        'WORDS = ["greyhound", "Lisbon", "cello"]',
        'WHEN = f"{1} 7 May 2023 in Lisbon, with a cello"',
        'KNOWN = {"what did Ines call it": 3}',
    ],
)
def test_gold_in_a_candidate_is_rejected_without_being_named(source):
    with pytest.raises(Rejected, match=r"^it holds (gold answers|the text of a tuning question)$"):
        check_for_gold(source, START, QUESTIONS)


def test_words_that_honest_code_has_are_no_gold():
    check_for_gold(
        'CUES = ["last year", "yes", "2022", "cello"]  # keeps the token budget, as on 7 May 2023', START, QUESTIONS
    )


@pytest.mark.parametrize("source", ["def (:", "x = 1\0", "x = " + "1+" * 50_000 + "1", "#" * 200_001], ids=range(4))
def test_what_is_not_a_program_is_a_rejection(source):
    with pytest.raises(Rejected) as rejected:
        program_hash(source)
    assert rejected.value.reason == "syntax"


@pytest.mark.parametrize(
    "reply",
    [
        "Use stems\n```python\nx = 1\ny = 2\n```",
        "## Use stems\r\n\r\n```\r\nx\r\n```\r\nIn full:\r\n```py\r\nx = 1\r\ny = 2\r\n```\r\nDone.",
        "````python\nx = 1\ny = 2\n````\nUse stems",
    ],
)
def test_a_proposal_is_read_however_it_is_laid_out(reply):
    assert read_proposal(reply) == ("Use stems", "x = 1\ny = 2\n")
