"""A user's own folder of text files."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from membench_assets.benchmarks.needles.haystacks import NeedleHaystack
from membench_assets.config import Names, Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.files import read_text
from membench_assets.types import Document

MAX_BYTES = 32 << 20  # several times the longest context
MAX_FILES = 50_000


class Folder(NeedleHaystack):
    # Hidden files are left out.
    path: str  #: UTF-8 files, up to 32 MiB and 50,000 files
    include: Names = ("*.txt", "*.md", "*.rst", "*.py")  #: patterns of the files to read

    def files(self, workspace: Workspace) -> Sequence[Path]:
        root = workspace.path(self.path)
        if not root.is_dir():
            raise MembenchError(f"The haystack {root} is not a folder.")
        found, size = [], 0
        for file in self._included(root, workspace):
            found.append(file)
            size += file.stat().st_size
            if size > MAX_BYTES or len(found) > MAX_FILES:
                raise MembenchError(
                    f"The haystack {root} passes the limit of {MAX_BYTES >> 20} MiB or {MAX_FILES:,} files. "
                    "Name a smaller folder, or narrow `include`."
                )
        if not size:
            raise MembenchError(f"The haystack {root} has no text in files named {', '.join(self.include)}.")
        return sorted(found, key=Path.as_posix)

    def documents(self, workspace: Workspace) -> Iterator[Document]:
        root = workspace.path(self.path)
        for file in self.files(workspace):
            text = read_text(file)
            if "\0" in text:
                raise MembenchError(f"{file} is not UTF-8 text. Save it as UTF-8, or leave it out with `include`.")
            yield Document(file.relative_to(root).as_posix(), text)

    def _included(self, root: Path, workspace: Workspace) -> Iterator[Path]:
        """The files that match `include`, except hidden ones, which may hold keys, and those that membench writes."""
        written = {workspace.cache, workspace.results, workspace.splits}
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if not name.startswith(".") and Path(folder, name) not in written]
            for file in (Path(folder, name) for name in names if not name.startswith(".")):
                name = file.relative_to(root).as_posix().lower()
                if any(fnmatchcase(name, pattern.lower()) for pattern in self.include) and file.is_file():
                    yield file
