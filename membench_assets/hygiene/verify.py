"""Checks a bundle that anyone may have written. It only reads: no code in it runs, and no model is asked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.audit import some
from membench_assets.hygiene.audit_records import check_ledger, check_locks, edited, stored_results
from membench_assets.hygiene.bundle import (
    FORMAT,
    INDEX,
    LEADERBOARD,
    RESULTS,
    SPLITS,
    BundledSplit,
    BundleIndex,
    inside,
)
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import read_locks
from membench_assets.hygiene.looks import count_configurations, heldout_notes
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.store.files import file_hash, iter_rows, newer_format, read_json
from membench_assets.store.manifest import Manifest

MAX_FILE_BYTES = 1 << 30

_FIGURES = ("value", "ci_low", "ci_high", "n", "n_scored", "bound_low", "bound_high", "looks")


@dataclass(frozen=True)
class Verification:
    index: BundleIndex
    problems: Sequence[str]
    rows: Sequence[LeaderboardRow] = ()  # as recomputed; none if a hash is wrong


def verify(folder: Path) -> Verification:
    try:
        return _verify(folder)
    except RecursionError:
        raise MembenchError(f"A file in {folder} nests deeper than the limit of about 900 levels.") from None


def _verify(folder: Path) -> Verification:
    present = _files(folder)
    index = _read_index(folder)
    if problems := list(_hash_problems(folder, index, present)):
        return Verification(index, problems)

    def listed(name: str) -> Path:
        path = inside(folder, name)
        if name not in index.files:
            raise MembenchError(f"{folder / INDEX} does not list {name!r:.120}, which the tables need.")
        return path

    workspace, results = Workspace(folder), folder / RESULTS
    ledger, locks, stored = Ledger(workspace), read_locks(workspace), stored_results(results)
    checks = (check_locks(workspace, locks, ledger, results, stored), check_ledger(locks, ledger, stored))
    problems = [finding.text for check in checks for finding in check.findings]
    for path, manifest in stored.items():
        if path.parts[1] != "heldout" and (manifest is None or edited(results / path, manifest)):
            problems.append(f"{path.as_posix()} does not match its manifest")
    sheets = list(iter_rows(listed(SPLITS), BundledSplit))
    problems += [problem for sheet in sheets for problem in _misplaced(sheet)]
    problems += _omissions(sheets, {f"{RESULTS}/{path.as_posix()}": one for path, one in stored.items()}, index)
    try:
        rows = leaderboards([_counted(sheet.results(listed), index, ledger) for sheet in sheets])
    except (LookupError, ValueError, ArithmeticError) as error:
        raise MembenchError(f"{folder / SPLITS} is damaged: its lists do not fit together ({error!r:.120}).") from None
    return Verification(
        index, [*problems, *_differences(read_json(listed(LEADERBOARD), list[LeaderboardRow]), rows)], rows
    )


def _files(folder: Path) -> set[str]:
    """Refuses what could lead a reader elsewhere or hold it up: links, pipes, huge files."""
    if not (folder / INDEX).exists():
        raise MembenchError(f"{folder} is not a bundle: it has no {INDEX}. Name a folder that `membench export` wrote.")
    names = set()
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise MembenchError(f"{name!r:.120} in {folder} is a link or a special file; a bundle holds plain files.")
        if path.is_file() and not name.startswith(".git/"):
            if path.stat().st_size > MAX_FILE_BYTES:
                raise MembenchError(f"{name!r:.120} in {folder} passes the limit of {MAX_FILE_BYTES >> 30} GiB.")
            names.add(name)
    return names


def _read_index(folder: Path) -> BundleIndex:
    written = read_json(folder / INDEX, dict[str, object]).get("format")
    if isinstance(written, int) and written > FORMAT:
        raise newer_format(folder)
    return read_json(folder / INDEX, BundleIndex)


def _hash_problems(folder: Path, index: BundleIndex, present: set[str]) -> Iterator[str]:
    for name, sha256 in index.files.items():
        path = inside(folder, name)
        if name not in present:
            yield f"{name} is missing"
        elif file_hash(path) != sha256:
            yield f"{name} does not have its recorded hash"
    # A publisher may add a licence or a page at the top, but nothing among the results.
    for name in sorted(present - index.files.keys()):
        if name.startswith((f"{RESULTS}/", "splits/")) and name.endswith((".json", ".jsonl", ".gz")):
            yield f"{name} is not listed in {INDEX}"


def _misplaced(sheet: BundledSplit) -> Iterator[str]:
    """A held-out row must come from its own round's folder, which is what the check of locks has looked at."""
    for listed in sheet.entries if sheet.split == "heldout" else ():
        entry = listed.entry
        place = ["imported", entry.system] if entry.imported else ["heldout", entry.system, f"round-{entry.round}"]
        for name in listed.files.values():
            if name.split("/")[0] != RESULTS or name.split("/")[2 : 2 + len(place)] != place:
                yield f"{name} is shown as a held-out result of {entry.system}, but is not one"


def _omissions(
    sheets: Sequence[BundledSplit], manifests: Mapping[str, Manifest | None], index: BundleIndex
) -> Iterator[str]:
    """Tables that agree with the grades could still skip a round, or the hard questions."""
    used: set[str] = set()
    for sheet in sheets:
        for listed in sheet.entries:
            used.update(listed.files.values())
            # An import spans both splits, and a closed round has the questions of its day.
            for name in () if listed.entry.imported or listed.entry.closed else listed.files.values():
                if (manifest := manifests.get(name)) and manifest.rows != len(sheet.gold):
                    yield f"the tables use {len(sheet.gold):,} of the {manifest.rows:,} rows of {name}"
    yield from (f"the tables leave out {name}" for name in manifests if name in index.files and name not in used)


def _counted(results: SplitResults, index: BundleIndex, ledger: Ledger) -> SplitResults:
    """Looks and contamination come from the ledger, not from what the tables claim."""
    if results.split != "heldout":
        return results
    name, dataset = results.benchmark, index.datasets[results.benchmark].questions
    notes = [*results.notes, *heldout_notes(ledger, name, dataset, {case.id for case in results.cases})]
    return replace(results, looks=count_configurations(ledger.looks(name, dataset)), notes=notes)


def _name(row: LeaderboardRow) -> str:
    terms = (row.benchmark, row.split, row.label, row.reader, row.judge, row.metric, row.group, row.question_type)
    return "/".join(filter(None, terms))


def _same(one: float | None, other: float | None) -> bool:
    return one == other if one is None or other is None else math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)


def _differences(published: Sequence[LeaderboardRow], recomputed: Sequence[LeaderboardRow]) -> Iterator[str]:
    """A later release may compute more metrics, but no system's results may be left out."""
    ours = {_name(row): row for row in recomputed}
    wrong = set()
    for row in published:
        again = ours.get(_name(row))
        agrees = again and all(_same(getattr(row, figure), getattr(again, figure)) for figure in _FIGURES)
        if not (again and agrees and set(again.notes) <= set(row.notes)):
            wrong.add(_name(row))
    if wrong:
        yield f"{LEADERBOARD} differs from what the grades and the ledger give: {some(wrong)}"
    shown = {_name(row) for row in published}
    headline = (row for row in recomputed if row.main and row.group == "overall")
    if left_out := {_name(row) for row in headline} - shown:
        yield f"{LEADERBOARD} leaves out results: {some(left_out)}"
