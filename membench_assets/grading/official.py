"""The authors' own prompts, taken out of a pinned Python file that is parsed but never run."""

import ast
from pathlib import Path

from pydantic import Field, PositiveInt

from membench_assets.config import Names, Settings, Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.download import Pin, fetch


class Download(Settings):
    url: str
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: PositiveInt
    variable: str
    prompts: Names  # a name for each string that the file assigns to `variable`, from the top down
    slots: dict[str, str]  # each slot, and the marker that stands for it; equal markers are taken in order

    def read(self, workspace: Workspace) -> dict[str, str]:
        path = fetch(Pin(self.url, self.sha256, f"judges/{self.sha256[:12]}.py.txt", self.size), workspace)
        texts = _strings_assigned(path, self.variable)
        if len(texts) != len(self.prompts):
            raise MembenchError(
                f"{path} assigns {len(texts)} strings to `{self.variable}`, but the protocol names {len(self.prompts)}."
            )
        return {name: self._with_slots(text, path) for name, text in zip(self.prompts, texts, strict=True)}

    def _with_slots(self, text: str, path: Path) -> str:
        for slot, marker in self.slots.items():
            if marker not in text:
                raise MembenchError(f"{path}: `{self.variable}` has no {marker} to stand for {{{slot}}}.")
            text = text.replace(marker, f"{{{slot}}}", 1)
        return text


def _strings_assigned(path: Path, variable: str) -> list[str]:
    try:
        module = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise MembenchError(f"{path} is not a Python file: {error}") from None
    found = {}
    for node in ast.walk(module):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str(text))) if name == variable:
                found[node.lineno] = text
    return [found[line] for line in sorted(found)]
