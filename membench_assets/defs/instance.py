"""The Dagster instance that the command line and the UI share, so that they have one history."""

import os
from importlib.resources import files
from pathlib import Path

import dagster as dg
from dotenv import dotenv_values, set_key
from filelock import FileLock

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.files import write_bytes

_HOME = ("data", "dagster")
# To capture output, Dagster sends the process's through `tail`, which delays and drops lines of a command's progress.
# The class is public, and Dagster's settings can name it only by this module.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def dagster_home(workspace: Workspace) -> Path:
    """The user's own `DAGSTER_HOME`, or else the project's, which is set up and named in its `.env`."""
    named = os.environ.get("DAGSTER_HOME")
    # One that ends like ours was written for another project, or for this one before it was moved.
    if named and Path(named).parts[-2:] != _HOME:
        if not Path(named).expanduser().is_dir():
            raise MembenchError(f"DAGSTER_HOME names {named}, which is not a folder.")
        return Path(named).expanduser().resolve()
    home = workspace.history
    if not (home / "dagster.yaml").exists():
        write_bytes(home / "dagster.yaml", (files(__package__) / "dagster.yaml").read_bytes())
    env = workspace.root / ".env"  # Dagster's own commands read it
    written = dotenv_values(env, encoding="utf-8-sig").get("DAGSTER_HOME")
    if not written or (written != str(home) and Path(written).parts[-2:] == _HOME):
        set_key(env.resolve(), "DAGSTER_HOME", str(home))
    return home


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    # Opening a new instance creates its tables, which two runs must not do at once.
    with FileLock(workspace.guard("dagster")):
        # Despite its name, `local_temp` keeps the folder that it is given. It is the public way to override a setting.
        return dg.DagsterInstance.local_temp(str(dagster_home(workspace)), {"compute_logs": _NO_CAPTURE})
