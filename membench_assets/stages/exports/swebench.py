"""The predictions that SWE-bench's official harness tests."""

from pathlib import Path

from membench_assets.grading.scorers.patch import patch_in
from membench_assets.stages.exports.answered import Answered
from membench_assets.store.files import fingerprint, write_rows


def write_swebench(answered: Answered, folder: Path, name: str) -> list[Path]:
    """A reply that holds no diff gives an empty patch, which the harness counts as not resolved."""
    patches = {gold.question_id: patch_in(answer.hypothesis or "") for gold, answer in answered.rows()}
    # New patches must not replace the file that an earlier report is about, nor meet the harness's cached results.
    name = f"{name}-{fingerprint(patches)[:8]}"
    path = folder / f"{name}.jsonl"
    write_rows(path, ({"instance_id": key, "model_name_or_path": name, "model_patch": patches[key]} for key in patches))
    return [path]
