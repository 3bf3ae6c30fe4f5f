"""Checks a bundle that anyone may have written. It only reads: no code in it runs, and no model is asked."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from membench_assets.config import Workspace, repeat_name
from membench_assets.errors import MembenchError
from membench_assets.hygiene import bundle
from membench_assets.hygiene.audit import some
from membench_assets.hygiene.audit_records import check_ledger, check_locks, edited, stored_results
from membench_assets.hygiene.bundle import INDEX, LEADERBOARD, RESULTS, SPLITS, BundledSplit, BundleIndex
from membench_assets.hygiene.bundle_terms import BundleTerms
from membench_assets.hygiene.events import Scored
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import read_locks
from membench_assets.hygiene.looks import with_looks
from membench_assets.hygiene.recorded import recorded_results
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import LeaderboardRow, system_label
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.reporting.text import one_line
from membench_assets.store.files import file_hash, fingerprint, iter_rows, read_json, read_stored
from membench_assets.store.manifest import Manifest

MAX_FILE_BYTES = 1 << 30

_models = attrgetter("reader_model", "judge_model", "protocol_hash")
_FIGURES = ("value", "ci_low", "ci_high", "n", "n_scored", "bound_low", "bound_high", "looks", "repeats", "spread")


@dataclass(frozen=True)
class Verification:
    index: BundleIndex
    problems: Sequence[str]
    rows: Sequence[LeaderboardRow] = ()  # as recomputed; none if a hash is wrong
    splits: Sequence[SplitResults] = ()  # what they were computed from


def verify(folder: Path) -> Verification:
    try:
        return _verify(folder)
    except RecursionError:
        raise MembenchError(f"A file in {folder} nests deeper than the limit of about 900 levels.") from None


def verified(folder: Path) -> Verification:
    """Raises unless the bundle verifies."""
    found = verify(folder.resolve())
    if found.problems:
        raise MembenchError(f"{folder} does not verify:" + "".join(f"\n  {one_line(one)}" for one in found.problems))
    return found


def _verify(folder: Path) -> Verification:
    present = _files(folder)
    index = read_stored(folder / INDEX, BundleIndex, bundle.FORMAT)
    assert index  # `_files` found it
    if problems := list(_hash_problems(folder, index, present)):
        return Verification(index, problems)

    def listed(name: str) -> Path:
        path = bundle.inside(folder, name)
        if name not in index.files:
            raise MembenchError(f"{folder / INDEX} does not list {name!r:.120}, which the tables need.")
        return path

    workspace, results = Workspace(folder), folder / RESULTS
    ledger = Ledger(workspace, with_git=False)
    locks, stored = read_locks(ledger), stored_results(results, ledger)
    checks = (check_locks(workspace, locks, ledger, results, stored), check_ledger(locks, ledger, stored))
    problems = [finding.text for check in checks for finding in check.findings if finding.violation]
    for path, manifest in stored.items():
        if path.parts[1] != "heldout" and (manifest is None or edited(results / path, manifest)):
            problems.append(f"{path.as_posix()} does not match its manifest")
    splits = list(iter_rows(listed(SPLITS), BundledSplit))
    problems += [problem for split in splits for problem in _misplaced(split)]
    problems += _omissions(splits, {f"{RESULTS}/{path.as_posix()}": one for path, one in stored.items()}, index)
    try:
        # Looks and contamination come from the ledger, not from what the tables claim.
        read, datasets = [split.results(listed) for split in splits], index.datasets
        known = {name: credit.questions for name, credit in datasets.items()}
        read = [with_looks(one, ledger, known.get(one.benchmark, "")) for one in read]
        read = list(map(BundleTerms(folder, index, ledger).added_to, read, splits))
        rows = leaderboards(read)
        problems += _unrecorded(read, ledger) if index.format > 1 or ledger.events(Scored) else ()
    except (LookupError, ValueError, ArithmeticError) as error:
        raise MembenchError(f"{folder / SPLITS} is damaged: its lists do not fit together ({error!r:.120}).") from None
    problems += _differences(read_json(listed(LEADERBOARD), list[LeaderboardRow]), rows)
    return Verification(index, problems, rows, read)


def _files(folder: Path) -> set[str]:
    """The names of the bundle's files. Raises on links, special files and huge ones, which are unsafe to read."""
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


def _hash_problems(folder: Path, index: BundleIndex, present: set[str]) -> Iterator[str]:
    for name, sha256 in index.files.items():
        path = bundle.inside(folder, name)
        if name not in present:
            yield f"{name} is missing"
        elif file_hash(path) != sha256:
            yield f"{name} does not have its recorded hash"
    # A publisher may add a licence or a page at the top, but nothing among the results.
    for name in sorted(present - index.files.keys()):
        if name.startswith((f"{RESULTS}/", "splits/")) and name.endswith((".json", ".jsonl", ".gz", ".unfinished")):
            yield f"{name} is not listed in {INDEX}"


def _misplaced(split: BundledSplit) -> Iterator[str]:
    """Held-out results whose files lie outside their round's folder, where `check_locks` would not see them."""
    for bundled in split.entries if split.split == "heldout" else ():
        entry = bundled.entry
        place = ["imported", entry.system] if entry.imported else ["heldout", entry.system, f"round-{entry.round}"]
        for name in bundled.files.values():
            if name.split("/")[0] != RESULTS or name.split("/")[2 : 2 + len(place)] != place:
                yield f"{name} is shown as a held-out result of {entry.system}, but is not one"


def _omissions(
    splits: Sequence[BundledSplit], manifests: Mapping[str, Manifest | None], index: BundleIndex
) -> Iterator[str]:
    """Result files, or rows of them, that the bundle holds and its tables leave out."""
    used: set[str] = set()
    for split in splits:
        for bundled in split.entries:
            used.update(bundled.files.values())
            # An import spans both splits, and a closed round has the questions of its day.
            for name in () if bundled.entry.imported or bundled.entry.closed else bundled.files.values():
                if (manifest := manifests.get(name)) and manifest.rows != len(split.gold):
                    yield f"the tables use {len(split.gold):,} of the {manifest.rows:,} rows of {name}"
    yield from (f"the tables leave out {name}" for name in manifests if name in index.files and name not in used)


def _unrecorded(splits: Sequence[SplitResults], ledger: Ledger) -> Iterator[str]:
    """Held-out scores that the tables and `splits/scores` do not both have."""
    benchmarks = dict.fromkeys(one.benchmark for one in ledger.events(Scored))
    recorded = set(_columns(filter(None, (recorded_results(ledger, name) for name in benchmarks))))
    shown = set(_columns(one for one in splits if one.split == "heldout"))
    if left_out := {name for name, _ in recorded - shown}:
        yield f"the tables leave out or change recorded scores: {some(left_out)}"
    if made_up := {name for name, _ in shown - recorded}:
        yield f"the ledger has no record of these scores: {some(made_up)}"


def _columns(splits: Iterable[SplitResults]) -> Iterator[tuple[str, str]]:
    """Each column of a round that has a score: its name, and a hash of its grades."""
    for split in splits:
        yield from _columns(split.earlier)
        for entry in (one for first in split.entries if not first.imported for one in (first, *first.further)):
            name = f"{split.benchmark}/{system_label(replace(entry, closed=False))}"
            name += f"/{repeat_name(entry.repeat)}" if entry.repeat > 1 else ""
            graded = [(f"{name}/{one.reader}/{grading.protocol}", grading.grades) for one, grading in entry.graded()]
            for column, grades in [(f"{name}/evidence", entry.evidence), *graded]:
                # A question with no evidence has no score, and may still have leaked.
                kept = (one for one in grades if one.score is not None or one.metrics)
                if scores := [(one.question_id, one.score, one.metrics) for one in kept]:
                    yield column, fingerprint(scores)


def _name(row: LeaderboardRow) -> str:
    parts = (row.benchmark, row.split, row.label, row.reader, row.judge, row.metric, row.group, row.question_type)
    return "/".join(filter(None, parts))


def _same(one: float | None, other: float | None) -> bool:
    return one == other if one is None or other is None else math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)


def _differences(published: Sequence[LeaderboardRow], recomputed: Sequence[LeaderboardRow]) -> Iterator[str]:
    """Published rows that differ from the recomputed ones, or are absent. A later release may add metrics."""
    ours = {_name(row): row for row in recomputed}
    wrong = set()
    for row in published:
        again = ours.get(_name(row))
        agrees = again and all(_same(getattr(row, figure), getattr(again, figure)) for figure in _FIGURES)
        if not (again and agrees and _models(again) == _models(row) and set(again.notes) <= set(row.notes)):
            wrong.add(_name(row))
    if wrong:
        yield f"{LEADERBOARD} differs from what the grades and the ledger give: {some(wrong)}"
    shown = {_name(row) for row in published}
    headline = (row for row in recomputed if row.main and row.group == "overall")
    if left_out := {_name(row) for row in headline} - shown:
        yield f"{LEADERBOARD} leaves out results: {some(left_out)}"
