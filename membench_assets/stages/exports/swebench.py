"""The predictions that SWE-bench's official harness tests."""

from pathlib import Path

from membench_assets.grading.scorers.patch import patch_in
from membench_assets.stages.exports.answered import Answered
from membench_assets.store.files import write_rows


def write_swebench(answered: Answered, folder: Path, name: str) -> list[Path]:
    """A reply that holds no diff gives an empty patch, which the harness counts as not resolved."""
    path = folder / f"{name}.jsonl"
    lines = (
        {"instance_id": gold.question_id, "model_name_or_path": name, "model_patch": patch_in(answer.hypothesis or "")}
        for gold, answer in answered.rows()
    )
    write_rows(path, lines)
    return [path]
