"""An explanation, and lists of questions, for the terminal or for programs."""

from collections.abc import Iterator, Sequence
from textwrap import indent, shorten

from membench_assets.batching import grouped
from membench_assets.reporting.explanations import ExplainedAnswer, Explanation, Listed
from membench_assets.reporting.formats import Format, plural, serialised, split_title
from membench_assets.reporting.text import Table, one_line, render
from membench_assets.systems.context import spell_date
from membench_assets.types import Status


def format_explanation(one: Explanation) -> str:
    question, gold = one.question, one.gold
    asked = [question.date and f"Asked on {spell_date(question.date)}.", question.user and f"Asked by {question.user}."]
    remarks = [gold.abstention and "The history holds no answer.", gold.erratum and f"Known error: {gold.erratum}"]
    sections: dict[str, Sequence[object]] = {
        "Question": [question.in_full, *question.follow_ups, *asked],
        "Gold": [*gold.answers, *gold.rubric, *remarks],
        "Evidence": list(_evidence(one)),
        f"Context: {plural(one.passages, 'passage')}, {one.tokens or 0:,} tokens": [one.context],
        "Recall": [one.status not in (None, Status.OK) and one.status, *(f"Leaked: {name}" for name in one.leaks)],
        **{f"Answer of {answer.reader}": list(_answer(answer)) for answer in one.answers},
        "Errors": list(one.errors),
    }
    texts = {title: "\n".join(map(str, filter(None, parts))) for title, parts in sections.items()}
    title = f"{one.question_id} ({one.question_type}), {split_title(one.benchmark, one.split)}: {one.system}"
    whole = "\n\n".join([title, *(f"{title}\n{indent(text, '  ')}" for title, text in texts.items() if text)])
    return "\n".join(map(one_line, whole.split("\n")))


def format_listed(rows: Sequence[Listed], form: Format) -> str:
    """A table for each cause, the largest first."""
    if form in ("json", "csv"):
        return serialised(rows, Listed, form)
    tables = []
    for (benchmark, split, column), own in grouped(rows, lambda row: (row.benchmark, row.split, row.column)).items():
        for cause, alike in sorted(grouped(own, lambda row: row.cause).items(), key=lambda pair: -len(pair[1])):
            cells = [[row.question_id, row.question_type, shorten(row.question[:400], 100)] for row in alike]
            title = f"{split_title(benchmark, split)}, {column}: {cause} ({len(alike):,})"
            tables.append(Table(title, ["id", "type", "question"], cells, keys=2, remarks=True))
    return render(tables, form) or "There are none."


def _evidence(one: Explanation) -> Iterator[str]:
    for piece in one.evidence:
        unread = [a.reader for a in one.answers if piece.rank and piece.rank > one.passages - a.dropped]
        rank = f" at rank {piece.rank:,} of {one.passages:,}" if piece.rank else ""
        yield f"Item {piece.item}: {piece.fate}{rank}" + f", and dropped for the window of {', '.join(unread)}" * bool(
            unread
        )
        yield indent(piece.text, "  ")
    yield from (f"{name} is cited, and is no item of the history." for name in one.gold.unresolved_evidence)


def _answer(answer: ExplainedAnswer) -> Iterator[str | None]:
    yield answer.text if answer.status is Status.OK else f"None: {answer.status}"
    yield f"The last {plural(answer.dropped, 'passage')} by rank did not fit its window." if answer.dropped else None
    for one in answer.verdicts:
        outcome = {True: ", right", False: ", wrong", None: ""}[one.passed]
        score = one.status if one.score is None else f"{one.metric} {one.score:.2f}{outcome}"
        yield f"- {one.judge}: {score}" + (f"\n{indent(one.reason, '    ')}" if one.reason else "")
    yield answer.cause and f"Cause: {answer.cause}"
