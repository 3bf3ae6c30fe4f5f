"""The data behind the report's question browser. Each passage is stored once, and recalls refer to it by number."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, islice, zip_longest

from msgspec import Struct

from membench_assets.grading.leaks import LEAKS
from membench_assets.reporting.explanations import Fate, StepError, fate_of
from membench_assets.reporting.formats import split_title
from membench_assets.reporting.page.summary import chapter_name
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults
from membench_assets.reporting.rows import system_label
from membench_assets.reporting.statistics.causes import WrongAnswerCause, causes, recall_cause, verdicts
from membench_assets.reporting.statistics.measures import passed
from membench_assets.reporting.tables.standings import Measure, Standings
from membench_assets.systems.context import spell_date
from membench_assets.types import CaseEntry, Gold, Item, Passage, Question, Recall, Status

MAX_QUESTIONS = 5_000  # of one split
MAX_RANK = 200  # deeper passages are listed only if they are evidence
MAX_PASSAGE_CHARS = 1_200
MAX_TEXT_CHARS = 4_000  # of a question, gold, answer, reason or piece of evidence
MAX_PAGE_CHARS = 12_000_000  # of all passages that are not evidence, shared equally among the cases
EVIDENCE = "evidence"  # in place of a judge

History = Callable[[], Sequence[Item]]  # read only if a passage needs it
Errors = Callable[[SplitResults, Entry], Mapping[str, Sequence[StepError]]]  # by question or case


def no_errors(results: SplitResults, entry: Entry) -> dict[str, list[StepError]]:
    return {}


class ShownPassage(Struct, array_like=True):
    heading: str
    text: str
    items: Sequence[int]  # the one that it is, or those that it was written from


class ShownRecall(Struct, omit_defaults=True):
    status: Status
    tokens: int | None
    count: int
    top: list[int | None]  # by rank; None where the page has no room for the text
    deeper: dict[int, int]  # evidence below `top`, by rank from 0
    found: bool | None  # whether all the evidence was there
    prompt: str | None = None
    cause: WrongAnswerCause | None = None  # if it was not
    fates: list[tuple[Fate, int | None]] = []  # of each piece of evidence, with its rank
    leaked: bool = False


class ShownVerdict(Struct, omit_defaults=True):
    measure: str  # one of its split's `judges`, if it marks answers as right or wrong
    judge: str
    metric: str
    status: Status
    score: float | None = None
    passed: bool | None = None
    reason: str | None = None
    cause: WrongAnswerCause | None = None


class ShownAnswer(Struct, omit_defaults=True):
    status: Status
    text: str
    verdicts: list[ShownVerdict]
    dropped: int = 0


class ShownQuestion(Struct, omit_defaults=True):
    id: str
    type: str
    text: str
    gold: list[str]
    evidence: list[int]  # passages
    recalls: list[ShownRecall | None]  # one for each system
    replies: list[list[ShownAnswer]]  # for each system, one for each of its readers
    date: str | None = None
    erratum: str | None = None
    abstention: bool = False
    errors: dict[int, list[tuple[int | None, str]]] = {}  # by system: each with its reader, if it is one's


class ShownSplit(Struct):
    name: str
    title: str
    total: int
    repeated: bool
    judges: list[str]  # what answers can be marked by. The first is what the leaderboard is ranked by
    systems: list[tuple[str, list[str]]]  # with their readers
    passages: list[ShownPassage]
    questions: list[ShownQuestion]


def browse(
    splits: Sequence[SplitResults], boards: Sequence[Standings] = (), errors: Errors = no_errors
) -> list[ShownSplit]:
    """Held-out splits first."""
    cases = sum(len(results.cases) for results in splits if any(entry.recalls for entry in results.entries))
    scores = {(board.rows[0].benchmark, board.rows[0].split): board.scores for board in boards}
    shown = sorted((one for one in splits if one.entries), key=lambda one: one.split != "heldout")
    room = MAX_PAGE_CHARS // max(cases, 1)
    return [_browsed(one, scores.get((one.benchmark, one.split), []), errors, room) for one in shown]


def _browsed(results: SplitResults, scores: Sequence[Measure], errors: Errors, room: int) -> ShownSplit:
    entries, names = results.entries, {measure: measure.name for measure in scores}
    places = {gold.question_id: index for index, gold in enumerate(results.gold[:MAX_QUESTIONS])}
    replies = [[list(_replies(results, entry, reading, names)) for reading in entry.readings] for entry in entries]
    failures = [errors(results, entry) for entry in entries]
    shown: list[ShownPassage] = []
    questions = []
    for case in results.cases:
        placed = [(question, places[question.id]) for question in case.questions if question.id in places]
        history = cache(partial(results.history, case))
        numbers = _store_passages(results, case, history, [index for _, index in placed], room, shown)
        for question, index in placed:
            recalls = [_recalled(results.gold[index], entry, index, case, history, numbers) for entry in entries]
            answers = [[column[index] for column in readers] for readers in replies]
            told = {
                system: found
                for system, (entry, own) in enumerate(zip(entries, failures, strict=True))
                if own and (found := _errors(entry, own, case.id, question.id))
            }
            questions.append(_shown_question(question, results.gold[index], numbers, recalls, answers, told))
    return ShownSplit(
        name=chapter_name(results.benchmark, results.split),
        title=split_title(results.benchmark, results.split),
        total=len(results.gold),
        repeated=any(entry.further for entry in entries),
        judges=_judges(entries, names),
        systems=[(system_label(entry), [reading.reader for reading in entry.readings]) for entry in entries],
        passages=shown,
        questions=questions,
    )


def _judges(entries: Sequence[Entry], names: Mapping[Measure, str]) -> list[str]:
    marking = [Measure.of(one) for entry in entries for reading in entry.readings for one in verdicts(reading)]
    ranked = [name for measure, name in names.items() if measure in marking]
    judges = [*ranked, *(names.get(one, one.name) for one in marking)]
    return list(dict.fromkeys(judges + [EVIDENCE] * (any(entry.recalls for entry in entries) or not judges)))


def _errors(entry: Entry, errors: Mapping[str, Sequence[StepError]], *ids: str) -> list[tuple[int | None, str]]:
    readers: dict[str | None, int] = {reading.reader: place for place, reading in enumerate(entry.readings)}
    found = (one for id in dict.fromkeys(ids) for one in errors.get(id, ()))
    return [(readers.get(one.reader), _clipped(str(one))) for one in found]


def _store_passages(
    results: SplitResults,
    case: CaseEntry,
    history: History,
    indices: Sequence[int],
    room: int,
    shown: list[ShownPassage],
) -> dict[Passage, int]:
    """Add a case's evidence to `shown`, then what was recalled, best ranks first, for as long as there is room."""
    recalls = [(results.gold[i], entry.recalls[i]) for entry in results.entries if entry.recalls for i in indices]
    evidence = dict.fromkeys(Passage(item) for index in indices for item in results.gold[index].evidence)
    evidence |= dict.fromkeys(passage for gold, recall in recalls for passage in _evidence_in(recall, gold).values())
    tops = dict.fromkeys(chain.from_iterable(zip_longest(*(_top(recall, case) for _, recall in recalls))))
    wanted = [passage for passage in evidence | tops if passage]
    numbers = {}
    for passage in wanted:
        if passage not in evidence and room <= 0:
            break
        numbers[passage] = len(shown)
        shown.append(_shown(passage, history, MAX_TEXT_CHARS if passage in evidence else MAX_PASSAGE_CHARS))
        room -= 0 if passage in evidence else len(shown[-1].text)
    return numbers


def _top(recall: Recall, case: CaseEntry) -> Sequence[Passage]:
    """The recalled passages to list. None if a long history came back whole, since that is not a ranking."""
    return () if MAX_RANK < case.items == len(recall.passages) else recall.passages[:MAX_RANK]


def _evidence_in(recall: Recall, gold: Gold) -> dict[int, Passage]:
    wanted = set(gold.evidence)
    ranked = enumerate(recall.passages if wanted else ())
    return {rank: one for rank, one in ranked if one.item in wanted or (one.sources and wanted & {*one.sources})}


def _shown(passage: Passage, history: History, limit: int) -> ShownPassage:
    if passage.item is None:
        heading = "written by the system" + (f", {spell_date(passage.date)}" if passage.date else "")
        return ShownPassage(heading, _clipped(passage.text or "", limit), passage.sources)
    item = history()[passage.item]
    start, end = passage.span or (0, len(item.text))
    who = item.speaker or item.role or item.details.get("title") or item.details.get("key")
    heading = ", ".join(filter(None, (who, spell_date(item.date) if item.date else None, passage.span and "in part")))
    return ShownPassage(heading, _clipped(item.text[start:end], limit), (item.id,))


def _clipped(text: str, limit: int = MAX_TEXT_CHARS) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [and {len(text) - limit:,} more characters]"


def _recalled(
    gold: Gold, entry: Entry, index: int, case: CaseEntry, history: History, numbers: dict[Passage, int]
) -> ShownRecall | None:
    if not entry.recalls:
        return None
    recall, grade = entry.recalls[index], entry.evidence[index] if entry.evidence else None
    top = list(map(numbers.get, _top(recall, case)))
    evidence = _evidence_in(recall, gold)
    graded = grade is not None and grade.status is Status.OK
    return ShownRecall(
        recall.status,
        recall.tokens,
        len(recall.passages),
        top=top,
        deeper={rank: numbers[passage] for rank, passage in evidence.items() if rank >= len(top)},
        found=passed(grade, 1) if grade else None,
        prompt=recall.prompt and _clipped(recall.prompt),
        cause=recall_cause(gold, recall, grade) if grade else None,
        fates=[fate_of(history()[item], recall) for item in gold.evidence] if graded else [],
        leaked=grade is not None and any(grade.metrics.get(name) for name in LEAKS),
    )


def _replies(
    results: SplitResults, entry: Entry, reading: Reading, names: Mapping[Measure, str]
) -> Iterator[ShownAnswer]:
    def judged(by: Grading) -> Iterator[ShownVerdict]:
        name = names.get(Measure.of(by), Measure.of(by).name)
        for grade, cause in zip(by.grades, causes(results.gold, entry, reading, by), strict=True):
            outcome, reason = passed(grade) if by.rates_correctness else None, grade.reason and _clipped(grade.reason)
            yield ShownVerdict(name, by.judge, by.metric, grade.status, grade.score, outcome, reason, cause)

    for answer, *own in islice(zip(reading.answers, *map(judged, reading.gradings), strict=True), MAX_QUESTIONS):
        text = _clipped("\n\n".join((answer.hypothesis or "", *answer.follow_ups)))
        yield ShownAnswer(answer.status, text, own, answer.dropped)


def _shown_question(
    question: Question,
    gold: Gold,
    numbers: dict[Passage, int],
    recalls: list[ShownRecall | None],
    replies: list[list[ShownAnswer]],
    errors: dict[int, list[tuple[int | None, str]]],
) -> ShownQuestion:
    return ShownQuestion(
        id=question.id,
        type=gold.question_type,
        text=_clipped(question.text),
        gold=[_clipped(text) for text in (*gold.answers, *gold.rubric)],
        evidence=[numbers[Passage(item)] for item in gold.evidence],
        recalls=recalls,
        replies=replies,
        date=spell_date(question.date) if question.date else None,
        erratum=gold.erratum,
        abstention=gold.abstention,
        errors=errors,
    )
