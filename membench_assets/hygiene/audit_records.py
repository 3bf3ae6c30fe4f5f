"""Audits the locks, the ledger and the manifests against each other. It needs no dataset, so it suits a bundle too."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from membench_assets.batching import grouped
from membench_assets.config import Workspace
from membench_assets.hygiene.audit import Check, Finding, some
from membench_assets.hygiene.events import Scored
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import Lock
from membench_assets.hygiene.scores import score_problems
from membench_assets.reporting.formats import plural
from membench_assets.store.files import file_hash
from membench_assets.store.git import git_problem
from membench_assets.store.manifest import Manifest, read_manifest

_UNDER_LOCK = ("recalls", "answers")  # made from the lock's settings; the others are graded from these
_RESULTS = (*_UNDER_LOCK, "evidence", "grades")
_ENTRIES = ("locked", "look", "scored")  # the facts of a manifest that name entries of the ledger
_MANIFEST = ".manifest.json"


def unfinished_mark(output: Path) -> Path:
    """The file that is there while a held-out step runs, and after one that was stopped."""
    return output.with_suffix(".unfinished")


def from_another_branch(manifest: Manifest, ledger: Ledger) -> bool:
    return any(ledger.is_on_another_branch(manifest.facts.get(name)) for name in _ENTRIES)


def stored_results(results: Path, ledger: Ledger) -> dict[Path, Manifest | None]:
    """Each result of this branch on disk by its path below `results`, whether or not the config still names it."""
    outputs = set()
    for file in (file for folder in results.glob("[!.]*/") for file in folder.rglob("*.json*")):
        name = file.name.removesuffix(_MANIFEST).removesuffix(".jsonl")
        if name in _RESULTS:
            outputs.add(file.with_name(f"{name}.jsonl"))
    found = {output: read_manifest(output) for output in sorted(outputs) if not unfinished_mark(output).exists()}
    own = (output for output, manifest in found.items() if not (manifest and from_another_branch(manifest, ledger)))
    return {output.relative_to(results): found[output] for output in own}


def check_locks(
    workspace: Workspace, locks: Sequence[Lock], ledger: Ledger, results: Path, stored: Mapping[Path, Manifest | None]
) -> Check:
    findings = []
    for lock in locks:
        if problem := lock.problem(ledger):
            findings.append(Finding(f"{workspace.shown(lock.path(workspace))} {problem}"))
        if lock.forced:
            text = f"round {lock.round} of {lock.system} was locked with --force: {some(lock.forced)}"
            findings.append(Finding(text, violation=False))
        snapshot = lock.snapshot_path(workspace)
        if not snapshot.is_file() or file_hash(snapshot) != lock.snapshot:
            findings.append(Finding(f"{workspace.shown(snapshot)}, a lock's tuning results, was edited or removed"))
    by_round: dict[tuple[str, ...], Lock] = {(lock.system, lock.name): lock for lock in locks}
    heldout = {path: manifest for path, manifest in stored.items() if path.parts[1] == "heldout"}
    by_hash = {lock.hash: lock for lock in locks if lock.locked_as}  # a merge has moved these to another folder
    for path, manifest in heldout.items():
        moved = manifest and by_hash.get(str(manifest.facts.get("lock")))
        if problem := _result_problem(results, path, manifest, moved or by_round.get(path.parts[2:4])):
            findings.append(Finding(f"{path.as_posix()} {problem}"))
    return Check.of("locks", f"{plural(len(locks), 'lock')}, {plural(len(heldout), 'result')}", findings)


def check_ledger(locks: Sequence[Lock], ledger: Ledger, stored: Mapping[Path, Manifest | None]) -> Check:
    scores = score_problems(ledger.workspace, ledger.events(Scored))
    problems = [*ledger.problems(), *_unmatched(locks, ledger, stored), *scores]
    findings = [*map(Finding, problems), *_strays(ledger)]
    if ledger.with_git and (why := git_problem(ledger.workspace)):
        findings.append(Finding(f"the ledger was not compared with git's history: {why}", violation=False))
    return Check.of("ledger", plural(len(ledger.lines), "entry", "entries"), findings)


def _strays(ledger: Ledger) -> Iterator[Finding]:
    for elsewhere, lines in grouped(ledger.strays(), lambda line: ledger.is_on_another_branch(line.hash)).items():
        made = f"held-out looks and scores that were made in this folder ({len(lines)}, from {lines[0].time[:16]})"
        fate = "are on another branch: merge it to count them" if elsewhere else "are on no branch: restore splits/"
        yield Finding(f"{made} {fate}", violation=not elsewhere)


def edited(output: Path, manifest: Manifest) -> bool:
    """Whether the file exists with another hash than its manifest records. Its time is ignored, as that can be set."""
    stamps = {PurePosixPath(name).name: stamp.sha256 for name, stamp in manifest.files.items()}
    return output.is_file() and file_hash(output) != stamps.get(output.name)


def _result_problem(results: Path, path: Path, manifest: Manifest | None, lock: Lock | None) -> str | None:
    if lock is None:
        return "has no lock"
    if manifest is None:
        return "has no manifest to say how it was made"
    if manifest.asset != "/".join(path.with_suffix("").parts[1:]):
        return f"was made as {manifest.asset}"
    if path.stem in _UNDER_LOCK and manifest.facts.get("lock") != lock.hash:
        return "was not made with the settings of its lock"
    if manifest.made < lock.made:
        return "is older than its lock"
    return "was edited after it was made" if edited(results / path, manifest) else None


def _unmatched(locks: Sequence[Lock], ledger: Ledger, stored: Mapping[Path, Manifest | None]) -> Iterator[str]:
    """Locks and manifests that have no line in the ledger, and the reverse. This finds a ledger that was cut short."""
    kept = {(lock.system, lock.round) for lock in locks}
    recorded = {(event.system, event.round) for event in ledger.rounds().values()}
    for system, number in sorted(kept ^ recorded):
        gone = "the ledger does not record" if (system, number) in kept else "splits/locks has lost"
        yield f"{gone} round {number} of {system}"
    for path, manifest in stored.items():
        for fact, entry in (("look", "the look that made"), ("scored", "the score of")):
            if manifest and fact in manifest.facts and not ledger.has(str(manifest.facts[fact])):
                yield f"the ledger has lost {entry} {path.as_posix()}"
