"""What a reader of a leaderboard's tables must know."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from membench_assets.grading.leaks import LEAK_BY_TEXT, LEAKS
from membench_assets.grading.ordering import orders_events
from membench_assets.reporting.formats import (
    ESTIMATED_PRICE,
    FEW_CASES,
)
from membench_assets.reporting.results import BEAM_OFFICIAL, LOWER_IS_BETTER
from membench_assets.reporting.statistics.slices import ABSTAINING
from membench_assets.reporting.tables.standings import EVIDENCE, Measure, Standings


def headline_notes(board: Standings, *, timed: bool) -> Iterator[str]:
    yield from board.rows[0].notes
    own = ((row.label, note) for row in board.rows for note in row.notes if note not in board.rows[0].notes)
    yield from (f"{label}: {note}" for label, note in dict.fromkeys(own))
    for system, number, why in dict.fromkeys((r.system, r.round, r.closed_by) for r in board.rows if r.closed_by):
        yield f"Round {number} of {system} is closed: {why}."
    if earlier := dict.fromkeys(row.label for row in board.rows if row.earlier_data):
        yield f"Not ranked, since they ran on an earlier version of the data: {', '.join(earlier)}."
    if any(row.attempt > 1 for row in board.rows):
        yield "A round's score is its first try. Each later try is counted as a look, and is not ranked."
    judges = dict.fromkeys((Measure.of(r), r.judge_model) for r in board.rows if r.main and r.judge != "metrics")
    for measure, model in (pair for pair in judges if not pair[0].came_with_import):
        protocol = f"protocol {measure.protocol} ({(measure.protocol_hash or '')[:8]})"
        lower = "; lower is better" if measure.metric in LOWER_IS_BETTER else ""
        yield f"{measure.name}: {model + ', ' if model else ''}{protocol}{lower}."
    yield from (note for part, measure in board.beside().items() for note in caveats(board, [measure], [part]))
    counts = {(row.label, row.reader): row.repeats for row in board.rows if row.repeats > 1}
    if repeated := [f"{' / '.join(filter(None, line))} {counts[line]}" for line in board.lines if line in counts]:
        yield f"± is the standard deviation between repeats, and the score is their mean: {', '.join(repeated)}."
    if board.leaks:
        yield "A leak is a recall with something forbidden, forgotten or another user's in it. Lower is better."
    if board.official:
        yield f"{BEAM_OFFICIAL}: as BEAM's authors report it, with Kendall's tau for event ordering."
    elif any(one.metric == "nugget_score" for one in board.scores) and any(map(orders_events, board.parts("type"))):
        yield f"BEAM's authors score event ordering by Kendall's tau: `kendall_tau: true` adds {BEAM_OFFICIAL}."
    gaps: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for row in board.rows:
        if row.gaps and row.group == "overall" and (row.main or row.metric in (*EVIDENCE, LEAK_BY_TEXT)):
            what = row.judge or ("leaks" if row.metric in LEAKS else "evidence")
            gaps[" / ".join(filter(None, (row.label, row.reader))), row.gaps].append(what)
    for (who, why), graders in gaps.items():
        yield f"Incomplete: {who} has {why} ({', '.join(graders)}). Its range counts them as wrong, then as right."
    if cut := dict.fromkeys(" / ".join(filter(None, (row.label, row.reader))) for row in board.losses):
        yield f"Recalled evidence did not fit the reader's window: {', '.join(cut)}. `read` shows what was left."
    if rankings := dict.fromkeys(r.system for r in board.rows if r.imported and r.metric == "context_tokens"):
        yield f"Ranked elsewhere, so the time and cost of ingest and recall are not counted: {', '.join(rankings)}."
    if any(row.estimated_price for row in board.rows):
        yield ESTIMATED_PRICE
    if timed and any(row.warm for row in board.rows):
        yield "A warm time had the help of cached replies or vectors. It is not like for like with a cold one."
    whole = [
        row.label if row.value == 1 else f"{row.label} for {round(row.value * row.n_scored):,} of {row.n_scored:,}"
        for row in board.rows
        if row.metric == "whole_history" and row.group == "overall" and row.value
    ]
    if whole:
        yield f"Evidence recall is trivial where the whole history came back: {', '.join(whole)}."
    cases = max(row.cases for row in board.rows)
    if cases == 1:
        yield "With one case, intervals describe its questions only, not other histories."
    elif cases < FEW_CASES:
        yield f"Intervals are wide because they resample cases, and there are only {cases}."


def caveats(board: Standings, measures: Sequence[Measure], parts: Iterable[str]) -> Iterator[str]:
    """What the figures for each of these slices must not be taken for."""
    apart = board.parts("apart")
    for part in parts:
        shown = [measure for measure in measures if board.has_score(measure, part)]
        said = ["the headline leaves these questions out"] * (part in apart)
        if part == ABSTAINING or (said and part == "adversarial"):
            said += ["always abstaining passes them all"]
            scores, recalls = "scores whether the reader abstains", "is only the recall of the turns that they twist"
            said += [f"{one.name} {scores if one.judge else recalls}" for one in shown]
        yield from [f"{part}: {'; '.join(said)}."] * bool(said and shown)
