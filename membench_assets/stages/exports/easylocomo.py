"""EasyLocomo's three files: predictions, sums and a summary. The first two are also the official LoCoMo layout."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.stages.exports.answered import Answered
from membench_assets.stages.imports.questions import LOCOMO_CATEGORIES
from membench_assets.store.files import write_json
from membench_assets.types import Gold, Item

_CAPTION = re.compile(r" \[image: .*\]\Z", re.DOTALL)
_BUCKET_CHARS = 1000


@dataclass(frozen=True)
class _Scored:
    question_type: str
    f1: float
    evidence_ends: Sequence[int]  # where each evidence turn ends, in characters from the conversation's start


def write_easylocomo(answered: Answered, folder: Path, name: str) -> list[Path]:
    """`name` is the model's, as in the files' keys. A question without a score is listed, but not counted."""
    if "metrics" not in answered.grades or any(gold.question_type not in LOCOMO_CATEGORIES for gold in answered.gold):
        raise MembenchError("EasyLocomo's format holds only LoCoMo's questions, with their F1.")
    rows = zip(answered.gold, answered.answers, answered.grades["metrics"], strict=True)
    by_id = {row[0].question_id: row for row in rows}
    samples, scores = [], []
    for case in answered.dataset_cases:
        graded = [(question, *by_id[question.id]) for question in case.questions if question.id in by_id]
        if not graded:
            continue
        history = answered.history(case)
        turn_ids = _turn_ids(history)
        ends = list(accumulate(len(f"{item.speaker}: {_CAPTION.sub('', item.text)}\n") for item in history))
        entries = []
        for question, gold, answer, grade in graded:
            entries.append({"question": question.text, **_gold_fields(gold, turn_ids)})
            if grade.score is not None:
                f1 = round(grade.score, 3)
                entries[-1] |= {f"{name}_prediction": answer.hypothesis, f"{name}_f1": f1}
                scores.append(_Scored(gold.question_type, f1, [ends[item] for item in gold.evidence]))
        samples.append({"sample_id": case.id, "qa": entries})

    files = {"qa": samples, "qa_stats": {name: _stats(scores)}, "qa_summary": _summary(scores, len(by_id))}
    stem = re.sub(r"[^\w.-]", "_", name)
    for suffix, content in files.items():
        write_json(folder / f"{stem}_{suffix}.json", content)
    return [folder / f"{stem}_{suffix}.json" for suffix in files]


def _turn_ids(history: Sequence[Item]) -> list[str]:
    sessions = groupby(history, key=lambda item: item.session)
    return [f"D{session + 1}:{turn}" for session, items in sessions for turn, _ in enumerate(items, start=1)]


def _gold_fields(gold: Gold, turn_ids: Sequence[str]) -> dict[str, Any]:
    answer = {"adversarial_answer": gold.details.get("trap")} if gold.abstention else {"answer": "".join(gold.answers)}
    evidence = [*(turn_ids[item] for item in gold.evidence), *gold.unresolved_evidence]
    return {**answer, "evidence": evidence, "category": LOCOMO_CATEGORIES[gold.question_type]}


def _by_type(scores: Iterable[_Scored]) -> dict[str, list[_Scored]]:
    """The scores of each type that has any, in the order of LoCoMo's categories."""
    in_order = sorted(scores, key=lambda one: LOCOMO_CATEGORIES[one.question_type])
    return grouped(in_order, lambda one: one.question_type)


def _tally(scores: Iterable[_Scored], key: Callable[[_Scored], int]) -> tuple[dict[int, int], dict[int, float]]:
    groups = grouped(scores, key)
    counts = {number: len(some) for number, some in groups.items()}
    return counts, {number: round(sum(one.f1 for one in some), 3) for number, some in groups.items()}


def _stats(scores: Sequence[_Scored]) -> dict[str, Any]:
    """Counts and sums by category, by the place of the first evidence, and by how far multi-hop evidence spreads."""
    counts, sums = _tally(scores, lambda one: LOCOMO_CATEGORIES[one.question_type])
    placed = _by_type(one for one in scores if one.evidence_ends)
    by_place = {
        LOCOMO_CATEGORIES[kind]: _tally(some, lambda one: math.ceil(min(one.evidence_ends) / _BUCKET_CHARS))
        for kind, some in placed.items()
    }
    spread_counts, spread_sums = _tally(
        placed.get("multi-hop", ()),
        lambda one: math.ceil((max(one.evidence_ends) - min(one.evidence_ends)) / _BUCKET_CHARS),
    )
    return {
        "category_counts": counts,
        "cum_accuracy_by_category": sums,
        "category_counts_by_memory": {number: tally[0] for number, tally in by_place.items()},
        "cum_accuracy_by_category_by_memory": {number: tally[1] for number, tally in by_place.items()},
        "context_length_counts": spread_counts,
        "cum_accuracy_by_context_length": spread_sums,
    }


def _summary(scores: Sequence[_Scored], total: int) -> dict[str, Any]:
    """As in EasyLocomo, `overall` pools all five categories. Unlike there, 3 is open-domain and 4 single-hop."""

    def mean(some: Sequence[_Scored]) -> float | None:
        return round(sum(one.f1 for one in some) / len(some), 4) if some else None

    by_type = _by_type(scores).items()
    return {
        "categories": {kind.capitalize(): {"count": len(some), "accuracy": mean(some)} for kind, some in by_type},
        "overall": {"total_questions": len(scores), "accuracy": mean(scores), "unscored": total - len(scores)},
    }
