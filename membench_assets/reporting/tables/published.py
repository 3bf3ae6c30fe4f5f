"""Scores that others have published. They stand beside the leaderboard and are never ranked with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.reporting.text import Table
from membench_assets.store.records import Record, plain_name, read_records

_FILE = Path("data", "published_scores.csv")
_PACKAGE = Path(__file__).parents[2]
_REQUIRED = ("benchmark", "system", "percent", "source")
_OPTIONAL = ("metric", "reader", "judge", "date", "note")


@dataclass(frozen=True)
class PublishedScore:
    benchmark: str
    system: str
    percent: float
    source: str
    metric: str
    reader: str
    judge: str
    date: str
    note: str

    def is_on(self, benchmark: str) -> bool:
        return plain_name(self.benchmark) == plain_name(benchmark)


def published_file(workspace: Workspace) -> Path:
    """The project's own list, or else the one that comes with membench."""
    own, in_wheel, in_checkout = (folder / _FILE for folder in (workspace.root, _PACKAGE, _PACKAGE.parent))
    return own if own.exists() else in_wheel if in_wheel.exists() else in_checkout


def read_published(path: Path) -> list[PublishedScore]:
    return [_published(record) for record in read_records(path, (*_REQUIRED, *_OPTIONAL))]


def _published(record: Record) -> PublishedScore:
    cells = {name: str(record.fields.get(name) or "").strip() for name in (*_REQUIRED, *_OPTIONAL)}
    if lacking := [name for name in _REQUIRED if not cells[name]]:
        raise record.error(f"a published score needs {', '.join(f'`{name}`' for name in lacking)}.")
    written = cells.pop("percent")
    try:
        percent = float(written.removesuffix("%").replace(",", "."))
    except ValueError:
        raise record.error(f"`percent` is {written!r}; write a number such as 75.1.") from None
    if not 0 <= percent <= 100:
        raise record.error(f"`percent` is {written}, which is not from 0 to 100.")
    if 0 < percent <= 1 and not written.endswith("%"):
        raise record.error(
            f"`percent` is {written}, which looks like a fraction; write {100 * percent:g} or {written}%."
        )
    return PublishedScore(percent=percent, **cells)


def published_table(scores: Sequence[PublishedScore], benchmark: str) -> Table | None:
    """The scores published on a benchmark, by system name: different judges made them, so they are not ranked."""
    ours = [one for one in scores if one.is_on(benchmark)]
    if not ours:
        return None
    ours.sort(key=lambda one: one.system.casefold())
    terms = ("metric", "reader", "judge", "date")
    rows = [[one.system, f"{one.percent:g}", *(getattr(one, term) or "not known" for term in terms)] for one in ours]
    notes = ["Self-reported, with other readers, judges, prompts and questions. They are not ranked with ours."]
    notes += [f"{one.system}: {one.source}. {one.note}".strip() for one in ours]
    header = ["system", "score", *terms]
    return Table(f"{benchmark}, published elsewhere: not like for like", header, rows, notes=list(dict.fromkeys(notes)))
