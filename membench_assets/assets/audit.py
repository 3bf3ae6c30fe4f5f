"""Audits a project's held-out hygiene. It reads the stored questions, and no history."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from membench_assets.assets.datasets import Questions, QuestionSource
from membench_assets.assets.graph import Graph
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.grading.protocol import BUILT_IN, find_protocol
from membench_assets.hygiene.audit import Audit, Check, Finding, some
from membench_assets.hygiene.audit_prompts import check_prompts
from membench_assets.hygiene.audit_records import check_ledger, check_locks, stored_results
from membench_assets.hygiene.audit_splits import SplitDataset, check_soft_leaks, check_splits
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import Lock
from membench_assets.hygiene.splits import read_split, resolve_split
from membench_assets.reporting.formats import plural
from membench_assets.stages.readers import built_in_prompt
from membench_assets.store.files import read_rows, read_text, write_text
from membench_assets.types import CaseEntry

PAGE = "audit.md"


def audit(graph: Graph) -> Audit:
    if graph.ledger.damage:
        raise MembenchError(graph.ledger.damage)
    workspace = graph.workspace
    stored = stored_results(workspace.results, ledger := Ledger(workspace))
    datasets, unread = _datasets(graph)
    checks = (
        check_splits(datasets, unread, ledger),
        _check_lineage(graph, datasets),
        check_locks(workspace, graph.locks, ledger, workspace.results, stored),
        check_prompts(_prompts(graph), datasets),
        check_ledger(graph.locks, ledger, stored),
        check_soft_leaks(datasets),
    )
    sizes = {one.name: (len(one.tuning), len(one.heldout)) for one in datasets}
    return Audit(checks, sizes, tuple(ledger.lines), ledger.rounds())


def publish_audit(graph: Graph) -> Audit:
    """Audit, and write the page beside the results."""
    page = graph.workspace.results / PAGE
    page.unlink(missing_ok=True)  # should a damaged file stop the audit, no earlier verdict may stand
    found = audit(graph)
    write_text(page, found.page())
    return found


def _datasets(graph: Graph) -> tuple[list[SplitDataset], list[Finding]]:
    """The split benchmarks that can be audited, and a warning for each that cannot be yet."""
    datasets, unread, states = [], [], States()
    for name, dataset in graph.datasets.items() if graph.project.is_split else ():
        if why := states[dataset].outdated:
            unread.append(Finding(f"{name} was not audited: its dataset is outdated ({why})", violation=False))
            continue
        artifacts = (Questions(dataset, "tuning"), Questions(dataset, "heldout"))
        in_use = {
            str(artifact.split): read_rows(artifact.output, CaseEntry)
            for artifact in artifacts
            if artifact.output.exists()
        }
        whole, written = dataset.read(), read_split(graph.workspace, name)
        split = written or resolve_split(graph.workspace, name, dataset.settings, whole.cases)
        datasets.append(SplitDataset(name, whole.cases, whole.gold, split, written is not None, in_use))
    return datasets, unread


def _check_lineage(graph: Graph, datasets: Sequence[SplitDataset]) -> Check:
    searches = list(dict.fromkeys(artifact for artifacts in graph.searches.values() for artifact in artifacts))
    findings = [
        Finding(f"the search {artifact} descends from {source}")
        for artifact in searches
        for source in _unsafe(artifact)
    ]
    if not graph.project.is_split:
        findings = []  # nothing is held out
    for lock in graph.locks:
        name = f"round {lock.round} of {lock.system}"
        # An asset that has left the graph is known by its key alone.
        sources = {key for key in lock.rests_on if key.startswith(("heldout/", "all/", "imported/"))}
        sources.update(
            str(one) for artifact in graph.artifacts if artifact.name in lock.rests_on for one in _unsafe(artifact)
        )
        findings += [Finding(f"{name} rests on {source}") for source in sorted(sources)]
        if seen := _heldout_results(graph, lock, datasets):
            findings.append(Finding(f"{name} rests on results for held-out questions: {some(seen)}"))
    return Check.of("lineage", f"{plural(len(graph.locks), 'lock')}, {len(searches):,} search steps", findings)


def _unsafe(artifact: Artifact) -> Iterator[Artifact]:
    """The sources of questions that an artifact reaches by any way but the tuning split."""
    if not isinstance(artifact, QuestionSource):
        for parent in artifact.parents:
            yield from _unsafe(parent)
    elif not (isinstance(artifact, Questions) and artifact.split == "tuning"):
        yield artifact


def _heldout_results(graph: Graph, lock: Lock, datasets: Sequence[SplitDataset]) -> set[str]:
    seen: set[str] = set()
    with suppress(MembenchError):  # a damaged snapshot is for the check of locks to report
        entries = lock.tuning_results(graph.workspace)
        for dataset in (dataset for dataset in datasets if dataset.name in entries):
            heldout = {question.id for case in dataset.heldout for question in case.questions}
            seen |= heldout.intersection(recall.question_id for recall in entries[dataset.name].recalls)
    return seen


def _prompts(graph: Graph) -> dict[str, str]:
    """Every text of the project's own that a model may be sent, by the first place that has it."""
    project = graph.project
    texts: list[tuple[str, str]] = []
    for name, reader in project.readers.items():
        texts += [(f"the prompt of reader {name}", text) for text in reader.templates.values()]
    for lock in graph.locks:
        where = f"in round {lock.round} of {lock.system}"
        for name, locked in lock.frozen.readers.items():
            texts += [(f"the prompt of reader {name} {where}", text) for text in locked.prompts.values()]
        texts += [(f"a setting {where}", text) for text in _sentences(lock.frozen.settings)]
    for name, system in project.systems.items():
        texts += [(f"a setting of system {name}", text) for text in _sentences(system.recipe())]
    for name, judge in project.judges.items():
        for benchmark in project.narrowed(judge.benchmarks):
            path = find_protocol(judge.protocol_for(benchmark), project.specs[benchmark].protocol, graph.workspace)
            texts += [] if path.parent == BUILT_IN else [(f"the protocol of judge {name}", read_text(path))]
    known = {built_in_prompt(spec.prompt) for spec in project.specs.values()}
    prompts: dict[str, str] = {}
    for place, text in texts:
        if text not in known:
            known.add(text)
            prompts[place] = f"{prompts.get(place, '')}\n{text}"
    return prompts


def _sentences(settings: Any) -> Iterator[str]:
    """The text values with a space in them, such as a prompt given to a user's class."""
    if isinstance(settings, Mapping | list):
        for value in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _sentences(value)
    elif isinstance(settings, str) and " " in settings:
        yield settings
