"""The result of an audit, and its page. It names questions by id only, so reading it does not count as a look."""

from collections.abc import Collection, Iterable, Mapping
from typing import Self

from msgspec import Struct

from membench_assets.hygiene.events import Line, Locked, Look, Scored
from membench_assets.reporting.sections import Section
from membench_assets.reporting.text import Table, render

CLAIMS = {
    "splits": "The splits are disjoint and complete",
    "lineage": "No lock or search descends from held-out data",
    "locks": "Every held-out result matches a lock made before it",
    "prompts": "No prompt holds a held-out question or gold",
    "ledger": "The ledger is intact",
    "soft_leaks": "No held-out case has a near copy in tuning",
}

_IDS_SHOWN = 5
_HOW = {"run": "run", "import": "import", "read": "shown to a person"}


class Finding(Struct, frozen=True):
    text: str
    violation: bool = True  # else a warning

    @property
    def told(self) -> str:
        return f"{'Violation' if self.violation else 'Warning'}: {self.text.rstrip('.')}."


class Check(Struct, frozen=True):
    """One check's findings. `examined` says how much it looked at, so that a check of nothing is seen as such."""

    name: str
    examined: str
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, name: str, examined: str, findings: Iterable[Finding]) -> Self:
        return cls(name, examined, tuple(dict.fromkeys(findings)))

    @property
    def violated(self) -> bool:
        return any(finding.violation for finding in self.findings)

    @property
    def verdict(self) -> str:
        return "VIOLATED" if self.violated else "warning" if self.findings else "passed"


class Audit(Struct, frozen=True):
    checks: tuple[Check, ...]
    sizes: dict[str, tuple[int, int]]  # each split benchmark's tuning and held-out cases
    ledger: tuple[Line, ...]
    rounds: dict[str, Locked] = {}  # by lock

    @property
    def violated(self) -> bool:
        return any(check.violated for check in self.checks)

    def verdicts(self) -> Table:
        rows = [(CLAIMS[check.name], check.verdict, check.examined) for check in self.checks]
        findings = sorted((one for check in self.checks for one in check.findings), key=lambda one: not one.violation)
        return Table("Checks", ("check", "result", "examined"), rows, keys=3, notes=[one.told for one in findings])

    def section(self) -> Section:
        sizes = [(name, f"{tuning:,}", f"{heldout:,}") for name, (tuning, heldout) in self.sizes.items()]
        splits = Table("Splits", ("benchmark", "tuning cases", "held-out cases"), sizes)
        header = ("time (UTC)", "event", "benchmark", "system", "reader")
        last = [f"The ledger's last hash is {self.ledger[-1].hash}."] if self.ledger else []
        rows = [_entry(line, self.rounds) for line in self.ledger]
        history = Table("Ledger", header, rows, keys=len(header), notes=last)
        text = "The audit found a violation." if self.violated else "The audit found no violation."
        if not self.sizes:
            text += " No split is declared, so no result here is held out."
        tables = [table for table in (self.verdicts(), splits) if table.rows]
        return Section("Held-out audit", text, tables, details=[history] if history.rows else [])

    def page(self) -> str:
        section = self.section()
        return f"# {section.title}\n\n{section.text}\n\n{render([*section.tables, *section.details], 'md')}\n"


def some(ids: Collection[str]) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(sorted(ids)[:_IDS_SHOWN]) + (
        f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
    )


def _entry(line: Line, rounds: Mapping[str, Locked]) -> tuple[str, ...]:
    def named(lock: str) -> str:
        return f"{rounds[lock].system} (round {rounds[lock].round})" if lock in rounds else ""

    time = line.time[:19].replace("T", " ")
    match line.event:
        case Locked() as lock:
            return time, f"lock {lock.lock[:12]}", "", named(lock.lock), ""
        case Scored() as score:
            event = f"score: {score.judge or 'evidence'}{'' if score.complete else ', with gaps'}"
            return time, event, score.benchmark, named(score.lock), score.reader or ""
        case Look() as look:
            system = (look.system or "") + (f" (round {look.round})" if look.round else "")
            how = "run with --overwrite" if look.overwrite else _HOW[look.how]
            return time, f"look at {look.split}: {how}", look.benchmark, system, look.reader or ""
        case split:
            return time, f"split: {len(split.tuning):,} for tuning", split.benchmark, "", ""
