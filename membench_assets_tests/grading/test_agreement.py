import pytest

from membench_assets.grading.agreement import compare
from membench_assets.types import Grade, Status


def grades(verdicts):
    """`y` passes, `n` fails and `-` is unscored."""
    return [
        Grade(f"q{n}", "any", Status.FAILED, None)
        if verdict == "-"
        else Grade(f"q{n}", "any", Status.OK, float(verdict == "y"), label=verdict == "y")
        for n, verdict in enumerate(verdicts)
    ]


def test_kappa_of_a_table_worked_by_hand():
    # 20 both pass, 5 and 10 differ, 15 both fail: 0.7 observed and 0.5 by chance.
    found = compare(grades("y" * 25 + "n" * 25), grades("y" * 20 + "n" * 5 + "y" * 10 + "n" * 15))
    assert (found.n, found.agreement, found.kappa) == (50, 0.7, pytest.approx(0.4))
    assert found.disagreements == tuple(f"q{n}" for n in range(20, 35))


def test_an_unscored_answer_neither_agrees_nor_disagrees():
    found = compare(grades("yn-y"), grades("yny-"))
    assert (found.n, found.agreement, found.disagreements) == (2, 1, ())
    assert compare(grades("-"), grades("y")).agreement is None


def test_kappa_is_undefined_when_both_always_say_the_same():
    assert compare(grades("yy"), grades("yy")).kappa is None
