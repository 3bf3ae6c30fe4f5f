"""A project as Dagster definitions, for a user's own code location."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from membench_assets.config import Workspace
from membench_assets.defs import BROKER, on_cluster
from membench_assets.errors import MembenchError

if TYPE_CHECKING:
    from membench_assets.defs.project import Definitions


def build_definitions(project: str | os.PathLike[str], key_prefix: str | Sequence[str] = "membench") -> "Definitions":
    """The assets, checks, jobs, schedule and sensors of the project in this folder, to merge into your own.

    Asset keys start with `key_prefix`, and so do the names of everything else, as in the job `membench_refresh`.
    """
    from membench_assets.defs.mount import Mount
    from membench_assets.defs.project import project_definitions

    prefix = tuple(key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix)
    if not prefix or not all(re.fullmatch(r"[A-Za-z]\w*", part, re.ASCII) for part in prefix):
        raise MembenchError(f"key_prefix: each part is a letter and then letters, digits or `_`, not {key_prefix!r}.")
    root = Workspace.find(Path(project)).root
    if on_cluster():
        raise MembenchError(f"{BROKER} is set, but membench's workers run only its own code location. Unset it here.")
    return project_definitions(Mount(root, prefix))
