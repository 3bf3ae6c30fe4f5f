"""Where a project keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from membench_assets.config.environment import load_env_file
from membench_assets.errors import MembenchError

CONFIG_NAME = "membench.yaml"


@dataclass(frozen=True)
class Workspace:
    """A project's folder. Nothing but `membench.yaml` has to exist in it beforehand."""

    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> Self:
        """Open `folder`, or else `MEMBENCH_PROJECT` or the current folder, and read its `.env`."""
        workspace = cls(Path(folder or os.environ.get("MEMBENCH_PROJECT") or ".").expanduser().resolve())
        if not workspace.config.is_file():
            raise MembenchError(
                f"There is no {CONFIG_NAME} in {workspace.root}. Go to a project's folder, "
                "set MEMBENCH_PROJECT, or start one with `membench init DIR`."
            )
        workspace.load_env()
        return workspace

    def load_env(self) -> None:
        """Read `MEMBENCH_ENV`, or else the project's `.env`. Variables that are already set win."""
        named = os.environ.get("MEMBENCH_ENV")
        file = Path(named).expanduser() if named else self.root / ".env"
        if named and not file.is_file():
            raise MembenchError(f"MEMBENCH_ENV names {file}, which is not a file.")
        try:
            load_env_file(file)
        except ValueError as error:
            raise MembenchError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error

    def path(self, written: str) -> Path:
        """Resolve a path from the config, which is relative to the project and may have either kind of slash."""
        return self.root / Path(written.replace("\\", "/")).expanduser()

    def shown(self, path: Path) -> str:
        """A path for messages and stored files: relative to the project where it lies inside it."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def guard(self, name: str) -> Path:
        """The path of the lock file called `name`."""
        return self.results / ".guards" / f"{name}.lock"

    @property
    def config(self) -> Path:
        return self.root / CONFIG_NAME

    @property
    def cache(self) -> Path:
        return self.root / "data" / "cache"

    @property
    def results(self) -> Path:
        return self.root / "data" / "results"

    @property
    def history(self) -> Path:
        """Dagster's instance."""
        return self.root / "data" / "dagster"

    @property
    def outputs(self) -> tuple[Path, ...]:
        """The folders that runs write to."""
        return self.splits, self.cache, self.results, self.history

    @property
    def splits(self) -> Path:
        return self.root / "splits"
