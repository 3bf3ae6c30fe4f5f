"""Paired comparisons as tables, with what they mean in words."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import shorten

from membench_assets.reporting import formats
from membench_assets.reporting.formats import Format, p_value, percent, plural, signed
from membench_assets.reporting.statistics.compare import Comparison
from membench_assets.reporting.statistics.intervals import ALPHA
from membench_assets.reporting.statistics.leads import Verdict
from membench_assets.reporting.text import Table, render

_LISTED = 5  # questions won, and lost, that a table names


def format_comparisons(rows: Sequence[Comparison], form: Format, questions: dict[tuple[str, str], str]) -> str:
    """`questions` gives the text of each question, by benchmark and id."""
    if form in ("json", "csv"):
        return formats.serialised(rows, Comparison, form)
    pairs = groupby(rows, key=lambda row: (row.benchmark, row.split, row.a, row.b))
    family = _family(rows)
    return render((_table(list(pair), questions, family) for _, pair in pairs), form)


def _family(rows: Sequence[Comparison]) -> str:
    overall = sum(row.group == "overall" for row in rows)
    others = f", and apart from that for its {plural(len(rows) - overall, 'other row')}" * (len(rows) > overall)
    return f"p (Holm) corrects for the {plural(overall, '`overall` row')} of this output{others}."


def _table(rows: Sequence[Comparison], questions: dict[tuple[str, str], str], family: str) -> Table:
    top = rows[0]
    cells = [
        [
            row.question_type,
            f"{row.n:,}",
            percent(row.value_a),
            percent(row.value_b),
            signed(row.difference, row.ci_low, row.ci_high),
            *map(p_value, (row.p, row.p_adjusted)),
            f"{row.won:,}",
            f"{row.lost:,}",
            percent(row.detectable),
        ]
        for row in rows
    ]
    header = ["questions", "n", "A", "B", "A - B [95% CI]", "p", "p (Holm)", "won", "lost", "detectable"]
    title = f"{formats.split_title(top.benchmark, top.split)}, {top.metric}: A = {top.a}, B = {top.b}"
    return Table(title, header, cells, notes=[*top.warnings, *_reading_of(top), family, *_listed(top, questions)])


def _reading_of(row: Comparison) -> Iterator[str]:
    if row.verdict is Verdict.NONE:
        yield f"No verdict: {row.reason}."
    elif not row.won + row.lost:
        yield "A and B have the same score on every question."
    else:
        yield from _two_questions(row)
    if row.changes:
        yield f"Settings: {'; '.join(row.changes)}."
    if row.repeats_a + row.repeats_b > 2:
        yield f"Scores are means over repeats (A {row.repeats_a}, B {row.repeats_b}), whose noise the tests allow for."
    if row.tokens_a is not None and row.tokens_b is not None:
        spend = f"Tokens per question: A {row.tokens_a:,.0f}, B {row.tokens_b:,.0f}."
        if row.cost_a is not None and row.cost_b is not None and row.cost_a + row.cost_b:
            spend += f" Cost per 1,000: A ${1000 * row.cost_a:,.2f}, B ${1000 * row.cost_b:,.2f}."
            spend += " That is an estimate, at the vendor's price on another host." * row.estimated_price
        yield spend


def _two_questions(row: Comparison) -> Iterator[str]:
    """What each of the two tests answers."""
    size = f"{percent(abs(row.difference))} points"
    real = f"A is {size} {'above' if row.difference > 0 else 'below'} B, which is more than chance"
    here = real if row.p_questions < ALPHA else f"the difference of {size} could be chance"
    histories = "this history" if row.cases == 1 else f"these {row.cases:,} histories"
    yield f"On {histories}: {here} (paired by question, p {p_value(row.p_questions)}, uncorrected)."
    if row.cases == 1:
        yield "On other histories: one case cannot tell."
    elif row.verdict is Verdict.REAL:
        yield "On other histories: it should carry over. The table's p and interval answer this, by resampling cases."
    else:
        yield (
            "On other histories: not shown. The table's p and interval answer this, by resampling cases. With "
            f"{row.cases:,}, only a difference of {percent(row.detectable)} points or more would be found reliably."
        )


def _listed(row: Comparison, questions: dict[tuple[str, str], str]) -> Iterator[str]:
    if row.won_ids is None or row.lost_ids is None:
        yield "The questions are held out. `--heldout` names those won and lost, and counts as a look."
        return
    for outcome, ids in ("Won", row.won_ids), ("Lost", row.lost_ids):
        yield from (f"{outcome} {id}: {shorten(questions[row.benchmark, id][:200], 90)}" for id in ids[:_LISTED])
    if max(row.won, row.lost) > _LISTED:
        yield "`--format json` lists every question won and lost."
