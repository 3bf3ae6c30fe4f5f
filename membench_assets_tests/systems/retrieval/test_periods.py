from datetime import date

import pytest

from membench_assets.systems.retrieval.periods import periods

TUESDAY = date(2023, 5, 30)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What happened on 4 October, 2023?", ["2023-10-04/2023-10-04"]),
        ("What happened on October 4th 2023?", ["2023-10-04/2023-10-04"]),
        ("What happened on the 4th of OCTOBER?", ["2022-10-04/2022-10-04", "2023-10-04/2023-10-04"]),
        ("What happened on 2023-10-04?", ["2023-10-04/2023-10-04"]),
        ("Where was she in February 2024?", ["2024-02-01/2024-02-29"]),
        ("Where was she in May?", ["2022-05-01/2022-05-31", "2023-05-01/2023-05-31"]),
        ("What did he win in 2021?", ["2021-01-01/2021-12-31"]),
        ("What did I buy yesterday?", ["2023-05-29/2023-05-29"]),
        ("Whom did I meet last Saturday?", ["2023-05-27/2023-05-27"]),
        ("Whom did I meet last Tuesday?", ["2023-05-23/2023-05-23"]),
        ("Where was I last weekend?", ["2023-05-27/2023-05-28"]),
        ("What did I cook two weeks ago?", ["2023-05-12/2023-05-20"]),
        ("What did I read in the past 3 days?", ["2023-05-27/2023-05-30"]),
        ("What may she like?", []),
        ("What happened on 31 February 2023?", []),
    ],
)
def test_the_days_that_a_question_names(question, expected):
    assert [f"{first}/{last}" for first, last in periods(question, TUESDAY, [2022, 2023])] == expected


def test_a_relative_date_needs_the_day_of_the_question():
    assert periods("What did I buy yesterday?", None, [2023]) == []
