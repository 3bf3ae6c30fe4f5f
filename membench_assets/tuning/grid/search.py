"""Measures evidence recall and tokens for many settings, in as few passes over the questions as they allow."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from msgspec import Struct

from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.progress import say, track
from membench_assets.reporting.statistics.intervals import Floats, mean_score
from membench_assets.stages.evidence import basis_of, grade_recall, in_headline
from membench_assets.stages.ingest import Ingesting
from membench_assets.stages.metering import Meter
from membench_assets.stages.playback import Playback
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import checked, hold_passages
from membench_assets.store.files import fingerprint
from membench_assets.systems.base import Memory, RecallSettings, Services, System
from membench_assets.systems.context import Context
from membench_assets.systems.retrieval.search import SearchMemory
from membench_assets.systems.worker.plugin import Plugin
from membench_assets.tuning.grid.settings import Grid
from membench_assets.types import Gold, Item, Passage, Query

VERSION = 1

_Measures = tuple[float, ...]  # the tokens; all, share and cut; and whether those are of sources


class SearchRow(Struct, frozen=True, omit_defaults=True):
    """One setting's means over the headline questions that have evidence, as a run with it would report them."""

    recall: dict[str, Any]
    tokens: float
    evidence_all: float
    evidence_share: float
    evidence_cut: float
    ci_low: float | None
    ci_high: float | None
    n: int
    ingest: dict[str, Any] = {}  # those that the grid varies
    by_sources: bool = False  # the system wrote text of its own, so the figures are `source_all` and `source_share`

    @property
    def settings(self) -> dict[str, Any]:
        return self.ingest | self.recall


def search(questions: QuestionSet, grid: Grid, services: Services, label: str) -> list[SearchRow]:
    """A row for each setting. A memory that can be saved is ingested once for each ingest setting."""
    own = Ingesting(grid.system, services.workspace)
    chosen = (row for row in questions.with_gold() if in_headline(row[2]) and not own.lacks(*row[:2]))
    if not (scored := questions.subset(list(chosen))).gold:
        raise MembenchError(f"{label}: no tuning question has labelled evidence, so there is nothing to search by.")
    rows, case_numbers = [], np.array(scored.case_numbers())
    groups = _sharing_a_memory(grid, services)
    if len(groups) > 1 and not own.store:
        say(f"{label}: the class has no `save` and `load`, so each ingest setting is ingested {len(groups):,} times.")
    for ingest in grid.ingest_settings():
        varied = {key: value for key, value in ingest.model_dump(mode="json").items() if key in grid.ingest}
        for trials in groups:
            system = grid.system.model_copy(update={"ingest": ingest, "recall": trials[0]})
            for settings, values in zip(trials, _one_pass(scored, system, trials, services, label), strict=True):
                tokens, whole, share, cut, sources = values.mean(axis=0).round(6).tolist()
                _, low, high = (None if x is None else round(x, 6) for x in mean_score(values[:, 1], case_numbers))
                figures = tokens, whole, share, cut, low, high, len(values)
                rows.append(SearchRow(settings.model_dump(), *figures, varied, sources > 0))
    return rows


def _sharing_a_memory(grid: Grid, services: Services) -> list[list[RecallSettings]]:
    """A class gets its recall settings as it is made, but for the limits that the harness applies."""
    if not isinstance(grid.system, Plugin):
        return [grid.settings()]
    apart = {"k", "budget_tokens"} - grid.system.named_limits(services.workspace)
    return list(grouped(grid.settings(), lambda one: fingerprint(one.model_dump(exclude=apart))).values())


def _one_pass(
    questions: QuestionSet, system: System, trials: Sequence[RecallSettings], services: Services, label: str
) -> Floats:
    """The measures of each question, for each of `trials`. A failure ends the search, or it could pick the winner."""
    ingesting, golds = Ingesting(system, services.workspace), {gold.question_id: gold for gold in questions.gold}
    timelines, measured = ingesting.timelines(questions.cases), {}
    with closing(system.open(services)) as memory:
        for timeline in track(timelines, label, len(timelines)):
            history = questions.history(timeline.cases[0])
            playback = Playback(memory, timeline, history, services.calls, ingesting.store, check=ingesting.check_code)
            context = Context(history)
            for prefix, asked in playback:
                held = history[: prefix.items]
                memory.expect([question.query for question in asked])
                for one in asked:
                    with Meter(one.id, services.calls) as meter:
                        recalled = _recalled(memory, one.query, trials, held)
                    if meter.failure:
                        raise _failed(label, system, f"{one.id} has no recall: {meter.failure.error}")
                    measured[one.id] = np.array(list(_measure(golds[one.id], context, trials, recalled)))
            if failure := playback.failure:
                raise _failed(label, system, f"case {failure.id} has no memory: {failure.error}")
    ingesting.check_code()
    return np.stack([measured[one] for one in golds], axis=1)


def _recalled(
    memory: Memory, question: Query, trials: Sequence[RecallSettings], history: Sequence[Item]
) -> list[Sequence[Passage]]:
    if isinstance(memory, SearchMemory):
        return memory.search(question, trials)
    by_budget = {}
    for budget in dict.fromkeys(settings.budget_tokens for settings in trials):
        passages = memory.query(question, budget)
        assert isinstance(passages, Sequence)  # as its system `returns`
        by_budget[budget] = checked(passages, history)
    return [by_budget[settings.budget_tokens] for settings in trials]


def _failed(label: str, system: System, problem: str) -> MembenchError:
    settings = {key: value for key, value in system.recipe().items() if key in ("ingest", "recall")}
    return MembenchError(f"{label}: with {settings or 'its defaults'}, {problem}")


def _measure(
    gold: Gold, context: Context, trials: Sequence[RecallSettings], recalled: Sequence[Sequence[Passage]]
) -> Iterator[_Measures]:
    """Limit and grade each setting's recall as a run does. Settings that recall the same are measured once."""
    known: dict[object, _Measures] = {}
    for settings, passages in zip(trials, recalled, strict=True):
        key = (tuple(passages[: settings.passage_limit]), settings.budget_tokens)
        if (measures := known.get(key)) is None:
            recall = hold_passages(settings, context, gold.question_id, passages)
            if (basis := basis_of([recall])) == "nothing":
                raise MembenchError("The system's own text names no `sources`, so there is no evidence to search by.")
            unit = "source" if basis == "sources" else "evidence"
            metrics = grade_recall(gold, recall, context.history, basis).metrics
            scores = (metrics.get(f"{unit}_{name}", 0.0) for name in ("all", "share", "cut"))
            measures = known[key] = (recall.tokens or 0, *scores, basis == "sources")
        yield measures
