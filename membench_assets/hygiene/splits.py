"""Divides a benchmark's cases into `tuning` and `heldout`, and refuses a change once a system is locked."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from msgspec import Struct

from membench_assets.benchmarks.base import Benchmark
from membench_assets.config import Workspace, slug
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Locked, SplitDeclared
from membench_assets.hygiene.id_lists import read_ids
from membench_assets.hygiene.ledger import Ledger, dataset_id
from membench_assets.store.files import fingerprint, read_stored, write_json
from membench_assets.types import CaseEntry

FORMAT = 1


class SplitFile(Struct, frozen=True):
    format: int
    benchmark: str
    rule: dict[str, Any]
    tuning: list[str]
    heldout: list[str]


def case_marks(case: CaseEntry) -> list[tuple[str, str]]:
    """Identifies a case by what stays the same in LongMemEval's three files, or in a copy with other ids."""
    return [(mark, question.text) for question in case.questions for mark in (case.id, case.history)]


def split_path(workspace: Workspace, name: str) -> Path:
    return workspace.splits / f"{slug(name)}.split.json"


def read_split(workspace: Workspace, name: str) -> SplitFile | None:
    return read_stored(split_path(workspace, name), SplitFile, FORMAT)


def resolve_split(workspace: Workspace, name: str, benchmark: Benchmark, cases: Sequence[CaseEntry]) -> SplitFile:
    """The split in force. Nothing is written."""
    ids = [case.id for case in cases]
    listed = read_ids(workspace.path(benchmark.tuning), ids) if isinstance(benchmark.tuning, str) else None
    rule = {"tuning": benchmark.tuning if listed is None else fingerprint(sorted(listed)), "grouped": benchmark.grouped}
    stored, frozen = read_split(workspace, name), _frozen(Ledger(workspace), name)
    if stored and (both := set(stored.tuning) & set(stored.heldout)):
        raise MembenchError(f"{split_path(workspace, name)} lists the case `{min(both)}` as both tuning and held out.")

    # After a lock, cases that are new to the dataset are held out: the rule might move tuned ones across.
    if stored and stored.rule == rule and (frozen is not None or {*stored.tuning, *stored.heldout} == set(ids)):
        tuning = set(stored.tuning)
    else:
        tuning = _by_rule(benchmark, cases, listed)
    if frozen is not None and (moved := (tuning ^ frozen).intersection(ids)):
        raise MembenchError(
            f"The split of `{name}` cannot change after a lock, and this would move {len(moved)} of its cases, "
            f"such as `{min(moved)}`. Put back its `tuning` and `grouped` settings and "
            f"{workspace.shown(split_path(workspace, name))}, or start a new project."
        )
    if benchmark.tuning is not None and not tuning.intersection(ids):
        raise MembenchError(f"`tuning: {benchmark.tuning}` takes none of the {len(ids)} cases of `{name}`.")
    if benchmark.grouped and "grouped" not in benchmark.model_fields_set and tuning.issuperset(ids):
        _refuse_if_links_took_all(name, benchmark, cases, listed)
    absent = sorted((frozen or set()).difference(ids))  # they stay tuning cases, should they come back
    return SplitFile(FORMAT, name, rule, [i for i in ids if i in tuning] + absent, [i for i in ids if i not in tuning])


def declare_split(workspace: Workspace, name: str, benchmark: Benchmark, cases: Sequence[CaseEntry]) -> SplitFile:
    """Resolve the split, and write it to its file and the ledger."""
    with FileLock(workspace.guard("splits")):
        split = resolve_split(workspace, name, benchmark, cases)
        Ledger(workspace).record(SplitDeclared(name, dataset_id(cases), tuple(sorted(split.tuning))))
        if split != read_split(workspace, name):
            write_json(split_path(workspace, name), split)
        return split


def _refuse_if_links_took_all(
    name: str, benchmark: Benchmark, cases: Sequence[CaseEntry], listed: set[str] | None
) -> None:
    """Where a format groups by default, the user has not asked for that, and expects held-out cases."""
    if len(_by_rule(benchmark.model_copy(update={"grouped": False}), cases, listed)) < len(cases):
        raise MembenchError(
            f"`tuning: {benchmark.tuning}` holds out none of the {len(cases)} cases of `{name}`, since those that "
            "share a person or facts stay together. Take fewer, remove `tuning`, or write `tuning: 1`."
        )


def _frozen(ledger: Ledger, name: str) -> set[str] | None:
    """The tuning cases, once a lock has fixed them."""
    declared = [split for split in ledger.events(SplitDeclared) if split.benchmark == name]
    locks = ledger.events(Locked)
    return set(declared[-1].tuning) if declared and locks else None


def _by_rule(benchmark: Benchmark, cases: Sequence[CaseEntry], listed: set[str] | None) -> set[str]:
    groups = _linked_groups(cases) if benchmark.grouped else {case.id: [case] for case in cases}
    if listed is not None:
        return {member.id for case_id in listed for member in groups[case_id]}
    strata = defaultdict(list)
    for case in sorted(cases, key=lambda case: hashlib.sha1(case.id.encode()).hexdigest()):
        strata[case.stratum].append(case.id)
    room = {stratum: round(float(benchmark.tuning or 0) * len(ids)) for stratum, ids in strata.items()}
    tuning: set[str] = set()
    for stratum, ids in sorted(strata.items()):
        for case_id in ids:
            if room[stratum] > 0 and case_id not in tuning:
                for member in groups[case_id]:
                    tuning.add(member.id)
                    room[member.stratum] -= 1
    return tuning


def _linked_groups(cases: Iterable[CaseEntry]) -> dict[str, list[CaseEntry]]:
    """For each case id, every case that a chain of shared links joins it to."""
    groups: dict[str, list[CaseEntry]] = {}
    first_with: dict[str, str] = {}
    for case in cases:
        groups[case.id] = [case]
        for link in case.links:
            smaller, larger = sorted((groups[case.id], groups[first_with.setdefault(link, case.id)]), key=len)
            if smaller is not larger:
                larger.extend(smaller)
                groups.update((member.id, larger) for member in smaller)
    return groups
