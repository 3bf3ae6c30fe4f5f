"""Source code from pinned Python packages. pip fetches them, so its index, proxy and certificates apply."""

import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.store.download import Pin, fetch
from membench_assets.types import Document


def wheel(name: str, version: str, sha256: str, size: int) -> Pin:
    """Pin a pure wheel: it holds the package's source, and unlike an sdist is fetched without running any."""
    return Pin(f"{name}=={version}", sha256, f"niah/packages/{name}-{version}-py3-none-any.whl", size)


def modules(pin: Pin, folder: str, workspace: Workspace) -> Iterator[Document]:
    """The Python files below one folder of a wheel."""
    with zipfile.ZipFile(fetch(pin, workspace, _pip_download)) as archive:
        for name in sorted(archive.namelist()):
            if name.startswith(f"{folder}/") and name.endswith(".py"):
                yield Document(name, archive.read(name).decode())


def _pip_download(pin: Pin, target: Path) -> None:
    say(f"Downloading {pin.url} with pip")
    advice = f"Save its wheel as {target}, or as {pin.mirror_path} in a folder that MEMBENCH_MIRROR names."
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        pip = [sys.executable, "-m", "pip", "--no-input", "--disable-pip-version-check"]
        command = [*pip, "download", "--no-deps", "--only-binary", ":all:", "--dest", folder, pin.url]
        done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise MembenchError(f"pip cannot download {pin.url} ({cause}). {advice}")
        fetched = next((file for file in Path(folder).glob("*.whl") if pin.matches(file)), None)
        if fetched is None:
            raise MembenchError(f"The {pin.url} that pip fetched lacks the pinned sha256 {pin.sha256}. {advice}")
        fetched.replace(target)
