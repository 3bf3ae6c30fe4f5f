"""Turns a ranking that was made elsewhere into recalls, under the limits that every system has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from membench_assets.benchmarks.base import Benchmark
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.stages.imports.item_ids import ItemFinder
from membench_assets.stages.imports.paths import files_at
from membench_assets.stages.imports.questions import QuestionFinder
from membench_assets.stages.imports.ranking_files import RankedRow, listed_rows, trec_rows
from membench_assets.stages.imports.rows import check_matched, files_named, unmatched_warning
from membench_assets.stages.imports.settings import Import
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import checked, hold_passages
from membench_assets.systems.base import RecallSettings
from membench_assets.systems.context import Context
from membench_assets.types import CaseEntry, Passage, Recall, Status

VERSION = 1


@dataclass(frozen=True)
class ImportedRanking:
    items: Mapping[str, Sequence[int]]  # best first, for each question that the file ranks
    # The places of rows that deserve a warning.
    unmatched: Sequence[str]
    repeating: Sequence[str]
    reordered: Sequence[str]

    def warnings(self) -> Iterator[str]:
        if warning := unmatched_warning(self.unmatched):
            yield warning
        for places, what in (
            (self.repeating, "Rankings that name an item twice, which keeps its best rank"),
            (self.reordered, "Rankings whose RANK is overruled, since trec_eval orders by SCORE and then by id"),
        ):
            if places:
                yield f"{what}: {len(places):,}. The first is {places[0]}."

    def recalls(self, limits: RecallSettings, questions: QuestionSet) -> list[Recall]:
        """A recall for each question. One that the file does not rank is `missing`."""
        recalls = []
        for case in questions.cases:
            context = Context(questions.history(case) if any(q.id in self.items for q in case.questions) else ())
            for question in case.questions:
                if question.id in self.items:
                    passages = checked(list(map(Passage, self.items[question.id])), context.history)
                    recalls.append(hold_passages(limits, context, question.id, passages))
                else:
                    recalls.append(Recall(question.id, Status.MISSING))
        return recalls

    def identity(self, limits: RecallSettings) -> object:
        """What tells it from another ranking, whatever the file's name, layout, ids and scores."""
        return [{question: items[: limits.k] for question, items in self.items.items()}, limits.budget_tokens]


def import_ranking(
    settings: Import, workspace: Workspace, benchmark: Benchmark, dataset: QuestionSet
) -> ImportedRanking:
    """`dataset` is the whole of `benchmark`. Raises on an id that is no item of its question's case."""
    paths, questions = files_at(settings.path, workspace), QuestionFinder(dataset.cases, dataset.gold)
    rows = chain.from_iterable(
        trec_rows(path, questions) if settings.format == "trec" else listed_rows(path, settings.columns, questions)
        for path in paths
    )
    asked = {question.id: (case, question.after) for case, question in dataset.questions()}
    finder = ItemFinder(benchmark, workspace)
    items: dict[str, list[int]] = {}
    places: dict[str, str] = {}
    matched, unmatched, repeating, reordered = False, [], [], []
    for row in rows:
        if row.question_id is None:
            unmatched.append(row.place)
            continue
        matched = True
        if row.ids is None:
            continue
        named = _positions(row, *asked[row.question_id], finder)
        ranked = list(dict.fromkeys(named))
        if items.setdefault(row.question_id, ranked) != ranked:
            earlier = places[row.question_id]
            raise MembenchError(f"{row.place}: {row.question_id} has another ranking at {earlier}; keep one")
        places.setdefault(row.question_id, row.place)
        repeating += [row.place] if len(ranked) < len(named) else []
        reordered += [row.place] if row.reordered else []
    check_matched(files_named(paths), settings.benchmark, matched=matched, unmatched=unmatched)
    return ImportedRanking(items, unmatched, repeating, reordered)


def _positions(row: RankedRow, case: CaseEntry, after: int | None, finder: ItemFinder) -> list[int]:
    if row.case_id and case.id not in (row.case_id, row.case_id.removesuffix(".0")):
        raise MembenchError(f"{row.place}: {row.question_id} is about the case `{case.id}`, not {row.case_id!r:.80}")
    positions = [finder.position(written, case, place) for written, place in row.ids or ()]
    if after is not None and (latest := max(positions, default=0)) > after:
        raise MembenchError(f"{row.place}: {row.question_id} is asked after item {after}, so it cannot have {latest}.")
    return positions
