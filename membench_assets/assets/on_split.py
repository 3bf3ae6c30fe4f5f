"""Where one system sits on one split: its keys and folder, and the door to held-out questions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from membench_assets.assets.datasets import Questions
from membench_assets.engine.spec import Key
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import Ledger, Look
from membench_assets.hygiene.locks import Lock
from membench_assets.store.files import fingerprint


@dataclass(frozen=True)
class SystemOnSplit:
    questions: Questions
    system: str
    lock: Lock | None = None

    def __post_init__(self) -> None:
        if (self.questions.split == "heldout") != (self.lock is not None):
            raise ValueError("only a lock sits on the held-out split, and it sits nowhere else")

    @property
    def key(self) -> Key:
        return (self.questions.split, self.system, *([self.lock.name] if self.lock else []))

    @property
    def folder(self) -> Path:
        return self.questions.folder.joinpath(*self.key[1:])

    def admit(self) -> None:
        """Refuse a lock that is no ticket."""
        workspace = self.questions.workspace
        if self.lock and (problem := self.lock.problem(Ledger(workspace))):
            raise MembenchError(
                f"{workspace.shown(self.lock.path(workspace))} {problem}, so it cannot run on held-out questions. "
                "Restore `splits/` from git, or start a new round with `membench lock`."
            )

    def look(self, system: Any, reader: Any = None, reader_name: str | None = None) -> dict[str, str]:
        """Enter in the ledger that these recipes are about to meet the questions. Returns facts for the manifest."""
        if self.questions.split == "tuning":
            return {}
        self.admit()
        line = Ledger(self.questions.workspace).record(self._look(system, reader, reader_name))
        return {"look": line.hash, **({"lock": self.lock.hash} if self.lock else {})}

    def has_looked(self, system: Any, reader: Any = None) -> bool:
        """Whether these recipes have met the held-out questions before, whatever became of their results."""
        if not self.lock:
            return False
        look, ledger = self._look(system, reader), Ledger(self.questions.workspace)
        earlier = ledger.looks(look.benchmark, look.dataset)
        return any((one.system_hash, one.reader_hash) == (look.system_hash, look.reader_hash) for one in earlier)

    def _look(self, system: Any, reader: Any, reader_name: str | None = None) -> Look:
        questions = self.questions
        return Look(
            questions.benchmark,
            questions.dataset.identity(),
            "heldout" if self.lock else "all",
            "run",
            fingerprint(system),
            reader and fingerprint(reader),
            self.system,
            self.lock.round if self.lock else None,
            reader_name,
        )
