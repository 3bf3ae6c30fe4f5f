import csv
import io
import json
import re

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import BenchmarkSpec, Materials
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt
from membench_assets.reporting.charts import to_png, to_svg
from membench_assets.reporting.needles.chapter import sections, tables
from membench_assets.reporting.needles.records import files
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults
from membench_assets.stages.grade import score_answers
from membench_assets.types import Answer, Document, Grade, Status

OK = Status.OK
DECOYS = [{"text": f"The shed opens to {word}.", "answer": word} for word in ("nougat", "toffee", "fudge")]
PAIR = {"id": "vault", "question": "Which word?", "needle": "The vault opens to marzipan.", "answer": "marzipan"}


def results(name, reply, judge=None, **own):
    """A real grid, scored by its real scorer. `reply` gives a text, or a status, for a gold's details."""
    benchmark = create_benchmark(name, own)
    cases = list(benchmark.load(Materials(None, [Document("a.txt", "The tide came in.")])))
    gold = [case.gold[0] for case in cases]
    answers = [
        Answer(one.question_id, None, 0, said) if isinstance(said, Status) else Answer(one.question_id, said, 0, OK)
        for one in gold
        for said in [reply(one.details)]
    ]
    scorer = SCORERS[benchmark.spec().scorer]()
    attempts = [Attempt(case.questions[0], case.gold[0], answer) for case, answer in zip(cases, answers, strict=True)]
    gradings = [Grading("metrics", None, "needle", "hash", scorer.metric, score_answers(scorer, attempts))]
    if judge:
        verdicts = [Grade(one.question_id, "vault", OK, 0.0, label=judge(one.details)) for one in gold]
        gradings.append(Grading("strong", "openai:judge", "needle", "hash", "accuracy", verdicts))
    entry = Entry("full", readings=[Reading("small", "local:small", answers, gradings=gradings)])
    return SplitResults("pg", "all", benchmark.spec(), [], gold, list, [entry])


def needles(reply, judge=None, pair=PAIR, **own):
    return results("needles", reply, judge, **{"haystack": "pg", "pairs": [pair], "lengths": "200, 500, 1K", **own})


@pytest.fixture(scope="module")
def rotting():
    def reply(details):
        lost = (details["length"], details["depth"]) == (500, 0.5)
        return Status.OVER_WINDOW if details["length"] == 1000 else "=1+1" if lost else "marzipan"

    return needles(reply, trials=2)


def test_prompts_over_the_window_are_counted_apart_and_never_as_misses(rotting):
    by_length, by_depth = tables(rotting)
    assert by_length.rows[::2] == [["200", "100.0 [61.0, 100.0] n=6"], ["1,000", "6 over window"]]
    assert by_length.rows[1][1].startswith("66.7 [")
    assert by_depth.rows[1] == ["50%", "33.3-66.7 n=6 (2 over window)"]
    assert "6 of 18 prompts were over" in sections(rotting)[0].text


def test_the_data_files_hold_every_point_and_reply(rotting):
    written = files(rotting)
    document = json.loads(written["needles.json"])
    cells = {(point["length"], point["depth"]): point for point in document["points"]}
    assert [cells[500, depth]["value"] for depth in (0, 0.5, 1)] == [1, 0, 1]
    assert [cells[1000, None][key] for key in ("value", "n", "n_scored", "n_over_window")] == [None, 6, 0, 6]
    assert len(list(csv.DictReader(io.StringIO(written["needles-points.csv"])))) == len(cells) == 3 + 3 + 9
    replies = [row["reply"] for row in csv.DictReader(io.StringIO(written["needles-replies.csv"]))]
    assert (len(replies), replies.count("'=1+1")) == (18, 2)


def test_the_charts_are_drawn(rotting):
    curve, heat_map = sections(rotting)[0].charts.values()
    labels = re.findall(r">(over|0|100)</text>", to_svg(heat_map))
    assert labels == ["100"] * 4 + ["0", "100"] + ["over"] * 3
    assert to_png(curve, scale=1).startswith(b"\x89PNG")


def test_the_chosen_distractor_is_numbered_as_in_the_pair_by_the_scorer_and_by_a_judge():
    def reply(details):
        return {0: "fudge", 0.5: "fudge or marzipan", 1: "marzipan"}[details["depth"]]

    def judge(details):
        shown = details["distractor_numbers"]
        return f"distractor-{shown.index(3) + 1}" if 3 in shown and not details["depth"] else "incorrect"

    found = needles(reply, judge, PAIR | {"distractors": DECOYS}, lengths=200, distractors=[0, 1, 3], trials=10)
    seen = sum(3 in one.details["distractor_numbers"] for one in found.gold)
    assert seen > 30  # so the third is sometimes shown alone, as the judge's `distractor-1`
    for section in sections(found):
        *_, by_pair, chosen = section.tables
        assert [row[0] for row in by_pair.rows] == ["vault", "vault, 1 distractor", "vault, 3 distractors"]
        assert [row[2].split(" of ")[0] for row in chosen.rows] == ["0", "0", str(seen // 3)]
        assert chosen.rows[2][2].endswith(f" of {seen}")
    assert "vault, 3 distractors" in to_svg(section.charts["needles-variants-strong"])


def test_repeated_words_report_missing_words_and_refusals():
    found = results("repeated-words", lambda details: "apple " * 20 if details["position"] else "No.", words=25)
    by_length, *_, counts = tables(found)
    assert by_length.header[0] == "words"
    assert counts.rows == [["full / small", "25", "5.0", "1 of 25"]]


def test_other_benchmarks_have_no_needle_section(rotting):
    other = SplitResults("qa", "all", BenchmarkSpec("qa", "qa", None), [], rotting.gold, list, rotting.entries)
    assert (sections(other), files(other)) == ([], {})
