"""A file of code: its hash, which leaves out comments and layout, and what it imports."""

import ast
import hashlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from membench_assets.errors import MembenchError
from membench_assets.store.manifest import cached_hash

IMPORT_FUNCTIONS = ("import_module", "__import__")
_LAYOUT = ("ctx", "kind", "type_comment", "type_ignores")  # fields of a node that mean nothing


@dataclass(frozen=True)
class SourceFile:
    path: Path
    content: bytes  # of an extension module or an archive, its sha256

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, path.read_bytes() if path.suffix == ".py" else cached_hash(path).encode())

    @property
    def hash(self) -> str:
        return self._outline.hash

    @property
    def names(self) -> frozenset[str]:
        """Every name and attribute that it mentions."""
        return self._outline.names

    def tree(self) -> ast.Module:
        try:
            return _parse(self.content)
        except (SyntaxError, ValueError) as error:
            line, problem = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise MembenchError(f"{self.path}:{line}: not valid Python: {problem}") from None

    def check(self) -> None:
        if self.path.suffix == ".py" and not self._outline.parsed:
            self.tree()

    def imports(self, module: str, *, by_call: bool = True) -> Iterator[str]:
        """Every name that might be a module that it imports, at the top or inside a function."""
        package = module.split(".") if self.path.stem == "__init__" else module.split(".")[:-1]
        for level, name in self._outline.imports:
            yield ".".join([*(package[: len(package) - level + 1] if level else ()), name])
        yield from self._outline.called if by_call else ()

    @cached_property
    def _outline(self) -> "_Outline":
        return _outline(self.content)


@dataclass(frozen=True)
class _Outline:
    hash: str
    parsed: bool = False
    imports: tuple[tuple[int, str], ...] = ()  # each with its number of leading dots
    called: tuple[str, ...] = ()  # as in `import_module("name")`
    names: frozenset[str] = frozenset()


def _parse(content: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(content)


@lru_cache(maxsize=1 << 13)
def _outline(content: bytes) -> _Outline:
    try:
        tree = _parse(content)
    except (SyntaxError, ValueError, RecursionError):  # such as a library's file for another Python
        return _Outline(hashlib.sha256(content).hexdigest())
    words: list[str] = []
    imports, called, names = [], [], set()
    for node in _spelt(tree, words):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                names.add(name)
            case ast.Import():
                imports += [(0, alias.name) for alias in node.names]
            case ast.ImportFrom():
                imports += [(node.level, ".".join(filter(None, (node.module, one.name)))) for one in node.names]
            case ast.Call(ast.Name(id=name) | ast.Attribute(attr=name), [ast.Constant(str(module)), *_]):
                called += [module] if name in IMPORT_FUNCTIONS and not module.startswith(".") else []
    digest = hashlib.sha256(" ".join(words).encode()).hexdigest()
    return _Outline(digest, True, tuple(imports), tuple(called), frozenset(names))


def _spelt(tree: ast.AST, words: list[str]) -> Iterator[ast.AST]:
    """Yield each node, and spell it into `words`. Unlike `ast.dump`, no empty field is spelt: new Pythons add those."""
    waiting: list[object] = [tree]
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.AST):
            yield part
            fields = {name: value for name, value in ast.iter_fields(part) if value not in (None, [])}
            fields = {name: fields[name] for name in sorted(fields) if name not in _LAYOUT}
            words.append(f"{type(part).__name__}({','.join(fields)})")
            waiting += fields.values()
        elif isinstance(part, list):
            words.append(f"[{len(part)}]")
            waiting += part
        else:
            words.append(hex(part) if type(part) is int else ascii(part))
