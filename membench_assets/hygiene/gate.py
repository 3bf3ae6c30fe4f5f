"""The one way by which held-out questions, golds and answers reach a system or a person. It counts each look."""

import re
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from msgspec import structs

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import Lock
from membench_assets.hygiene.snapshots import without_text
from membench_assets.reporting.results import Entry, Reading, SplitResults
from membench_assets.reporting.statistics.blind import blind_tallies
from membench_assets.store.files import fingerprint
from membench_assets.types import Split

T = TypeVar("T")

_KIND_OF_ERROR = re.compile(r"^[\w.]*?\b([A-Z]\w*(?:Error|Exception|Failed|Fault|Recall))\b|\b(HTTP [45]\d\d)\b")


@dataclass(frozen=True)
class Gate:
    """The gate to one split. Use of `all` is recorded too, since its questions may be held out later."""

    workspace: Workspace
    benchmark: str
    dataset: str  # see `dataset_id`
    split: Split

    def admit(self, lock: Lock | None) -> None:
        """Raise unless the ledger records this lock unchanged."""
        if lock and (problem := lock.problem(Ledger(self.workspace))):
            raise MembenchError(
                f"{self.workspace.shown(lock.path(self.workspace))} {problem}, so it cannot run on held-out questions. "
                "Restore `splits/` from git, or start a new round with `membench lock`."
            )

    def count_run(
        self,
        lock: Lock | None,
        system: Any,
        reader: Any,
        *,
        system_name: str,
        reader_name: str | None,
        overwrite: str | None = None,
    ) -> dict[str, str]:
        """Call before a system's and a reader's recipes meet the questions. Returns facts for the manifest.

        On the held-out split, each `overwrite` is another look.
        """
        self.admit(lock)
        if self.split == "tuning":
            return {}
        look = Look(
            self.benchmark, self.dataset, self.split, "run", fingerprint(system), reader and fingerprint(reader)
        )
        look = structs.replace(look, system=system_name, reader=reader_name)
        look = structs.replace(look, round=lock.round, overwrite=overwrite) if lock else look
        return self._count(look, lock)

    def count_import(
        self,
        name: str,
        content: Any,
        reader: Any = None,
        reader_name: str | None = None,
        overwrite: str | None = None,
    ) -> dict[str, str]:
        """Its answers or its ranking tell one import from another, whatever its name, file or layout.

        A ranking is another look with each `reader`, and on the held-out split with each `overwrite`.
        """
        if self.split == "tuning":
            return {}
        hashes = fingerprint(content), reader and fingerprint(reader)
        look = Look(self.benchmark, self.dataset, self.split, "import", *hashes, system=name, reader=reader_name)
        return self._count(structs.replace(look, overwrite=overwrite) if self.split == "heldout" else look)

    def reveal(self, results: SplitResults) -> SplitResults:
        """The results with their text, for a person. It is one look for each set of rounds."""
        rounds = fingerprint([[entry.system, entry.round] for entry in results.entries])
        return self.show(replace(results, revealed=True), rounds)

    def show(self, content: T, occasion: str) -> T:
        """Hand `content` to a person. On the held-out split, that is one look for each different `occasion`."""
        if self.split == "heldout":
            self._count(Look(self.benchmark, self.dataset, self.split, "read", occasion))
        return content

    def _count(self, look: Look, lock: Lock | None = None) -> dict[str, str]:
        ledger = Ledger(self.workspace)
        if look.overwrite:
            return {"look": ledger.record(look).hash, "overwrite": look.overwrite}
        earlier = (line for line in ledger.lines if isinstance(line.event, Look) and _repeats(look, line.event, lock))
        return {"look": (next(earlier, None) or ledger.record(look)).hash}


def _repeats(look: Look, earlier: Look, lock: Lock | None) -> bool:
    if lock and lock.format == 1:  # its looks hashed prices too, but a lock has only one configuration
        look = structs.replace(look, system_hash=earlier.system_hash, reader_hash=earlier.reader_hash)
        return look == structs.replace(earlier, overwrite=None)
    return look.identity == structs.replace(earlier.identity, overwrite=None)


def withhold(results: SplitResults) -> SplitResults:
    """Held-out results without the text of their histories, questions, golds and answers. Every figure is the same."""
    if results.readable:
        return results
    cases = [
        structs.replace(case, questions=tuple(one.without_text(dated=True) for one in case.questions))
        for case in results.cases
    ]
    results = replace(results, cases=cases, history=lambda _: (), blind=blind_tallies(results))
    if results.is_needle_test:  # its charts are computed from the replies, and its needles are in the config
        return results
    gold = [
        structs.replace(one, answers=(), rubric=(), details={}, erratum=one.erratum and "listed")
        for one in results.gold
    ]
    return replace(results, gold=gold, entries=list(map(withheld_entry, results.entries)))


def withheld_error(error: str, revealed_by: str | None = "membench run --heldout") -> str:
    """An error on a held-out question, by its class and HTTP status alone."""
    kinds = ", ".join(dict.fromkeys("".join(found) for found in _KIND_OF_ERROR.findall(error))) or "an error"
    remedy = f": `{revealed_by}` shows it, and counts a look" if revealed_by else ""
    return f"{kinds}. Its text may quote held-out data{remedy}."


def withheld_entry(entry: Entry) -> Entry:
    recalls = [structs.replace(without_text(one), answer=None) for one in entry.recalls]
    readings, further = list(map(_withheld_reading, entry.readings)), list(map(withheld_entry, entry.further))
    return replace(entry, recalls=recalls, readings=readings, further=further)


def _withheld_reading(reading: Reading) -> Reading:
    answers = [structs.replace(one, hypothesis=None, follow_ups=()) for one in reading.answers]
    gradings = [
        replace(grading, grades=[structs.replace(one, reason=None) for one in grading.grades])
        for grading in reading.gradings
    ]
    return replace(reading, answers=answers, gradings=gradings)
