"""The JSON lines of LongMemEval, of Holt and of SWE-bench's official harness."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from membench_assets.grading.scorers.patch import patch_in
from membench_assets.stages.exports.answered import Answered
from membench_assets.stages.imports.questions import LOCOMO_CATEGORIES, holt_ids
from membench_assets.store.files import fingerprint, write_rows
from membench_assets.types import Answer, Gold, Grade


def write_longmemeval(answered: Answered, folder: Path, name: str) -> list[Path]:
    """The hypothesis file that the authors' script grades, and for each judge the log that it would write."""

    def line(answer: Answer) -> dict[str, Any]:
        return {"question_id": answer.question_id, "hypothesis": answer.hypothesis}

    files = {f"{name}.jsonl": [line(answer) for _, answer in answered.rows()]}
    for judge, rows in answered.verdicts():
        files[f"{name}.jsonl.eval-results-{judge}"] = [
            line(answer) | {"autoeval_label": {"model": judge, "label": grade.label}} for _, answer, grade in rows
        ]
    return _write_lines(folder, files)


def write_holt(answered: Answered, folder: Path, name: str) -> list[Path]:
    """Holt's answer file, and a grade file for each judge. It has no ids for LoCoMo's adversarial questions."""
    ids = holt_ids(answered.dataset_cases, answered.dataset_gold)

    def key(gold: Gold) -> dict[str, Any]:
        is_qid = gold.rubric or gold.question_type in LOCOMO_CATEGORIES
        return {"qid" if is_qid else "question_id": ids[gold.question_id]}

    def verdict(gold: Gold, grade: Grade) -> dict[str, Any]:
        if grade.nuggets:
            return {"type": gold.question_type, "score": grade.score, "pass": grade.label, "nuggets": grade.nuggets}
        said = {"label": grade.label, "judge": grade.reason or ("yes" if grade.label else "no")}
        if gold.question_type in LOCOMO_CATEGORIES:
            return {"category": gold.question_type, **said}
        return {"question_type": gold.question_type, "abstention": gold.abstention, **said}

    files = {
        f"{name}.jsonl": [
            key(gold) | {"hypothesis": answer.hypothesis, "ok": True, "prompt_chars": answer.prompt_chars}
            for gold, answer in answered.rows()
            if gold.question_id in ids
        ]
    }
    for judge, rows in answered.verdicts():
        files[f"{name}.graded-{judge}.jsonl"] = [
            key(gold) | verdict(gold, grade) for gold, _, grade in rows if gold.question_id in ids
        ]
    return _write_lines(folder, files)


def write_swebench(answered: Answered, folder: Path, name: str) -> list[Path]:
    """A reply that holds no diff gives an empty patch, which the harness counts as not resolved."""
    patches = {gold.question_id: patch_in(answer.hypothesis or "") for gold, answer in answered.rows()}
    # New patches must not replace the file that an earlier report is about, nor meet the harness's cached results.
    name = f"{name}-{fingerprint(patches)[:8]}"
    lines = [{"instance_id": key, "model_name_or_path": name, "model_patch": patch} for key, patch in patches.items()]
    return _write_lines(folder, {f"{name}.jsonl": lines})


def _write_lines(folder: Path, files: Mapping[str, Sequence[Any]]) -> list[Path]:
    for name, lines in files.items():
        write_rows(folder / name, lines)
    return [folder / name for name in files]
