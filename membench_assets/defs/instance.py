"""The Dagster instance that the command line and the UI share, so that they have one history."""

import os
from importlib.resources import files
from pathlib import Path

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from dagster._serdes import ConfigurableClassData
from dotenv import dotenv_values, set_key

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.files import write_bytes

_HOME = ("data", "dagster")


def dagster_home(workspace: Workspace) -> Path:
    """The user's own `DAGSTER_HOME`, or else the project's, which is set up and named in its `.env`."""
    named = os.environ.get("DAGSTER_HOME")
    # One that ends like ours was written for another project, or for this one before it was moved.
    if named and Path(named).parts[-2:] != _HOME:
        if not Path(named).expanduser().is_dir():
            raise MembenchError(f"DAGSTER_HOME names {named}, which is not a folder.")
        return Path(named).expanduser().resolve()
    home = workspace.root.joinpath(*_HOME)
    if not (home / "dagster.yaml").exists():
        write_bytes(home / "dagster.yaml", (files(__package__) / "dagster.yaml").read_bytes())
    env = workspace.root / ".env"  # Dagster's own commands read it
    written = dotenv_values(env, encoding="utf-8-sig").get("DAGSTER_HOME")
    if not written or (written != str(home) and Path(written).parts[-2:] == _HOME):
        set_key(env.resolve(), "DAGSTER_HOME", str(home))
    return home


def open_instance(ref: InstanceRef) -> dg.DagsterInstance:
    """Dagster captures a step's output by redirecting the whole process's, which steps in threads cannot share."""
    no_capture = ConfigurableClassData("dagster._core.storage.noop_compute_log_manager", "NoOpComputeLogManager", "{}")
    return dg.DagsterInstance.from_ref(ref._replace(compute_logs_data=no_capture))


def project_instance(workspace: Workspace) -> InstanceRef:
    return InstanceRef.from_dir(str(dagster_home(workspace)))
