"""Reads the reports of SWE-bench's official harness."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint
from membench_assets.store.records import read_records


class _Prediction(Struct):
    instance_id: str
    model_patch: str | None


class _Report(Struct):
    submitted_ids: set[str]
    resolved_ids: set[str]
    unresolved_ids: set[str]
    error_ids: set[str]  # mostly patches that do not apply, which the harness counts as not resolved
    infra_failure_ids: set[str] = set()


def read_verdicts(runs: Iterable[tuple[Path, Path]]) -> dict[str, dict[str, bool]]:
    """By instance, and by the fingerprint of a patch: whether it resolved the issue.

    A report names no patches, so each comes with its predictions. A verdict then cannot pass to another patch.
    """
    verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
    for predictions, path in runs:
        records = list(read_records(path))
        if len(records) != 1 or "resolved_ids" not in records[0].fields:
            raise MembenchError(f"{path} is not the harness's final report, the one file that has `resolved_ids`.")
        report = records[0].shaped(_Report)
        rows = (record.shaped(_Prediction) for record in read_records(predictions))
        patches = {row.instance_id: row.model_patch or "" for row in rows}
        if odd := report.submitted_ids ^ patches.keys():
            raise MembenchError(f"{path} is not the report on {predictions}: only one of them has `{min(odd)}`.")
        tested = (report.resolved_ids | report.unresolved_ids | report.error_ids) - report.infra_failure_ids
        for instance in sorted(tested & patches.keys()):
            verdicts[instance][fingerprint(patches[instance])] = instance in report.resolved_ids
    return verdicts
