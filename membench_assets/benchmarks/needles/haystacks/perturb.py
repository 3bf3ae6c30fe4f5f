"""Changes names and numbers throughout some code, so that a model cannot answer from what it remembers."""

import re
from collections.abc import Iterable, Iterator, Mapping

from membench_assets.errors import MembenchError
from membench_assets.types import Document

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NUMBER = re.compile(r"(?<![\w.])\d+(?!\w|\.\d)", re.ASCII)
_NUMBER_KEY = re.compile(rf"(?:({_NAME.pattern}) *= *)?(\d+)", re.ASCII)


class Perturbation:
    """A map of changes, all made at once.

    A name changes wherever it stands: inside longer names, in comments and strings, and in any letter case.
    A number changes everywhere or, written as `name=300`, on the lines that hold that name.
    """

    def __init__(self, changes: Mapping[str, str]) -> None:
        self._names: dict[str, tuple[str, str]] = {}
        self._numbers: dict[str, dict[str, str]] = {}  # by old number, then by the name on its line
        for old, new in changes.items():
            if (number := _NUMBER_KEY.fullmatch(old)) and _NUMBER.fullmatch(new):
                self._numbers.setdefault(number[2], {})[(number[1] or "").lower()] = new
            elif _NAME.fullmatch(old) and _NAME.fullmatch(new):
                if old.lower() in self._names:
                    raise ValueError(f"`{old}` is listed twice; a name changes in every letter case")
                self._names[old.lower()] = (old, new)
            else:
                raise ValueError(f"`{old}: {new}` must map a name to a name, or `300` or `name=300` to a whole number")
        longest_first = sorted(self._names, key=len, reverse=True)
        self._old_name = re.compile("|".join(longest_first) or "(?!)", re.IGNORECASE | re.ASCII)
        for _, new in self._names.values():
            if left := self._old_name.search(new):
                raise ValueError(f"the new name `{new}` still holds `{left[0]}`, which is to be changed")

    def text(self, text: str) -> str:
        return self._old_name.sub(self._new_name, "\n".join(map(self._with_new_numbers, text.split("\n"))))

    def code(self, modules: Iterable[Document]) -> Iterator[Document]:
        """Change the modules, and check that each still compiles and that no two names became one."""
        originals: dict[str, str] = {}
        for module in modules:
            changed = Document(self.text(module.name), self.text(module.text))
            if left := self._old_name.search(changed.text):
                raise MembenchError(
                    f"With these `changes`, {changed.name} spells `{left[0]}` anew. Choose other names."
                )
            for name in _NAME.findall(module.text):
                new = self._old_name.sub(self._new_name, name)
                if originals.setdefault(new, name) != name:
                    raise MembenchError(f"These `changes` give `{originals[new]}` and `{name}` the one name `{new}`.")
            try:
                compile(changed.text, changed.name, "exec", dont_inherit=True)
            except SyntaxError as error:
                raise MembenchError(
                    f"With these `changes`, {changed.name}:{error.lineno} does not compile: {error.msg}. "
                    "A name also changes inside longer words, Python's keywords among them."
                ) from None
            yield changed

    def _new_name(self, found: re.Match[str]) -> str:
        old, new = self._names[found[0].lower()]
        for cased in (str, str.upper, str.lower, str.capitalize):
            if found[0] == cased(old):
                return str(cased(new))
        return new

    def _with_new_numbers(self, line: str) -> str:
        def changed(found: re.Match[str]) -> str:
            by_name = self._numbers.get(found[0], {})
            names = [name for name in by_name if name in line.lower()]
            return by_name[max(names, key=len)] if names else found[0]

        return _NUMBER.sub(changed, line)
