"""What git knows about a project. Outside a repository, or without git, it knows nothing."""

import shutil
import subprocess
from pathlib import Path

from membench_assets.config import Workspace


def work_tree(folder: Path) -> Path | None:
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)


def commit_of(workspace: Workspace) -> tuple[str | None, bool | None]:
    """The commit that is checked out, and whether the tree is clean but for the files that membench writes."""
    written = (*map(workspace.shown, workspace.outputs), ".membench")
    paths = (":/", ":(top,exclude,glob)**/__pycache__/**", *(f":(exclude){name}" for name in written))
    lines = _git(workspace.root, "status", "--porcelain=v2", "--branch", "--untracked-files=normal", "--", *paths)
    commit = next((line.split()[-1] for line in lines if line.startswith("# branch.oid")), None)
    if commit in (None, "(initial)"):
        return None, None
    return commit, all(line.startswith("#") for line in lines)


def ever_committed(workspace: Workspace, folder: Path, *, anywhere: bool = False) -> set[str]:
    """The names of the files that commits put in `folder`: on this branch, or on any branch or stash."""
    options = ("--full-history", "--no-renames", "--diff-filter=A", "--name-only", "--format=", "--root")
    lines = _git(workspace.root, "log", "--all" if anywhere else "HEAD", *options, "--", workspace.shown(folder))
    return {line.rpartition("/")[2].rstrip('"') for line in lines if line}


def git_problem(workspace: Workspace) -> str | None:
    """Why git cannot be asked about a project that lies in a repository."""
    if work_tree(workspace.root) and not _git(workspace.root, "rev-parse", "--git-dir"):
        return "`git status` fails here" if shutil.which("git") else "git is not installed"
    return None


def _git(folder: Path, *arguments: str) -> list[str]:
    if not (work_tree(folder) and shutil.which("git")):
        return []
    done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True)
    return [] if done.returncode else done.stdout.decode(errors="replace").splitlines()
