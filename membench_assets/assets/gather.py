"""Reads whatever results are up to date into plain objects, and lists the rest as missing."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from membench_assets.assets.grades import Grades
from membench_assets.assets.graph import Graph, ReaderArtifacts, SystemArtifacts
from membench_assets.assets.recalls import ingest_usage_path
from membench_assets.engine.state import States
from membench_assets.hygiene.gate import withhold
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.looks import with_looks
from membench_assets.reporting.results import Entry, Grading, Reading, Results, SplitResults, aligned
from membench_assets.stages.select import selection_recipe
from membench_assets.store.files import read_rows
from membench_assets.types import Answer, Gold, Grade, Recall, Usage


def gather(graph: Graph, states: States, benchmarks: Iterable[str] | None = None) -> Results:
    """The up-to-date results. Held-out ones come without their text, which `reveal` gives."""
    ledger = Ledger(graph.workspace)
    splits, missing = [], []
    for benchmark in graph.project.benchmarks if benchmarks is None else benchmarks:
        for split in graph.project.splits(benchmark):
            systems = graph.systems_on(benchmark, split)
            if systems and states[systems[0].questions].usable:
                splits.append(
                    withhold(with_looks(_split_results(systems, states), ledger, graph.datasets[benchmark].identity()))
                )
            for artifact in dict.fromkeys(one for system in systems for one in (system.questions, *system.artifacts)):
                if not states[artifact].usable:
                    missing.append(f"{artifact}: {states[artifact].outdated or 'not made before its round closed'}")
    return Results(splits, missing)


def reveal(graph: Graph, results: SplitResults) -> SplitResults:
    """Gathered results with their text. On the held-out split, the ledger counts this as a look."""
    if results.readable:
        return results
    systems = graph.systems_on(results.benchmark, results.split)
    gate = systems[0].questions.gate
    revealed = gate.reveal(_split_results(systems, States()))
    return with_looks(revealed, Ledger(graph.workspace), gate.dataset)


def gather_entry(system: SystemArtifacts, states: States, gold: Sequence[Gold]) -> Entry | None:
    """A system's rows in the order of `gold`, or None if it has none."""
    recalls = system.recalls if system.recalls and states[system.recalls].usable else None
    evidence = system.evidence if system.evidence and states[system.evidence].usable else None
    readings = [_reading(reader, states, gold) for reader in system.readers if states[reader.answers].usable]
    if not (recalls or readings):
        return None
    recalled = aligned(recalls.rows(), gold, Recall) if recalls else []
    if _on_older_data(system, states):
        items = {question.id: case.items for case, question in system.questions.read().questions()}
        recalled = [_within(one, items[one.question_id]) for one in recalled]
    return Entry(
        system.name,
        system.round,
        system.settings,
        ceiling=system.ceiling,
        imported=system.imported,
        closed=system.closed,
        ingest_usage=read_rows(ingest_usage_path(recalls.output), Usage) if recalls and not system.ceiling else (),
        recalls=recalled,
        recall_usage=recalls.usage() if recalls else (),
        evidence=aligned(evidence.rows(), gold, Grade) if evidence else (),
        readings=readings,
    )


def _on_older_data(system: SystemArtifacts, states: States) -> bool:
    """Whether a closed round was run on other questions, gold or histories than the split now has."""
    artifacts = [system.recalls, *(reader.answers for reader in system.readers)] if system.closed else []
    made = (state.manifest for artifact in artifacts if artifact and (state := states[artifact]).usable)
    present = states[system.questions].manifest
    return any(one and present and one.inputs.get(system.questions.name) != present.version for one in made)


def _within(recall: Recall, items: int) -> Recall:
    """Without the passages that point past the end of a history that has become shorter."""
    return replace(recall, passages=tuple(p for p in recall.passages if max((p.item or 0, *p.sources)) < items))


def _split_results(systems: Sequence[SystemArtifacts], states: States) -> SplitResults:
    questions = systems[0].questions
    chosen, dataset = questions.read(), questions.dataset
    entries = [entry for system in systems if (entry := gather_entry(system, states, chosen.gold))]
    notes = []
    if selection := selection_recipe(dataset.settings):
        spelt = (f"{key} {', '.join(value) if isinstance(value, list) else value}" for key, value in selection.items())
        notes.append(f"a selection of the questions: {'; '.join(spelt)}")
    manifest = states[dataset].manifest
    if mirror := manifest and manifest.facts.get("source", {}).get("mirror"):
        notes.append(f"rows from the mirror file {mirror}, which may hold only part of the set")
    readings = [reading for entry in entries for reading in entry.readings]
    if (
        readings
        and not dataset.spec.scorer
        and not any(reader.grades for system in systems for reader in system.readers)
    ):
        notes.append("this benchmark has no model-free score: add a judge to the config")
    for system in systems:
        if _on_older_data(system, states):
            notes.append(f"round {system.round} of {system.name} ran on an earlier version or selection of this data")
    return SplitResults(
        dataset.benchmark,
        questions.split,
        dataset.spec,
        chosen.cases,
        chosen.gold,
        chosen.history,
        entries=entries,
        notes=notes,
    )


def _reading(reader: ReaderArtifacts, states: States, gold: Sequence[Gold]) -> Reading:
    # An import's own grades have no rows when its file has none.
    graded = [
        artifact
        for artifact in reader.grades
        if states[artifact].usable and (made := states[artifact].manifest) and made.rows
    ]
    return Reading(
        reader.name,
        reader.model,
        aligned(reader.answers.rows(), gold, Answer),
        usage=reader.answers.usage(),
        gradings=[_grading(artifact, gold) for artifact in graded],
        proxy=reader.proxy,
        settings=reader.settings,
    )


def _grading(artifact: Grades, gold: Sequence[Gold]) -> Grading:
    return Grading(
        artifact.judge_name,
        artifact.model,
        artifact.protocol,
        artifact.protocol_hash,
        artifact.metric,
        grades=aligned(artifact.rows(), gold, Grade),
        usage=artifact.usage(),
    )
