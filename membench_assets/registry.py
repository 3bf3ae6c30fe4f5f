"""Names that the config may use, each imported only when it is first asked for."""

import difflib
import pkgutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Generic, TypeVar, cast

from membench_assets.errors import MembenchError

T = TypeVar("T")


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is not known, with the nearest known name or else all of them."""
    names = sorted(known)
    if near := difflib.get_close_matches(name.lower(), names, n=1):
        return f"unknown {what} `{name}`; did you mean `{near[0]}`?"
    return f"unknown {what} `{name}`; " + (f"choose from {', '.join(names)}" if names else "there are none")


def check_known(what: str, known: Collection[str], *names: str) -> None:
    for name in names:
        if name not in known:
            raise MembenchError(unknown(what, name, known))


class Registry(Generic[T]):
    """Maps names to `module:attribute` below one package."""

    def __init__(self, what: str, package: str, entries: Mapping[str, str]) -> None:
        self._what = what
        self._package = package
        self._entries = entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> T:
        check_known(self._what, self._entries, name)
        return cast(T, pkgutil.resolve_name(f"{self._package}.{self._entries[name]}"))
