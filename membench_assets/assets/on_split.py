"""One system on one split: its asset keys, its folder, and on the held-out split its lock."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from membench_assets.assets.datasets import Questions
from membench_assets.config import repeat_name
from membench_assets.engine.spec import Key
from membench_assets.hygiene.locks import Lock


def with_repeats(recipe: Any, repeats: int) -> Any:
    """All the repeats are one look. Another number of them gives another score, and so is another look."""
    return [recipe, repeats] if repeats > 1 else recipe


@dataclass(frozen=True)
class SystemOnSplit:
    questions: Questions
    system: str
    lock: Lock | None = None
    repeats: int = 1  # of the system
    repeat: int = 1  # which one this is. A reader's may go beyond the system's

    def __post_init__(self) -> None:
        if (self.questions.split == "heldout") != (self.lock is not None):
            raise ValueError("a system has a lock on the held-out split, and on no other")

    @property
    def key(self) -> Key:
        repeat = [repeat_name(self.repeat)] if self.repeat > 1 else []
        return (self.questions.split, self.system, *([self.lock.name] if self.lock else []), *repeat)

    @property
    def folder(self) -> Path:
        return self.questions.folder.joinpath(*self.key[1:])

    def look(
        self, system: Any, reader: Any = None, reader_name: str | None = None, overwrite: str | None = None
    ) -> dict[str, str]:
        """Count a run of these recipes, also against any benchmark that holds these questions out."""
        system = with_repeats(system, self.repeats)
        for gate, _ in self.questions.held_out_elsewhere():
            replace(gate, split="all").count_run(None, system, reader, system_name=self.system, reader_name=reader_name)
        return self.questions.gate.count_run(
            self.lock, system, reader, system_name=self.system, reader_name=reader_name, overwrite=overwrite
        )
