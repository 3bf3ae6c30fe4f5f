"""Asks a memory each question of its case, and limits what it returns to `k` and the budget."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from membench_assets.batching import grouped
from membench_assets.clock import untimed
from membench_assets.config import Workspace
from membench_assets.llm import ModelClient
from membench_assets.llm.cleaning import answer_in
from membench_assets.llm.spending import total_usage
from membench_assets.stages.answer import EMPTY_ANSWER
from membench_assets.stages.ingest import Ingesting, MemoryRow, usage_by_case
from membench_assets.stages.instances import Instance
from membench_assets.stages.metering import Meter, reported, reused
from membench_assets.stages.playback import Playback
from membench_assets.stages.question_set import HistoryReader, QuestionSet
from membench_assets.stages.result import StageResult, collect
from membench_assets.stages.timeline import Timeline
from membench_assets.store.recalls import KeptRecalls, RecallStore, query_key
from membench_assets.systems.base import InvalidRecall, Memory, Recalled, RecallSettings, System
from membench_assets.systems.baselines.fixed import Oracle
from membench_assets.systems.context import VERSION as CONTEXT_VERSION
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import CaseEntry, Failure, Item, OwnAnswer, Passage, Prompt, Question, Recall, Status, Usage

VERSION = 1


class RecallResult(NamedTuple):
    recall: Recall
    usage: Usage
    failure: Failure | None = None


class Recalling:
    """One system, and its kept recalls. They are kept only if it is slow, or paid outside the call cache."""

    def __init__(self, system: System, workspace: Workspace, repeat: int = 1) -> None:
        self.system = system
        self.ingesting = Ingesting(system, workspace, repeat)
        self._workspace = workspace

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return {**self.system.recall_recipe(self._workspace), "stages": {"recall": VERSION, "context": CONTEXT_VERSION}}

    @cached_property
    def _store(self) -> RecallStore | None:
        if not self.system.COSTLY_RECALL:
            return None
        return RecallStore(self._workspace.cache, *self.ingesting.stored_under(self.recipe))

    def recall(
        self,
        questions: QuestionSet,
        memories: Sequence[MemoryRow],
        calls: ModelClient,
        label: str,
    ) -> tuple[StageResult[Recall], list[Usage]]:
        """A recall for each question, and what the ingest of each case took. The oracle needs no `memories`."""
        if isinstance(self.system, Oracle):
            return collect(_oracle_recalls(self.system.recall, questions)), []
        # The ingest stage reports the gap that a failed memory leaves, and retries it.
        failed = {row.history: row.status for row in memories if row.status is not Status.OK}
        timelines = self.ingesting.timelines(questions.cases)
        usable = [timeline for timeline in timelines if timeline.key not in failed]
        made = self.ingesting.for_each(partial(self._kept_or_new, questions.history), usable, calls, label)
        results = {key: result for _, by_id in made.values() for key, result in by_id.items()}
        for timeline in (timeline for timeline in timelines if timeline.key in failed):
            status = failed[timeline.key]
            results |= {one.id: RecallResult(Recall(one.id, status), Usage(one.id)) for one in timeline.questions}
        recalls = collect(results.get(one.id) or self._unsupported(case, one) for case, one in questions.questions())
        ingests = usage_by_case(usable, questions.cases, {key: usage for key, (usage, _) in made.items()})
        return recalls._replace(usage=reported(self.system, recalls.usage)), reported(self.system, ingests)

    def kept(self, timeline: Timeline, calls: ModelClient) -> tuple[KeptRecalls | None, Timeline]:
        """What is kept for a timeline, and the part of it that is still to be put to the system."""
        if self._store is None:
            return None, timeline
        kept, keys = self._store.get(timeline.key, calls.overwrite), self._keys(timeline)
        alike = grouped(keys, keys.__getitem__)
        return kept, timeline.asking({ids[0] for key, ids in alike.items() if not (kept and key in kept.by_query)})

    def _unsupported(self, case: CaseEntry, question: Question) -> RecallResult:
        why = "the system does not support " + " or ".join(self.ingesting.lacks(case, question))
        return failed_recalls([question], Failure(question.id, Status.UNSUPPORTED, why))[0]

    def _kept_or_new(
        self, history: HistoryReader, instance: Instance, timeline: Timeline
    ) -> tuple[Usage, dict[str, RecallResult]]:
        """What the ingest took, and each question's result."""
        kept, new = self.kept(timeline, instance.calls)
        results: dict[str, RecallResult] = {}
        # A retry that ends early ingests less than the history took.
        earlier = kept.ingest if kept and not (new.stops and new.end == timeline.end) else None
        ingest = earlier and reused(earlier, timeline.cases[0].id)
        if new.stops:
            playback = self.ingesting.playback(instance, new, history)
            results = {result.recall.question_id: result for result in self._new(playback, earlier)}
            ingest = _with_calls(ingest, playback.usage.calls) if ingest else playback.usage
        if self._store:
            keys = self._keys(timeline)
            known = {key: RecallResult(*pair) for key, pair in kept.by_query.items()} if kept else {}
            known |= {keys[question_id]: result for question_id, result in results.items()}
            for question_id in keys.keys() - results.keys():
                row, usage, failure = known[keys[question_id]]
                results[question_id] = RecallResult(
                    replace(row, question_id=question_id),
                    reused(usage, question_id),
                    failure and replace(failure, id=question_id),
                )
        assert ingest
        return ingest, results

    def _new(self, playback: Playback, earlier: Usage | None) -> list[RecallResult]:
        calls, check, asking = playback.calls, self.ingesting.check_code, recall_timeline(self.system, playback)
        if self._store is None:
            results = list(asking)
            check()
            return results
        results, keys = [], self._keys(playback.timeline)
        with self._store.adding(playback.timeline.key, calls.overwrite, check) as keep:
            for result in asking:
                results.append(result)
                if not result.failure:
                    if self.system.watch:  # it reads those files as they are now, and a kill would skip the last check
                        check()
                    keep(keys[result.recall.question_id], result.recall, result.usage, earlier or playback.usage)
                calls.raise_if_stopped()
        return results

    def _keys(self, timeline: Timeline) -> dict[str, str]:
        """What tells each question's recall from the others of its timeline, by the question's id."""
        return {
            one.id: query_key(self.system.query_for(one), one.trial, prefix.history if timeline.in_turn else None)
            for prefix, questions in timeline.stops.items()
            for one in questions
        }


def recall_timeline(system: System, playback: Playback) -> Iterator[RecallResult]:
    """One result for each of the timeline's questions. Once the memory is lost, the rest fail."""
    context, questions, asked = Context(playback.history), playback.timeline.questions, 0
    memory, calls, lost = playback.memory, playback.calls, None
    for prefix, here in playback:
        asked += len(here)
        lost = yield from recall_case(
            system,
            memory,
            playback.history[: prefix.items],
            here,
            calls,
            raising=playback.raising,
            context=context,
            goes_on=asked < len(questions),
        )
        if lost:
            break
    if cause := lost or playback.failure:
        yield from failed_recalls(questions[asked:], cause)


def recall_case(
    system: System,
    memory: Memory,
    history: Sequence[Item],
    questions: Sequence[Question],
    calls: ModelClient,
    *,
    raising: bool = False,
    context: Context | None = None,
    goes_on: bool = False,
) -> Generator[RecallResult, None, Failure | None]:
    """One result for each question, from a memory that already holds `history`. Returns why that was lost, if it was.

    `context` may be of a longer history. With `goes_on`, the memory is still needed after the last question.
    """
    context = context or Context(history)
    with Meter("", calls, raising=raising) as batch:
        memory.expect([system.query_for(question) for question in questions])
    if batch.failure:
        yield from failed_recalls(questions, batch.failure)
        return batch.failure
    shared: dict[str | None, Recall] = {}  # by user
    for number, question in enumerate(questions):
        with Meter(question.id, calls, raising=raising) as meter:
            recalled = memory.query(system.query_for(question), system.recall.budget_tokens)
            with untimed():
                recall = shared.get(question.user) or hold(system, context, question, recalled, history)
        usage = _with_batch(meter.usage, batch.usage, len(questions), first=not number)
        if not meter.failure:
            shared |= {question.user: recall} if system.SHARED_CONTEXT else {}
            empty = recall.status is Status.UNREADABLE
            why = EMPTY_ANSWER if empty else f"its {recall.tokens} tokens are over the budget"
            failure = None if recall.status is Status.OK else Failure(question.id, recall.status, why)
            yield RecallResult(replace(recall, question_id=question.id), usage, failure)
            continue
        with Meter(question.id, calls) as recovery:
            if goes_on or number + 1 < len(questions):
                memory.recover()
        usage = total_usage(question.id, [usage, recovery.usage]) if recovery.usage.calls else usage
        yield RecallResult(Recall(question.id, meter.failure.status), usage, meter.failure)
        if recovery.failure:
            yield from failed_recalls(questions[number + 1 :], recovery.failure)
            return recovery.failure
    return None


def failed_recalls(questions: Sequence[Question], cause: Failure) -> list[RecallResult]:
    return [RecallResult(Recall(q.id, cause.status), Usage(q.id), replace(cause, id=q.id)) for q in questions]


def _oracle_recalls(settings: RecallSettings, questions: QuestionSet) -> Iterator[RecallResult]:
    """The evidence itself, or the labelled sessions where no turn is labelled."""
    for case, golds in questions.by_case():
        context = Context(questions.history(case))
        for gold in golds:
            items = gold.evidence or [item.id for item in context.history if item.session in gold.evidence_sessions]
            recall = hold_passages(settings, context, gold.question_id, [Passage(item) for item in items])
            yield RecallResult(recall, Usage(gold.question_id))


def hold(system: System, context: Context, question: Question, recalled: Recalled, history: Sequence[Item]) -> Recall:
    """Check what a system returned from `history`, and apply the limits that every system shares."""
    returned = "prompt" if isinstance(recalled, Prompt) else "answer" if isinstance(recalled, OwnAnswer) else "passages"
    if returned != system.returns:
        raise InvalidRecall(f"System `{system.kind}` returned its own {returned}; set `returns: {returned}` on it.")
    if not isinstance(recalled, Prompt | OwnAnswer):
        return hold_passages(system.recall, context, question.id, checked(recalled, history))
    sources = tuple(checked([Passage(item) for item in recalled.sources], history))
    if isinstance(recalled, Prompt):
        tokens = max(0, count_tokens(recalled.text) - count_tokens(question.in_full))
        recall = Recall(question.id, Status.OK, tokens, sources, prompt=recalled.text)
    elif not answer_in(recalled.text):  # as a reader's empty reply: not scored, not kept, and asked again
        return Recall(question.id, Status.UNREADABLE, recalled.context_tokens)
    else:
        recall = Recall(question.id, Status.OK, recalled.context_tokens, sources, answer=recalled.text)
    # Only the system could shorten its own prompt, so one that is too long is reported and not scored.
    budget = system.recall.budget_tokens
    if budget and (recall.tokens or 0) > budget:
        return Recall(question.id, Status.OVER_WINDOW, recall.tokens)
    return recall


def hold_passages(settings: RecallSettings, context: Context, question_id: str, ranked: Sequence[Passage]) -> Recall:
    ranked = ranked[: settings.passage_limit]
    kept, tokens = context.fit(ranked, settings.budget_tokens)
    shown = {passage.item for passage in kept}
    cut = dict.fromkeys(passage.item for passage in ranked if passage.item is not None and passage.item not in shown)
    return Recall(question_id, Status.OK, tokens, tuple(kept), tuple(cut))


def checked(passages: Sequence[Passage], history: Sequence[Item]) -> list[Passage]:
    """The passages without repeats. One that points outside the history is an error."""
    distinct: dict[Passage, None] = {}
    for passage in passages:
        if (passage.item is None) == (passage.text is None):
            raise InvalidRecall(f"A passage needs an `item` or a `text`, and not both: {passage!r:.200}")
        for item in passage.sources if passage.item is None else (passage.item,):
            if not 0 <= item < len(history):
                raise InvalidRecall(f"The system recalled item {item}, but this history has {len(history)} items.")
        if passage.item is not None and passage.span:
            length = len(history[passage.item].text)
            if not 0 <= passage.span[0] <= passage.span[1] <= length:
                raise InvalidRecall(f"The span {passage.span} lies outside item {passage.item} ({length} characters).")
            if passage.span == (0, length):
                passage = Passage(passage.item)
        distinct[passage] = None
    return list(distinct)


def _with_calls(ingest: Usage, calls: int) -> Usage:
    """A kept ingest, of whose calls this many were made again."""
    return replace(ingest, calls=calls, reused=max(0, ingest.reused - calls))


def _with_batch(usage: Usage, batch: Usage, questions: int, *, first: bool) -> Usage:
    """Spread the time of work done for a whole case over its questions; the first one carries its calls."""
    usage = total_usage(usage.id, [usage, replace(batch, seconds=0.0)]) if first else usage
    return replace(usage, seconds=round(usage.seconds + batch.seconds / questions, 6), warm=usage.warm or batch.warm)
