"""Turns a round's results on disk into scores, as `splits/scores` keeps them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from membench_assets.assets.graph import SystemArtifacts
from membench_assets.config.settings import without_prices
from membench_assets.engine.spec import ArtifactSpec
from membench_assets.hygiene.scores import Part, Score
from membench_assets.reporting.results import Entry
from membench_assets.stages.readers import SELF
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import read_manifest
from membench_assets.types import Gold


def scores_of(system: SystemArtifacts, entry: Entry, gold: Sequence[Gold]) -> Iterator[Score]:
    """A score for each column of the entry, from the recalls down."""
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
        judges = {one.judge_name: one.grader_hash for one in readers[reading.reader].grades}
        for grading in reading.gradings:
            judge, column = judges[grading.judge], replace(bare, readings=[replace(reading, gradings=[grading])])
            graded = answered | {f"grades {reader_recipe} {judge}": Part.of(grading.grades)}
            yield Score(column, questions, graded, recipe, reader, judge)


def _made_with(artifact: ArtifactSpec | None) -> tuple[str, str | None]:
    """The hash of its recipe, and the `--overwrite` that made it. Of a closed round, only the manifest has them."""
    manifest = read_manifest(artifact.output) if artifact else None
    if manifest is None:
        return "", None
    return fingerprint(without_prices(manifest.recipe))[:16], manifest.facts.get("overwrite")
