"""Reads a `.env` file into the environment, so that an edit of it also reaches the children of a long-lived process."""

import hashlib
import json
import os
import threading
from pathlib import Path

from dotenv import dotenv_values, load_dotenv

# For each file, a hash of each value that it has given. Children inherit this with the values themselves.
_GIVEN = "MEMBENCH_ENV_GIVEN"

_loading = threading.Lock()  # Dagster runs sensors in threads


def load_env_file(file: Path) -> None:
    """Variables that are already set win, unless this same file set them."""
    with _loading:
        _load(file)


def _load(file: Path) -> None:
    given = json.loads(os.environ.get(_GIVEN, "{}"))
    for name, value in given.pop(str(file), {}).items():
        if name in os.environ and _hash(os.environ[name]) == value:
            del os.environ[name]
    load_dotenv(file, encoding="utf-8-sig")
    # By value, since Dagster's commands have read the file before membench does.
    written = dotenv_values(file, encoding="utf-8-sig").items()
    if own := {name: _hash(value) for name, value in written if value is not None and os.environ.get(name) == value}:
        os.environ[_GIVEN] = json.dumps(given | {str(file): own})


def _hash(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:16]
