"""Turns a round's results on disk into scores, and enters them in the record."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from membench_assets.assets.entries import read_entry, split_sheet
from membench_assets.assets.grades import Grades
from membench_assets.assets.graph import SystemArtifacts
from membench_assets.assets.recalls import Recalls
from membench_assets.config.settings import without_prices
from membench_assets.engine.spec import ArtifactSpec
from membench_assets.grading.base import ANY_SCRIPT
from membench_assets.hygiene.gate import withheld_entry
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import Lock
from membench_assets.hygiene.scores import Part, Score, record_score
from membench_assets.reporting.results import Entry
from membench_assets.stages.readers import SELF
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import cached_hash, read_manifest
from membench_assets.systems.code.late_imports import Pieces
from membench_assets.types import Gold

LATE_IMPORTS = "late_imports"  # a fact of the recalls' manifest


def is_score(artifact: ArtifactSpec) -> bool:
    return artifact.key[-1] in ("evidence", "grades")


def column_of(system: SystemArtifacts, artifact: ArtifactSpec) -> tuple[str | None, str | None]:
    """Its reader and judge."""
    reader = next(
        (one.name for one in system.repeat_with(artifact).readers if artifact in (one.answers, *one.grades)), None
    )
    return reader, artifact.judge_name if isinstance(artifact, Grades) else None


def rows_above(system: SystemArtifacts, artifact: ArtifactSpec) -> list[ArtifactSpec]:
    """The answers and recalls that it rests on."""
    parent = next((one for one in artifact.parents if one in system.artifacts), None)
    return [parent, *rows_above(system, parent)] if parent else []


def results_hash(lock: Lock, system: SystemArtifacts, artifact: ArtifactSpec) -> str:
    """Identifies the files that a score is read from."""
    manifests = [read_manifest(one.output) for one in (system.questions, *rows_above(system, artifact))]
    above = [manifest and [manifest.version, manifest.facts.get("overwrite")] for manifest in manifests]
    judge = artifact.grader_hash if isinstance(artifact, Grades) else None
    column: list[object] = [system.questions.benchmark, *column_of(system, artifact), judge]
    column += [repeat] if (repeat := system.repeat_with(artifact).repeat) > 1 else []
    return fingerprint([lock.hash, column, above, cached_hash(artifact.output)])


def imports_beyond(lock: Lock, recalls: ArtifactSpec | None) -> Pieces:
    """The system's late imports that the lock does not list."""
    found = recalls.system.late_imports(recalls.workspace).now() if isinstance(recalls, Recalls) else {}
    return {name: state for name, state in found.items() if name not in lock.frozen.imported}


def keep_score(
    ledger: Ledger, lock: Lock, system: SystemArtifacts, artifact: ArtifactSpec, *, from_format_1: bool = False
) -> str | None:
    """Enter the artifact's score in the ledger, unless all of it is left to retry. Returns the hash of the entry."""
    system = system.repeat_with(artifact)
    sheet, data = split_sheet(system.questions), read_manifest(system.questions.output)
    entry = read_entry(system, [artifact, *rows_above(system, artifact)], sheet.gold)
    *_, score = scores_of(system, entry, sheet.gold) if entry else [None]
    if not (score and data) or all(score.to_retry):
        return None
    reader, judge = column_of(system, artifact)
    recalled = read_manifest(system.recalls.output) if system.recalls else None
    # Recalls of format 1 did not note their late imports, so the upgrade has looked for them.
    noted = recalled.facts.get(LATE_IMPORTS, {}) if recalled and recalled.provenance else None
    return record_score(
        ledger,
        structs.replace(score, entry=withheld_entry(score.entry)),
        sheet,
        dataset=system.questions.dataset.identity(),
        lock=lock.hash,
        data=data.version,
        results=results_hash(lock, system, artifact),
        reader=reader,
        judge=judge,
        repeat=system.repeat,
        from_format_1=from_format_1,
        imported=imports_beyond(lock, system.recalls) if noted is None else noted,
    )


def scores_of(system: SystemArtifacts, entry: Entry, gold: Sequence[Gold]) -> Iterator[Score]:
    """A score for each column of the entry, from the recalls down, and then those of its further repeats."""
    by_number = {one.repeat: one for one in (system, *system.further)}
    for one in (entry, *entry.further):
        yield from _scores_of_repeat(by_number[one.repeat], replace(one, further=()), gold)


def _scores_of_repeat(system: SystemArtifacts, entry: Entry, gold: Sequence[Gold]) -> Iterator[Score]:
    recipe, overwrite = _made_with(system.recalls)
    questions = fingerprint([one.question_id for one in gold])
    recalled = {"recalls": Part.of(entry.recalls, overwrite)} if entry.recalls else {}
    if entry.recalls:
        evidence = {"evidence": Part.of(entry.evidence)} if entry.evidence else {}
        yield Score(replace(entry, readings=()), questions, recalled | evidence, recipe)
    bare = replace(entry, ingest_usage=(), recalls=(), recall_usage=(), evidence=())
    readers = {reader.name: reader for reader in system.readers}
    for reading in entry.readings:
        reader_recipe, overwrite = _made_with(readers[reading.reader].answers)
        # A look knows a reader by its hints too, and a system that answers for itself has none.
        reader = None if reading.reader == SELF else fingerprint([reader_recipe, system.questions.dataset.spec.notes])
        answered = recalled | {f"answers {reader_recipe}": Part.of(reading.answers, overwrite)}
        yield Score(replace(bare, readings=[replace(reading, gradings=())]), questions, answered, recipe, reader)
        judges = {one.judge_name: one for one in readers[reading.reader].grades}
        for grading in reading.gradings:
            judge, settings = judges[grading.judge].grader_hash, judges[grading.judge].recipe.get("judge")
            column = replace(bare, readings=[replace(reading, gradings=[grading])])
            rules = f" {ANY_SCRIPT}" if any(one.protocol == ANY_SCRIPT for one in grading.grades) else ""
            graded = answered | {f"grades {reader_recipe} {judge}{rules}": Part.of(grading.grades)}
            yield Score(column, questions, graded, recipe, reader, judge, settings)


def _made_with(artifact: ArtifactSpec | None) -> tuple[str, str | None]:
    """The hash of its recipe, and the `--overwrite` that made it. Of a closed round, only the manifest has them."""
    manifest = read_manifest(artifact.output) if artifact else None
    if manifest is None:
        return "", None
    return fingerprint(without_prices(manifest.recipe))[:16], manifest.facts.get("overwrite")
