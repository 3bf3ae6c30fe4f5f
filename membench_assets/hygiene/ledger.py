"""The append-only record of splits, locks, looks and scores. Each entry is a file, so that git merges two ledgers."""

import heapq
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Event, Line, Locked, Look, Scored, SplitDeclared
from membench_assets.store.files import fingerprint, newer_format, read_text, write_bytes, write_json
from membench_assets.store.git import ever_committed
from membench_assets.types import CaseEntry

FORMAT = 2

E = TypeVar("E", SplitDeclared, Locked, Look, Scored)

_SHORT = 16  # characters of an entry's hash in file names
_PENDING = re.compile(rf"\.(.+)\.([0-9a-f]{{{_SHORT}}})\.pending")


def dataset_id(cases: Sequence[CaseEntry]) -> str:
    """A hash of the case ids and question texts. It stays the same under another name, prompt or hint."""
    return fingerprint(sorted((case.id, sorted(question.text for question in case.questions)) for case in cases))


def format_1_ledger(workspace: Workspace) -> Path:
    """Only a project from format 1 has this file. Its lines come first, and it is never written."""
    return workspace.splits / "ledger.jsonl"


class Ledger:
    """`splits/ledger`, as it stood when this object was made or last wrote to it."""

    def __init__(self, workspace: Workspace, *, with_git: bool = True, tolerant: bool = False) -> None:
        """Never ask git about a stranger's folder: its settings there can make git run a program.

        A `tolerant` ledger leaves out what it cannot read, and says so in `damage`. It then records nothing.
        """
        self.damage: str | None = None
        self._tolerant = tolerant
        self.workspace = workspace
        self.with_git = with_git
        self.folder = workspace.splits / "ledger"
        self._copies = workspace.results / ".ledger"  # git leaves these alone when the branch changes
        self._read()

    def events(self, kind: type[E]) -> list[E]:
        return [line.event for line in self.lines if isinstance(line.event, kind)]

    def splits(self, benchmark: str, dataset: str | None) -> list[SplitDeclared]:
        return [one for one in self.events(SplitDeclared) if one.benchmark == benchmark or one.dataset == dataset]

    def looks(self, benchmark: str, dataset: str | None) -> list[Look]:
        """The looks under this name, or at the same questions under another."""
        return [one for one in self.events(Look) if one.benchmark == benchmark or one.dataset == dataset]

    def scores(self, benchmark: str) -> list[Scored]:
        """In the order in which they were made. Those of format 1 came first, whenever they were entered."""
        found = (one for one in self.events(Scored) if one.benchmark == benchmark)
        return sorted(found, key=lambda one: not one.from_format_1)

    def rounds(self) -> dict[str, Locked]:
        """Each round by its lock's hash. If two branches took one number, the later lock gets the first free one."""
        rounds: dict[tuple[str, int], Locked] = {}
        later = [one for one in self.events(Locked) if rounds.setdefault((one.system, one.round), one) != one]
        for one in later:
            number = next(number for number in count(one.round) if (one.system, number) not in rounds)
            rounds[one.system, number] = replace(one, round=number)
        return {one.lock: one for one in rounds.values()}

    def record(self, event: Event, files: Mapping[Path, bytes] | None = None) -> Line:
        """Add an event unless it is there, and return its entry. It and `files` appear together or not at all."""
        with FileLock(self.workspace.guard("ledger")):
            self._read()
            if self.damage:
                raise MembenchError(self.damage)
            if known := self._line_of(event):
                return known
            named = {earlier for line in self.lines for earlier in line.after}
            latest = [line.hash for line in self.lines if line.hash not in named]
            line = Line(FORMAT, now(), event, latest[-1] if latest else None, "", tuple(latest[:-1]))
            line = replace(line, hash=line.true_hash)
            try:
                for path, content in (files or {}).items():
                    write_bytes(path.with_name(f".{path.name}.{line.hash[:_SHORT]}.pending"), content)
                write_json(self.folder / _file_name(line), line)
            finally:
                self._settle()
            if isinstance(event, Scored) or (isinstance(event, Look) and event.split == "heldout"):
                write_json(self._copies / _file_name(line), line)
            return line

    def recover(self) -> None:
        """Finish or undo a `record` that was killed."""
        if not self.damage and any(self.workspace.splits.rglob(".*.pending")):
            with FileLock(self.workspace.guard("ledger")):
                self._settle()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wraps the reading of one entry or lock."""
        try:
            yield
        except MembenchError as error:
            if not self._tolerant:
                raise
            self.damage = self.damage or str(error)

    def problems(self) -> Iterator[str]:
        """Each edited entry, and each that is gone. Of the newest, only git and `check_ledger` can tell."""
        previous = None
        for number, line in enumerate(self.lines, start=1):
            name = self._names.get(line.hash)
            if line.hash != line.true_hash or name not in (None, _file_name(line)):
                yield f"entry {number} of the ledger was edited"
            elif not self._hashes.issuperset(line.after) if name else line.previous != previous:
                yield f"entries were removed or moved before entry {number} of the ledger"
            previous = line.hash
        for name in sorted(self._committed().difference(self._names.values())):
            if name.endswith(".json"):
                yield f"{self.workspace.shown(self.folder / name)} was committed, and is gone"

    def strays(self) -> list[Line]:
        """The held-out looks and scores that were entered in this folder, and that this ledger lacks."""
        copies = (_decoded(read_text(path), str(path)) for path in sorted(self._copies.glob("[!.]*.json")))
        return [line for line in copies if not self.has(line.hash)]

    def entry_of_lock(self, lock: str) -> str | None:
        return next((one.hash for one in self.lines if isinstance(one.event, Locked) and one.event.lock == lock), None)

    def has(self, entry: object) -> bool:
        return entry in self._hashes

    def is_on_another_branch(self, entry: object) -> bool:
        """`data/` stays when the branch changes, so its results can name an entry that this ledger never had."""
        return isinstance(entry, str) and not self.has(entry) and entry[:_SHORT] in self.on_other_branches

    @cached_property
    def on_other_branches(self) -> set[str]:
        """The short hashes of the entries that only other branches have."""
        names = self._committed(anywhere=True) - self._committed()
        return {name.removesuffix(".json")[-_SHORT:] for name in names}

    def _committed(self, *, anywhere: bool = False) -> set[str]:
        return ever_committed(self.workspace, self.folder, anywhere=anywhere) if self.with_git else set()

    def _settle(self) -> None:
        self._read()
        recorded = {line.hash[:_SHORT] for line in self.lines}
        for path in self.workspace.splits.rglob(".*.pending"):
            if (parts := _PENDING.fullmatch(path.name)) and parts[2] in recorded:
                path.replace(path.with_name(parts[1]))
            elif parts:
                path.unlink()

    def _line_of(self, event: Event) -> Line | None:
        for line in reversed(self.lines):
            match line.event, event:
                case Look() as earlier, Look() as look if earlier.identity == look.identity:
                    return line
                case SplitDeclared() as earlier, SplitDeclared() as split if earlier.benchmark == split.benchmark:
                    return line if earlier == split else None  # going back to an older split is a change too
                case Locked() as earlier, Locked() as lock if earlier == lock:
                    return line
                case Scored() as earlier, Scored() as score if earlier.results == score.results:
                    return line
        return None

    def _read(self) -> None:
        files = {}
        for file in os.scandir(self.folder) if self.folder.is_dir() else ():
            if file.name.endswith(".json") and not file.name.startswith("."):
                stat = file.stat()
                with self.reading():
                    files[file.name] = _read_entry(file.path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        old, first = format_1_ledger(self.workspace), []
        with self.reading():
            for number, text in enumerate(read_text(old).split("\n") if old.exists() else (), start=1):
                with self.reading():
                    first += [_decoded(text, f"{old}:{number}")] if text.strip() else []
        self._names = {line.hash: name for name, line in files.items()}
        self.lines = [*first, *_in_order(list(files.values()))]
        self._hashes = {line.hash for line in self.lines}


def _file_name(line: Line) -> str:
    return f"{re.sub(r'[^0-9T]', '', line.time[:23])}-{line.hash[:_SHORT]}.json"


@lru_cache(maxsize=1 << 16)
def _read_entry(path: str, *state: int) -> Line:
    return _decoded(read_text(Path(path)), path)


@lru_cache(maxsize=1 << 16)
def _decoded(text: str, place: str) -> Line:
    try:
        if isinstance(written := msgspec.json.decode(text, type=dict).get("format"), int) and written > FORMAT:
            raise newer_format(Path(place))
        return msgspec.json.decode(text, type=Line)
    except msgspec.DecodeError as error:
        raise MembenchError(f"{place} is damaged: {error}. Restore it from git.") from None


def _in_order(lines: Sequence[Line]) -> list[Line]:
    """Each after those that it names, and otherwise by time. So a clock that is behind moves nothing ahead."""
    present, followers = {line.hash for line in lines}, defaultdict(list)
    waits = [present.intersection(line.after) for line in lines]
    for index, earlier in enumerate(waits):
        for one in earlier:
            followers[one].append(index)
    ready = sorted((line.time, line.hash, index) for index, line in enumerate(lines) if not waits[index])
    ordered = []
    while ready:
        ordered.append(line := lines[heapq.heappop(ready)[2]])
        for index in followers.pop(line.hash, ()):
            waits[index].remove(line.hash)
            if not waits[index]:
                heapq.heappush(ready, (lines[index].time, lines[index].hash, index))
    return ordered + [line for line, left in zip(lines, waits, strict=True) if left]  # only an edit leaves any
