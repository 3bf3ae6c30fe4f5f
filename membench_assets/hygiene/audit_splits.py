"""Checks that each split divides its dataset, and finds tuning and held-out cases that overlap in content."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from membench_assets.benchmarks.links import MEANINGS
from membench_assets.hygiene.audit import Check, Finding, some
from membench_assets.hygiene.events import SplitDeclared
from membench_assets.hygiene.ledger import Ledger, dataset_id
from membench_assets.hygiene.looks import heldout_notes
from membench_assets.hygiene.splits import SplitFile
from membench_assets.reporting.formats import plural
from membench_assets.types import CaseEntry, Gold


@dataclass(frozen=True)
class SplitDataset:
    """A whole dataset, and its split as the files have it."""

    name: str
    cases: Sequence[CaseEntry]
    gold: Sequence[Gold]
    split: SplitFile
    written: bool  # until it is, `split` is what the config's rule gives
    in_use: Mapping[str, Sequence[CaseEntry]]  # by split: the cases that were handed to systems

    @cached_property
    def tuning(self) -> list[CaseEntry]:
        ids = set(self.split.tuning)
        return [case for case in self.cases if case.id in ids]

    @cached_property
    def heldout(self) -> list[CaseEntry]:
        tuning = {case.id for case in self.tuning}
        return [case for case in self.cases if case.id not in tuning]


def check_splits(datasets: Sequence[SplitDataset], unread: Sequence[Finding], ledger: Ledger) -> Check:
    findings = [*unread, *(finding for dataset in datasets for finding in _division(dataset, ledger))]
    tuned = {key: dataset.name for dataset in datasets for case in dataset.tuning for key in _questions(case)}
    for dataset in datasets:
        shared = defaultdict(set)
        for case_id, text in tuned.keys() & {key for case in dataset.heldout for key in _questions(case)}:
            shared[tuned[case_id, text]].add(case_id)
        for other, ids in sorted(shared.items()):
            findings.append(Finding(f"{dataset.name} holds out cases that {other} tunes on: {some(ids)}"))
    cases = sum(len(dataset.cases) for dataset in datasets)
    return Check.of("splits", f"{plural(cases, 'case')} of {plural(len(datasets), 'benchmark')}", findings)


def check_soft_leaks(datasets: Sequence[SplitDataset]) -> Check:
    """Warn of held-out cases that share content with a tuning case, of the same benchmark or of another."""
    tuned = {link for dataset in datasets for case in dataset.tuning for link in case.links}
    findings = []
    for dataset in datasets:
        linked = defaultdict(set)
        for case in dataset.heldout:
            for link in tuned.intersection(case.links):
                linked[link.partition(":")[0]].add(case.id)
        for kind, ids in sorted(linked.items()):
            text = (
                f"{dataset.name}: {MEANINGS.get(kind, kind)} on both sides, for {len(ids):,} of "
                f"{plural(len(dataset.heldout), 'held-out case')} ({some(ids)}); `grouped: true` avoids this"
            )
            findings.append(Finding(text, violation=False))
    linkable = sum(bool(case.links) for dataset in datasets for case in dataset.heldout)
    return Check.of("soft_leaks", plural(linkable, "comparable case"), findings)


def _questions(case: CaseEntry) -> list[tuple[str, str]]:
    """Identifies a case by what stays the same in LongMemEval's three files, or in a copy of part of a dataset."""
    return [(case.id, question.text) for question in case.questions]


def _division(dataset: SplitDataset, ledger: Ledger) -> Iterator[Finding]:
    name, split, ids = dataset.name, dataset.split, {case.id for case in dataset.cases}
    identity = dataset_id(dataset.cases)
    for note in heldout_notes(ledger, name, identity, {case.id for case in dataset.heldout}):
        yield Finding(f"{name}: {note}", violation=False)
    declared = [one for one in ledger.events(SplitDeclared) if one.benchmark == name]
    if not dataset.written:
        if declared or (dataset.in_use and not ledger.on_other_branches):
            yield Finding(f"{name}: its file in splits/ is missing")
        return
    sides = {"tuning": set(split.tuning), "heldout": set(split.heldout)}
    if both := sides["tuning"] & sides["heldout"]:
        yield Finding(f"{name}: cases are in both splits: {some(both)}")
    if neither := ids - sides["tuning"] - sides["heldout"]:
        grown = bool(declared) and declared[-1].dataset != identity
        why = "the dataset has changed, and until the next run " if grown else ""
        yield Finding(f"{name}: {why}cases are in neither split: {some(neither)}", violation=not grown)
    if not declared or set(declared[-1].tuning) != sides["tuning"]:
        yield Finding(f"{name}: the split is not the one that the ledger records")
    for side, cases in dataset.in_use.items():
        if strays := ({case.id for case in cases} & ids) - sides[side]:
            yield Finding(f"{name}: the {side} questions hold cases from outside that split: {some(strays)}")
