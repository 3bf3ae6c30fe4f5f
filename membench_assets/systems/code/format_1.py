"""Lets code keep the name that format 1 gave it, so that its results, caches, looks and locks stay valid.

Format 1 hashed the bytes of the project's modules, and nothing else. An upgrade notes in `splits/` which code that name
stood for. While the code stays so, comments aside, recipes go on using the name.
"""

import uuid
from typing import Any

from msgspec import Struct

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.store.files import read_json, write_json

Code = dict[str, Any]


class _Alias(Struct, frozen=True):
    made: str
    former: Code
    code: Code


def as_named(code: Code, workspace: Workspace) -> Code:
    """The name of this code in recipes."""
    return next((one.former for one in _aliases(workspace) if one.code == code), code)


def as_meant(named: Code, workspace: Workspace) -> Code:
    """The code behind a name."""
    return next((one.code for one in _aliases(workspace) if one.former == named), named)


def keep_name(former: Code, code: Code, workspace: Workspace) -> None:
    if as_meant(former, workspace) == former:
        # Each has a file name of its own, so that two branches can both upgrade and merge.
        write_json(workspace.splits / "format-1" / f"{uuid.uuid4().hex[:12]}.json", _Alias(now(), former, code))


def _aliases(workspace: Workspace) -> list[_Alias]:
    """A name stands for the code that it was first found with."""
    found = sorted((read_json(path, _Alias) for path in workspace.splits.glob("format-1/*.json")), key=lambda a: a.made)
    return [one for index, one in enumerate(found) if all(one.former != other.former for other in found[:index])]
