"""A judge protocol: a YAML file that holds the prompts, the verdicts that a judge may give, and their scores."""

import ast
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from membench_assets.config import ConfigFile, Names, Settings, Workspace
from membench_assets.errors import MembenchError
from membench_assets.grading.verdicts import canonical
from membench_assets.registry import check_known, unknown
from membench_assets.store.download import Pin, fetch
from membench_assets.templates import slots

OFFICIAL = "official"
SLOTS = ("question", "instruction", "gold", "reference", "nugget", "distractors", "history", "dialogue", "reply")

_PACKAGE = Path(__file__).parent.parent
# The wheel carries the folder inside the package; a checkout has it beside the package.
BUILT_IN = _PACKAGE / "judges" if (_PACKAGE / "judges").is_dir() else _PACKAGE.parent / "judges"

Share = Annotated[float, Field(ge=0, le=1)]


class Download(Settings):
    """The authors' own prompts, taken out of a pinned Python file that is parsed but never run."""

    url: str  #: the file's address, hash and bytes
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")  #: the file's address, hash and bytes
    size: PositiveInt  #: the file's address, hash and bytes
    variable: str  #: the variable that holds the prompts
    prompts: Names  #: a name for each string assigned to it, in order
    # Equal markers are taken in order.
    slots: dict[str, str]  #: maps each slot to its marker there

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


class Protocol(Settings):
    OPERATIONAL = frozenset({"source", "licence"})

    format: Literal[1] = 1  #: this file format's version
    source: str = ""  #: credit
    licence: str = ""  #: credit
    metric: str = Field(default="accuracy", pattern=r"^[a-z][a-z0-9_]*$")  #: the score's name
    #: one call grades the `answer`, a `nugget` of its rubric, or a `turn`. The score is their mean
    each: Literal["answer", "nugget", "turn"] = "answer"
    pass_at: Share | None = None  #: the lowest passing score
    # A `reason` in the reply is kept.
    json_key: str | None = None  #: ask for JSON, with the verdict under this key
    verdicts: dict[str, Share] = Field(min_length=2)  #: maps each verdict to a score from 0 to 1
    keep_verdict: bool = False  #: label grades with the verdict, not true or false
    fence: bool = True  #: fence `{reply}`, `{dialogue}` and `{history}`, so that their text cannot escape
    #: the first that applies of `abstention`, the question's type, `distractors` and `default`. A null prompt leaves
    #: its questions unscored
    prompts: dict[str, str | None] = Field(default_factory=dict)
    download: Download | None = None  #: take the prompts from a pinned Python file, which is never run

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if len({canonical(verdict) for verdict in self.verdicts}) < len(self.verdicts):
            raise ValueError("two of the `verdicts` differ only in case or notation")
        if not (self.download or any(self.prompts.values())):
            raise ValueError("give at least one prompt, as `prompts: {default: ...}`")
        for name, prompt in self.prompts.items():
            if prompt is None:
                continue
            if extra := sorted(slots(prompt).difference(SLOTS)):
                raise ValueError(f"the prompt `{name}` has an {unknown('slot', extra[0], SLOTS)}")
            if "reply" not in slots(prompt):
                raise ValueError(f"the prompt `{name}` has no {{reply}}, so the judge would not see the answer")
            if ("nugget" in slots(prompt)) != (self.each == "nugget"):
                raise ValueError(f"the prompt `{name}` needs {{nugget}} exactly when `each` is `nugget`")
        return self

    def all_prompts(self, workspace: Workspace) -> dict[str, str | None]:
        """The file's own prompts, with the authors' if it names a download."""
        return {**(self.download.read(workspace) if self.download else {}), **self.prompts}


def find_protocol(written: str | None, default: str | None, workspace: Workspace) -> Path:
    """The file that a judge's `protocol` means, given the benchmark's own.

    A name is looked for in the project's `judges/`, then among the built-in ones.
    """
    if written and written.lower().endswith((".yaml", ".yml")):
        if not workspace.path(written).is_file():
            raise MembenchError(f"the protocol file {workspace.path(written)} does not exist")
        return workspace.path(written)
    folders = (BUILT_IN, workspace.root / "judges")
    files = {path.stem: path for folder in folders for path in sorted(folder.glob("*.y*ml"))}
    name = written or default
    if name is None:
        raise MembenchError("the benchmark has no protocol of its own; set `protocol`, for example to `fact-match`")
    if name == OFFICIAL:
        name = f"{default}-{OFFICIAL}"
        if name not in files:
            raise MembenchError("no official prompt is pinned for this benchmark; name another `protocol`")
    check_known("protocol", files, name)
    return files[name]


def read_protocol(path: Path) -> Protocol:
    file = ConfigFile(path)
    with file.at():
        return Protocol.model_validate(file.data)
