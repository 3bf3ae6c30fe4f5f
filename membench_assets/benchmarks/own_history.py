"""The `history` of a row in a user's own benchmark: its items, its forget events, and the ids that name them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.sources import Scalar, as_text, as_texts
from membench_assets.store.records import Record
from membench_assets.types import Forget, Item

_DETAILS = ("title", "platform", "channel", "type", "key")

Ids = Scalar | list[Scalar | None] | None


class BasicEntry(Struct):
    """The fields that drafting reads too."""

    text: Scalar | None = None
    id: Scalar | None = None
    session: Scalar | None = None
    speaker: Scalar | None = None
    role: str | None = None
    date: str | None = None
    title: str | None = None
    user: Scalar | None = None
    forget: Ids = None


class Entry(BasicEntry):
    kind: Literal["turn", "chunk", "event", "declaration", "forget"] = "turn"
    platform: str | None = None
    channel: str | None = None
    type: str | None = None
    key: str | None = None


class OwnHistory:
    """In time order if every item has a date, and else in the file's. An entry's default id is its index."""

    def __init__(self, entries: Sequence[Entry], record: Record, left_out: LeftOut, *, cleans_fully: bool) -> None:
        self.items: list[Item] = []
        self.forgets: list[Forget] = []
        self.positions: dict[str, int | None] = {}  # None for an entry that is no item
        self.held: dict[str, tuple[int, int]] = {}  # how many items and forget events there are once an entry is in
        self.forgotten_by: dict[int, int] = {}  # the number of the event
        self._record = record
        self._session: str | None = None
        names = [as_text(index if entry.id is None else entry.id) for index, entry in enumerate(entries)]
        dates: dict[int, datetime | None] = {}  # of the items
        for index, (name, entry) in enumerate(zip(names, entries, strict=True)):
            if name in self.positions:
                raise record.error(f"history[{index}]: the id `{name}` is used twice")
            self.positions[name] = None
            if entry.text is not None and (as_text(entry.text) or not cleans_fully):
                dates[index] = self._date(index, entry)
            elif not as_texts(entry.forget):
                left_out.empty_item(f"{record.place}: history[{index}]")
        for index in self._order(entries, dates):
            if index in dates:
                self.positions[names[index]] = len(self.items)
                self._add(entries[index], dates[index])
            self._forget(index, entries[index])
            self.held[names[index]] = len(self.items), len(self.forgets)

    def _date(self, index: int, entry: Entry) -> datetime | None:
        return read_date(entry.date, self._record, f"history[{index}].date") if entry.date else None

    def _order(self, entries: Sequence[Entry], dates: dict[int, datetime | None]) -> list[int]:
        """An entry that is no item and has no date stays behind the one before it."""
        if not all(dates.values()):
            return list(range(len(entries)))
        times, time = [], datetime.min
        for index, entry in enumerate(entries):
            own = dates.get(index) or (self._date(index, entry) if as_texts(entry.forget) else None)
            times.append(time := own or time)
        return sorted(range(len(entries)), key=times.__getitem__)

    def _add(self, entry: Entry, date: datetime | None) -> None:
        label, self._session = self._session, as_text(entry.session)
        session = self.items[-1].session + (label != self._session) if self.items else 0
        details = {key: value for key in _DETAILS if (value := getattr(entry, key))}
        kind = "turn" if entry.kind == "forget" else entry.kind
        speaker, role = None if entry.speaker is None else str(entry.speaker), entry.role and entry.role.strip().lower()
        user = as_text(entry.user) or None
        self.items.append(Item(len(self.items), str(entry.text), kind, session, speaker, role, date, details, user))

    def _forget(self, index: int, entry: Entry) -> None:
        names, field = as_texts(entry.forget), f"history[{index}].forget"
        if entry.kind == "forget" and not names:
            raise self._record.error(f"{field} is missing. List there the ids of the items to forget")
        ids = set()
        for name in names:
            if (item := self.positions.get(name)) is None:
                known = "has no text" if name in self.held else "does not come before it"
                problem = known if name in self.positions else "is no item of its `history`"
                raise self._record.error(f"{field} names `{name}`, which {problem}")
            if not self.items[item].is_open_to(user := as_text(entry.user) or None):
                raise self._record.error(f"{field} names `{name}`, which is not an item of the user `{user}`")
            ids.add(item)
        if new := sorted(item for item in ids if item not in self.forgotten_by):  # no system is told twice
            self.forgotten_by |= dict.fromkeys(new, len(self.forgets))
            self.forgets.append(Forget(len(self.items) - 1, tuple(new)))
