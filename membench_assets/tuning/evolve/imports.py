"""Reads and rewrites the `from membench_assets... import` statements of a pipeline's source."""

import ast
from pathlib import Path

from membench_assets import toolkit
from membench_assets.moved import MOVED
from membench_assets.store.files import read_text
from membench_assets.systems.code.parts import toolkit_homes

_TOOLKIT = Path(toolkit.__file__)


def with_toolkit_import(source: str) -> str:
    """Replace a built-in system's imports of membench with one import from `toolkit`."""
    statements, lines = _statements(source), _other_lines(source)
    names = "".join(f"    {name},\n" for name in sorted(alias.name for one in statements for alias in one.names))
    lines.insert(statements[0].lineno - 1, f"from {toolkit.__name__} import (\n{names})\n")
    return "".join(lines)


def reference_code(source: str) -> dict[str, str]:
    """The code of each module of `systems` that the source uses, by the names that it imports from there.

    The code's own imports of membench are left out, so that a model does not copy paths that may move.
    """
    homes = toolkit_homes()
    names: dict[Path, list[str]] = {}
    for statement in _statements(source):
        for alias in statement.names:
            module = str(homes.get(alias.name) if statement.module == toolkit.__name__ else statement.module)
            file = _TOOLKIT.parents[1].joinpath(*MOVED.get(module, module).split(".")).with_suffix(".py")
            if module.startswith("membench_assets.systems.") and file.is_file():
                names.setdefault(file, []).append(alias.name)
    return {", ".join(imported): "".join(_other_lines(read_text(file))) for file, imported in names.items()}


def _statements(source: str) -> list[ast.ImportFrom]:
    statements = (node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom))
    return [one for one in statements if (one.module or "").startswith("membench_assets.")]


def _other_lines(source: str) -> list[str]:
    imports = {number for one in _statements(source) for number in range(one.lineno, (one.end_lineno or 0) + 1)}
    return [line for number, line in enumerate(source.splitlines(keepends=True), 1) if number not in imports]
