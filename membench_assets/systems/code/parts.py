"""The parts of membench that a user's class or an evolved pipeline is built from."""

from collections.abc import Iterable
from pathlib import Path

from membench_assets.moved import MOVED
from membench_assets.systems.code.search_path import find_in
from membench_assets.systems.code.sources import SourceFile

PACKAGE = __name__.partition(".")[0]
FOLDER = Path(__file__).parents[2]

_TOOLKIT = f"{PACKAGE}.toolkit"
# The rest is the harness, which is the same for every system and counts by the versions of its stages.
_PARTS = tuple(
    f"{PACKAGE}.{name}"
    for name in (
        "systems.baselines.",
        "systems.model_memories.",
        "systems.retrieval.",
        "systems.context",
        "templates",
        "tokens",
    )
)


def parts_behind(imported: Iterable[str]) -> dict[str, str]:
    """The hash of each part that these dotted names lead to, directly or through other parts."""
    hashes, waiting = {}, [name for name in imported if name.startswith(f"{PACKAGE}.")]
    homes = toolkit_homes() if waiting else {}
    while waiting:
        name = waiting.pop()
        parent, _, leaf = name.rpartition(".")
        if _TOOLKIT in (name, parent):
            waiting += [homes[leaf]] if leaf in homes else homes.values()
        for module in (MOVED.get(name, name), MOVED.get(parent, parent)):
            if module.startswith(_PARTS) and module not in hashes and (file := part_file(module)):
                hashes[module] = file.hash
                waiting += file.imports(module)
    return dict(sorted(hashes.items()))


def toolkit_homes() -> dict[str, str]:
    """The module behind each of the toolkit's names."""
    names = SourceFile.read(FOLDER / "toolkit.py").imports(_TOOLKIT)
    return {name: module for module, _, name in (one.rpartition(".") for one in names)}


def part_file(module: str) -> SourceFile | None:
    *folders, leaf = module.split(".")[1:]
    found = find_in([FOLDER.joinpath(*folders)], leaf)
    return SourceFile.read(found.file) if found and found.file else None
