"""`membench draft`: its models from flags, the histories that it may read, and the file that it may replace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from membench_assets.adhoc.held_out import split_benchmarks
from membench_assets.adhoc.shorthand import model_entry
from membench_assets.assets.datasets import Dataset
from membench_assets.batching import grouped
from membench_assets.benchmarks.chats.histories import FromLogs, read_histories
from membench_assets.benchmarks.chats.writing import check_name, would_replace, write_cases
from membench_assets.config import Workspace, blaming
from membench_assets.engine.planning import open_planning
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.grading.judge import Judge, JudgeSettings
from membench_assets.hygiene.gate import Gate
from membench_assets.hygiene.ledger import dataset_id
from membench_assets.hygiene.splits import resolve_split
from membench_assets.llm import ModelSettings
from membench_assets.progress import say
from membench_assets.stages.drafting.checks import BlindCheck
from membench_assets.stages.drafting.drafts import Draft
from membench_assets.stages.drafting.history import History
from membench_assets.store.files import file_hash, fingerprint, write_text
from membench_assets.types import CaseEntry


def draft_models(
    workspace: Workspace,
    *,
    model: str,
    relay: str | None,
    reader_model: str | None,
    judge_model: str | None,
    max_context: int | None,
    max_tokens: int | None,
    max_workers: int | None,
) -> tuple[ModelSettings, BlindCheck]:
    """The model that drafts, and the check. All are at `relay` if it is given, so private chats go nowhere else."""

    def entry(flag: str, name: str, **settings: int | None) -> dict[str, object]:
        with blaming(flag, base_url="--relay"):
            return model_entry(name, relay, concurrency=max_workers, max_tokens=max_tokens, **settings)

    writer = ModelSettings.model_validate(entry("--model", model, max_context=max_context))
    reader = writer if reader_model is None else ModelSettings.model_validate(entry("--reader-model", reader_model))
    if judge_model is None:
        return writer, BlindCheck(reader)
    settings = JudgeSettings.model_validate(entry("--judge-model", judge_model))
    return writer, BlindCheck(reader, Judge(settings, workspace, None, "fact-match", {}))


def load_histories(paths: Sequence[Path], group_by: str | None, sessions: int | None) -> list[History]:
    """Raises now, before any call, what a run would raise later about a file that a person wrote."""
    records = read_histories(paths, group_by, sessions)
    histories = [History(record, number) for number, record in enumerate(records, start=1)]
    for first, *others in grouped(histories, lambda one: one.id).values():
        if others:
            raise others[0].record.error(f"the case id `{first.id}` is already used at {first.record.place}")
        if not isinstance(first.record, FromLogs):
            _ = first.case
    return histories


def not_held_out(
    histories: Sequence[History], paths: Sequence[Path], workspace: Workspace, *, heldout: bool, dry_run: bool
) -> list[History]:
    """Without those that a project holds out. With `heldout` they stay, and that project's ledger counts a look."""
    left_out: set[int] = set()
    for gate, held in _held_out(histories, paths, workspace):
        told = f"the project in {gate.workspace.root} holds out {len(held):,} of these cases in `{gate.benchmark}`"
        if not heldout:
            left_out.update(one.number for one in held)
            say(f"warning: {told}, so they are left out. --heldout drafts for them too, and counts as a look.")
            continue
        if not dry_run:
            gate.show(held, fingerprint(["draft", sorted(one.id for one in held)]))
        say(f"warning: {told}. Its ledger {'would count' if dry_run else 'counts'} this as a look.")
    if len(left_out) == len(histories):
        raise MembenchError("Every case is held out, so there is nothing to draft for.")
    return [one for one in histories if one.number not in left_out]


def _held_out(
    histories: Sequence[History], paths: Sequence[Path], workspace: Workspace
) -> Iterator[tuple[Gate, list[History]]]:
    """A history is known by its content too, which covers a copy, and the logs that it was made from."""
    for dataset, same in split_benchmarks(paths, workspace):
        # A project cannot load a file that has no questions yet.
        own = _cases(dataset, workspace, anew=same and any(one.questions for one in histories))
        if not own:
            continue
        ids = set(resolve_split(dataset.workspace, dataset.benchmark, dataset.settings, own).heldout)
        hashes = {case.history for case in own if case.id in ids}
        if held := [one for one in histories if (same and one.id in ids) or fingerprint(one.case.history) in hashes]:
            yield Gate(dataset.workspace, dataset.benchmark, dataset_id(own), "heldout"), held


def _cases(dataset: Dataset, workspace: Workspace, *, anew: bool) -> Sequence[CaseEntry]:
    if not anew:
        return dataset.read().cases if dataset.output.exists() else ()
    with open_planning(workspace, States()) as planning:
        return planning.read(dataset).cases


@dataclass(frozen=True)
class DraftFile:
    """The output. It replaces only a file that is, byte for byte, one that an earlier run wrote."""

    path: Path
    workspace: Workspace

    def check(self, inputs: Sequence[Path]) -> None:
        """Raise before any call is paid for."""
        check_name(self.path)
        if not self.path.exists():
            return
        if any(map(self.path.samefile, inputs)):
            raise MembenchError(f"{self.path} is also the input. Name another file with --output.")
        if not self._unedited(self.path):
            raise would_replace(self.path)
        for dataset, same in split_benchmarks([self.path], self.workspace):
            if same and dataset.output.exists():
                raise MembenchError(
                    f"The project in {dataset.workspace.root} has split {self.path} as `{dataset.benchmark}`, "
                    "so it is not replaced. Name another file with --output."
                )

    def write(self, histories: Sequence[History], drafts: Sequence[Draft], model: str) -> None:
        added = grouped(drafts, lambda draft: draft.history.number)
        rows = (one.with_questions([draft.row(model) for draft in added.get(one.number, ())]) for one in histories)
        write_text(self._receipt(write_cases(self.path, rows, self._unedited)), "")

    def _unedited(self, path: Path) -> bool:
        return self._receipt(file_hash(path)).exists()

    def _receipt(self, sha256: str) -> Path:
        return self.workspace.root / "written" / sha256
