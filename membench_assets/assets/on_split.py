"""One system on one split: its asset keys, its folder, and on the held-out split its lock."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from membench_assets.assets.datasets import Questions
from membench_assets.engine.spec import Key
from membench_assets.hygiene.locks import Lock


@dataclass(frozen=True)
class SystemOnSplit:
    questions: Questions
    system: str
    lock: Lock | None = None

    def __post_init__(self) -> None:
        if (self.questions.split == "heldout") != (self.lock is not None):
            raise ValueError("a system has a lock on the held-out split, and on no other")

    @property
    def key(self) -> Key:
        return (self.questions.split, self.system, *([self.lock.name] if self.lock else []))

    @property
    def folder(self) -> Path:
        return self.questions.folder.joinpath(*self.key[1:])

    def look(self, system: Any, reader: Any = None, reader_name: str | None = None) -> dict[str, str]:
        return self.questions.gate.count_run(
            self.lock, system, reader, system_name=self.system, reader_name=reader_name
        )
