"""A reader: a model, and the prompt that it is given on each benchmark."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from membench_assets.config import Names, Repeats, Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelSettings
from membench_assets.store.files import read_text
from membench_assets.templates import slots

SELF = "self"  # the reader of a system that returns its own answer

_SLOTS = {"context", "question", "date"}


class ReaderSettings(ModelSettings):
    # These say where a reader applies, and a prompt enters a recipe by its text, not by its file's name.
    OPERATIONAL = ModelSettings.OPERATIONAL | {"systems", "benchmarks", "prompt", "repeats"}

    systems: Names | None = None  #: the systems and imported rankings that it reads; by default all
    benchmarks: Names | None = None  #: those that it runs on; by default all
    prompt: str | dict[str, str] | None = None  #: a file, or one for each benchmark; by default the benchmark's
    repeats: Repeats = 1  #: independent runs

    def template(self, workspace: Workspace, benchmark: str, default: str) -> str:
        """The text of this reader's prompt on a benchmark whose own prompt is named `default`."""
        written = self.prompt.get(benchmark) if isinstance(self.prompt, dict) else self.prompt
        if written is None:
            return built_in_prompt(default)
        text = read_text(workspace.path(written)).strip()
        if "question" not in slots(text):
            raise MembenchError(f"{written} has no {{question}} slot.")
        if strange := sorted(slots(text) - _SLOTS):
            raise MembenchError(
                f"{written} has the slot {{{strange[0]}}}; a prompt's are {{context}}, {{question}}, {{date}}."
            )
        return text


def built_in_prompt(name: str) -> str:
    return (files("membench_assets") / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class Reader:
    name: str
    settings: ReaderSettings
    templates: dict[str, str]  # by benchmark: one for each that it reads

    def recipe(self, benchmark: str) -> dict[str, Any]:
        return {"settings": self.settings.recipe(), "prompt": self.templates[benchmark]}
