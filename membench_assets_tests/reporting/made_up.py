"""Results built in memory, for tests of what is made from them."""

from dataclasses import replace

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.reporting.page.report import Report
from membench_assets.reporting.results import Entry, Grading, Reading, Results, SplitResults
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.types import Answer, CaseEntry, Gold, Grade, Item, Passage, Question, Recall, Status, Usage

MARKUP = '</script><!--<img src=x onerror="document.title=\'ran\'"> & "quoted" {{ 1 + 1 }}'
HISTORY = [Item(number, f"Turn {number} of the talk.", speaker="Ana") for number in range(8)]


def golds(count, prefix="q", **fields):
    fields = {"question_type": "single-hop", "answers": ("gold",), "evidence": (1,)} | fields
    return [Gold(f"{prefix}{number}", **fields) for number in range(count)]


def grades(gold, scores, metric="f1"):
    """A score is a number, or the status of a question that has none."""
    return [
        Grade(one.question_id, one.question_type, score, None)
        if isinstance(score, Status)
        else Grade(one.question_id, one.question_type, Status.OK, float(score), {metric: float(score)})
        for one, score in zip(gold, scores, strict=True)
    ]


def grading(gold, scores, judge="metrics", metric="f1", protocol="qa"):
    model = None if judge == "metrics" else f"openai:{judge}"
    return Grading(judge, model, protocol, f"hash-of-{protocol}", metric, grades(gold, scores, metric))


def entry(system, gold, scores, *, tokens=100, cost=0.01, found=None, judges=(), **fields):
    """A system with one reader. `found` says for each question whether its evidence was recalled."""
    ids = [one.question_id for one in gold]
    found = [1] * len(gold) if found is None else found
    recalls = [Recall(id, Status.OK, tokens, (Passage(1 if found[n] else 2), Passage(5))) for n, id in enumerate(ids)]
    answers = [Answer(id, f"{system} says so", 4 * tokens, Status.OK, tokens) for id in ids]
    usage = [Usage(id, calls=1, cost=cost, seconds=(number + 1) / 100) for number, id in enumerate(ids)]
    reading = Reading("small", "local:small", answers, usage, [grading(gold, scores), *judges])
    made = Entry(system, recalls=recalls, evidence=grades(gold, found, "evidence_all"), readings=[reading])
    return replace(made, **fields)


def split(gold, entries, cases=None, name="tuning", spec=None, **fields):
    """Questions are dealt to the cases in turn; by default each has its own."""
    count = cases or len(gold)
    questions = [Question(one.question_id, f"What about {one.question_id}?") for one in gold]
    stored = [CaseEntry(f"{name}-{n}", "hash", len(HISTORY), 1000, tuple(questions[n::count])) for n in range(count)]
    spec = spec or BenchmarkSpec("qa", "qa", None)
    return SplitResults("bench", name, spec, stored, gold, lambda case: HISTORY, entries, **fields)


def revealed(splits):
    return [replace(one, revealed=True) for one in splits]


def report(*splits, **options):
    return Report("Results", Results(splits), leaderboards(splits), **options)
