"""Reads the artifacts of one system, or of one split, into plain objects."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from membench_assets.assets.datasets import Questions
from membench_assets.assets.grades import Grades
from membench_assets.assets.graph import ReaderArtifacts, SystemArtifacts
from membench_assets.assets.recalls import ingest_usage_path
from membench_assets.engine.spec import ArtifactSpec
from membench_assets.engine.state import States
from membench_assets.llm.prices import is_vendors_price
from membench_assets.llm.settings import Price
from membench_assets.llm.spending import at_price
from membench_assets.reporting.marks import drafted_notes, partial_note
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults, aligned
from membench_assets.stages.select import selection_recipe
from membench_assets.store.files import read_rows
from membench_assets.store.manifest import Manifest, read_manifest
from membench_assets.types import Answer, Gold, Grade, Recall, Usage


def split_sheet(questions: Questions) -> SplitResults:
    """The split's questions and notes, with no entries yet."""
    chosen, dataset, notes = questions.read(), questions.dataset, []
    if selection := selection_recipe(dataset.settings):
        spelt = (f"{key} {', '.join(value) if isinstance(value, list) else value}" for key, value in selection.items())
        notes.append(f"a selection of the questions: {'; '.join(spelt)}")
    manifest = read_manifest(dataset.output)
    if mirror := manifest and manifest.facts.get("source", {}).get("mirror"):
        notes.append(f"rows from the mirror file {mirror}, which may hold only part of the set")
    notes += drafted_notes(chosen.gold, questions.split)
    notes += [partial_note(questions.limit)] if questions.limit else []
    sheet = SplitResults(
        dataset.benchmark, questions.split, dataset.spec, chosen.cases, chosen.gold, chosen.history, ()
    )
    own = read_manifest(questions.output)
    return replace(
        sheet, notes=notes, version=own.version if own else "", source=source_of(manifest) if manifest else {}
    )


def source_of(dataset: Manifest) -> dict[str, str]:
    """Which copy of a dataset was read: a hash or revision, by address or file."""
    files = {Path(path).as_posix(): f"sha256:{stamp.sha256}" for path, stamp in dataset.sources.items()}
    return {**dataset.facts.get("source", {}), **files}


def gather_entry(system: SystemArtifacts, states: States, gold: Sequence[Gold]) -> Entry | None:
    """A system's up-to-date rows in the order of `gold`, or None if it has none."""
    # An import's own grades have no rows when its file has none.
    made = {one: manifest for one in system.artifacts if (manifest := states.made(one))}
    usable = [one for one in made if made[one].rows or not isinstance(one, Grades)]
    entry = read_entry(system, usable, gold)
    if entry and system.further:
        entry = replace(entry, further=[found for one in system.further if (found := read_entry(one, usable, gold))])
    if entry and on_older_data(system, states):
        items = {question.id: case.items for case, question in system.questions.read().questions()}
        entry = replace(entry, recalls=[_within(one, items[one.question_id]) for one in entry.recalls])
    return entry and at_present_prices(entry, system)


def read_entry(system: SystemArtifacts, among: Collection[ArtifactSpec], gold: Sequence[Gold]) -> Entry | None:
    """The rows of those of the system's artifacts that are in `among`."""
    recalls = system.recalls if system.recalls in among else None
    evidence = system.evidence if system.evidence in among else None
    readings = [_reading(reader, among, gold) for reader in system.readers if reader.answers in among]
    if not (recalls or readings):
        return None
    ingests = None if system.ceiling or system.imported else recalls
    return Entry(
        system.name,
        system.round,
        system.settings,
        ceiling=system.ceiling,
        imported=system.imported,
        closed=system.closed,
        ingest_usage=read_rows(ingest_usage_path(ingests.output), Usage) if ingests else (),
        recalls=aligned(recalls.rows(), gold, Recall) if recalls else [],
        recall_usage=recalls.usage() if recalls else (),
        evidence=aligned(evidence.rows(), gold, Grade) if evidence else (),
        readings=readings,
        repeats=system.repeats,
        repeat=system.repeat,
    )


def at_present_prices(entry: Entry, system: SystemArtifacts) -> Entry:
    """A price is in no recipe, so costs are computed when they are shown."""
    readers = {reader.name: reader for reader in system.readers}

    def priced(reading: Reading, reader: ReaderArtifacts) -> Reading:
        judges = {one.judge_name: (one.price, one.endpoint) for one in reader.grades}
        gradings = [
            replace(one, usage=_priced(one.usage, one.model, *judges.get(one.judge, (None, ""))))
            for one in reading.gradings
        ]
        usage = _priced(reading.usage, reading.model, reader.price, reader.answers.endpoint)
        return replace(reading, usage=usage, gradings=gradings)

    return replace(
        entry,
        ingest_usage=[at_price(row, system.price) for row in entry.ingest_usage],
        recall_usage=[at_price(row, system.price) for row in entry.recall_usage],
        readings=[priced(one, readers[one.reader]) for one in entry.readings],
    )


def _priced(usage: Sequence[Usage], model: str | None, price: Price | None, endpoint: str) -> list[Usage]:
    """Rows that an earlier release stored do not say whether their price is an estimate."""
    if price or not model:
        return [at_price(row, price) for row in usage]
    return [
        structs.replace(row, estimated_price=True) if row.cost and is_vendors_price(model, endpoint, row.model) else row
        for row in usage
    ]


def on_older_data(system: SystemArtifacts, states: States) -> bool:
    """Whether a round that closed under format 1 had been run on other data than it was last graded on."""
    artifacts = [system.recalls, *(reader.answers for reader in system.readers)] if system.closed else []
    made = (states.made(artifact) for artifact in artifacts if artifact)
    present = states[system.questions].manifest
    return any(one and present and one.inputs.get(system.questions.name) != present.version for one in made)


def _within(recall: Recall, items: int) -> Recall:
    """Without the passages that point past the end of a history that has become shorter."""
    passages = tuple(one for one in recall.passages if max((one.item or 0, *one.sources)) < items)
    return structs.replace(recall, passages=passages)


def _reading(reader: ReaderArtifacts, among: Collection[ArtifactSpec], gold: Sequence[Gold]) -> Reading:
    return Reading(
        reader.name,
        reader.model,
        aligned(reader.answers.rows(), gold, Answer),
        usage=reader.answers.usage(),
        gradings=[_grading(artifact, gold) for artifact in reader.grades if artifact in among],
        proxy=reader.proxy,
        settings=reader.settings,
        repeats=reader.repeats,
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
