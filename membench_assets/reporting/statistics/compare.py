"""Paired comparisons: whether a difference between two columns of scores is more than chance."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.reporting.evidence import count_dropped
from membench_assets.reporting.formats import plural
from membench_assets.reporting.marks import marked_notes
from membench_assets.reporting.results import LOWER_IS_BETTER
from membench_assets.reporting.rows import Group
from membench_assets.reporting.statistics.intervals import Floats, Mask
from membench_assets.reporting.statistics.leads import Column, Lead, Verdict, findings, lead
from membench_assets.reporting.statistics.measures import (
    Scores,
    column,
    has_estimated_price,
    prompt_tokens,
    question_cost,
)
from membench_assets.reporting.statistics.repeats import count_repeats, missing_repeats
from membench_assets.reporting.statistics.sides import Selector, Side, pair_up
from membench_assets.reporting.statistics.slices import case_numbers, slices
from membench_assets.store.files import fingerprint


class Comparison(Struct, frozen=True, kw_only=True):
    """A against B on one slice of the questions that both scored. `difference` is A less B."""

    benchmark: str
    split: str
    a: str
    b: str
    metric: str
    question_type: str
    group: Group
    n: int
    cases: int
    value_a: float
    value_b: float
    difference: float
    ci_low: float
    ci_high: float
    p: float
    p_adjusted: float
    p_questions: float
    detectable: float
    won: int
    lost: int
    tokens_a: float | None
    tokens_b: float | None
    cost_a: float | None
    cost_b: float | None
    won_ids: tuple[str, ...] | None  # None where the questions are held out and were not asked for
    lost_ids: tuple[str, ...] | None
    changes: tuple[str, ...]  # the settings that differ between two versions of one system
    warnings: tuple[str, ...]
    estimated_price: bool = False  # a cost uses a vendor's price for a model on another host
    repeats_a: int = 1  # the independent runs that `value_a` is the mean of
    repeats_b: int = 1
    verdict: Verdict = Verdict.NONE
    reason: str = ""  # for having no verdict


def compare(sides: Sequence[Side], a: str, b: str, *, metric: str | None = None) -> list[Comparison]:
    """Every pair that `a` and `b` name, overall and by slice."""
    pairs = list(pair_up(sides, Selector.parse(a, sides), Selector.parse(b, sides)))
    # Where nothing was dropped, the evidence that was read would only repeat the evidence that was recalled.
    pairs = [(x, y) for x, y in pairs if metric or x.stage != "prompts" or _dropped(x) or _dropped(y)]
    if not pairs:
        raise MembenchError(
            f"`{a}` and `{b}` have no two results under one judge on one split of a benchmark. "
            "To set one judge against another, name both, as in SYSTEM/READER/JUDGE."
        )
    tested = [one for x, y in pairs for one in _compare_pair(x, y, metric)]
    if not tested:
        known = ", ".join(dict.fromkeys(name for side, _ in pairs for name in side.metrics())) or "none"
        raise MembenchError(f"`{a}` and `{b}` scored no question in common by {metric or 'any metric'} (of: {known}).")
    rows = [row for row, _ in tested]
    # Headlines are one family of tests, so that asking for slices does not cost the main question its power.
    for family in grouped(range(len(rows)), lambda index: rows[index].group == "overall").values():
        for index, found in zip(family, findings([tested[index][1] for index in family]), strict=True):
            rows[index] = replace(rows[index], p_adjusted=found.p_adjusted, verdict=found.verdict, reason=found.reason)
    return rows


def _compare_pair(a: Side, b: Side, metric: str | None) -> Iterator[tuple[Comparison, Lead]]:
    metrics_a, metrics_b = a.metrics(), b.metrics()
    name_a, name_b = (metric or next(iter(metrics), "") for metrics in (metrics_a, metrics_b))
    if name_a not in metrics_a or name_b not in metrics_b or not b.results.gold:
        return
    ids = np.array([gold.question_id for gold in a.results.gold], dtype=object)
    places = {gold.question_id: index for index, gold in enumerate(b.results.gold)}
    order = np.array([places.get(id, -1) for id in ids], dtype=np.intp)
    first, second = Column.of(a, "A", name_a, metrics_a[name_a]), Column.of(b, "B", name_b, metrics_b[name_b].at(order))
    (tokens_a, cost_a), (tokens_b, cost_b) = _spend(a), (values[order] for values in _spend(b))
    warnings = tuple(_warnings(a, b, name_a, name_b, (metrics_a[name_a], metrics_b[name_b])))
    changes = tuple(_changes(a.settings, b.settings)) if (a.system, a.reader) == (b.system, b.reader) else ()
    cases = case_numbers(a.results)
    estimated = any(has_estimated_price(one.reading.usage, one.entry.recall_usage) for one in (a, b) if one.reading)
    for part in (part for part in slices(a.results) if part.strata is None and part.group != "distance"):
        if not (found := lead(first, second, part.members, cases)):
            continue
        test = found.scored.lead.negated() if name_a in LOWER_IS_BETTER else found.scored.lead
        won, lost = tuple(ids[found.won]), tuple(ids[found.lost])
        row = Comparison(
            benchmark=a.results.benchmark,
            split=a.results.split,
            a=a.name,
            b=b.name,
            metric=name_a if name_a == name_b else f"{name_a} against {name_b}",
            question_type=part.name,
            group=part.group,
            n=found.scored.n,
            cases=found.cases,
            value_a=found.scored.a,
            value_b=found.scored.b,
            difference=test.value,
            ci_low=test.low,
            ci_high=test.high,
            p=test.p,
            p_adjusted=test.p,
            p_questions=test.p_questions,
            detectable=test.detectable,
            won=len(won),
            lost=len(lost),
            tokens_a=_mean(tokens_a, found.both),
            tokens_b=_mean(tokens_b, found.both),
            cost_a=_mean(cost_a, found.both),
            cost_b=_mean(cost_b, found.both),
            won_ids=won if a.results.readable else None,
            lost_ids=lost if a.results.readable else None,
            changes=changes,
            warnings=warnings,
            estimated_price=estimated,
            repeats_a=count_repeats(first.scores),
            repeats_b=count_repeats(second.scores),
        )
        yield row, found


def _changes(a: object, b: object, place: tuple[str, ...] = ()) -> Iterator[str]:
    """Each setting that differs between two recipes, in words. One that is absent is at its default."""
    if isinstance(a or {}, Mapping) and isinstance(b or {}, Mapping) and (a or b):
        first, second = (cast(Mapping[str, object], one or {}) for one in (a, b))
        for key in {**first, **second}:
            yield from _changes(first.get(key), second.get(key), place if key == "settings" else (*place, key))
    elif fingerprint(a) != fingerprint(b):
        one, other = (f"{'the default' if value is None else value!s:.40}" for value in (a, b))
        yield f"{'.'.join(place)} differs" if one == other else f"{'.'.join(place)} is {one} in A and {other} in B"


def _spend(side: Side) -> tuple[Floats, Floats]:
    """The tokens and the cost of each question."""
    gold, entry = side.results.gold, side.entry
    if side.reading:
        return prompt_tokens(gold, entry, side.reading), question_cost(gold, entry, side.reading)
    return column(recall.tokens for recall in entry.recalls), np.full(len(gold), np.nan)


def _dropped(side: Side) -> dict[str, int]:
    """The questions whose evidence a window dropped, by reader: the side's own, or else each of its system's."""
    readings = [side.reading] if side.reading else side.entry.readings
    return {one.reader: count for one in readings if (count := count_dropped(side.results.gold, side.entry, one))}


def _mean(values: Floats, members: Mask) -> float | None:
    known = values[members & ~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def _warnings(a: Side, b: Side, metric_a: str, metric_b: str, scores: Sequence[Scores]) -> Iterator[str]:
    if a.grading and b.grading:
        one, other = (
            f"{g.protocol} ({g.protocol_hash[:8]}{', ' + g.model if g.model else ''})" for g in (a.grading, b.grading)
        )
        if a.grading.protocol_hash != b.grading.protocol_hash:
            yield f"NOT LIKE FOR LIKE: A was graded by the protocol {one}, and B by {other}."
        elif a.grading.model != b.grading.model and a.judge == b.judge:
            yield f"NOT LIKE FOR LIKE: the judge's model changed, from {other} to {one}."
        if a.reader != b.reader and a.system != b.system:
            yield "Both the system and the reader differ, so the difference belongs to neither alone."
    if metric_a != metric_b:
        yield f"NOT LIKE FOR LIKE: A is scored by {metric_a}, and B by {metric_b}."
    if (list(a.results.gold), a.results.notes) != (list(b.results.gold), b.results.notes):
        yield "NOT LIKE FOR LIKE: the two ran on different questions or gold. Only the shared ids are compared."
    yield from marked_notes(a.results.notes)
    for label, side, found in zip("AB", (a, b), scores, strict=True):
        if gaps := sum(bool(gap) and gold.headline for gap, gold in zip(found.gaps, side.results.gold, strict=True)):
            yield f"INCOMPLETE: {label} has no score for {plural(gaps, 'question')}, left out of both sides."
        for reader, has, wanted in missing_repeats(side.entry):
            yield from [f"INCOMPLETE: {label} has {has} of {wanted} repeats."] * (reader == side.reader)
        for reader, count in _dropped(side).items():
            yield f"The window of {reader} dropped evidence that {label} recalled, for {plural(count, 'question')}."
        if side.entry.ceiling:
            yield f"{label} is a ceiling: it was built from the gold."
