"""The terms of a bundle's scores, from its ledger and manifests. What its tables claim of them is not taken."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from membench_assets.config import slug
from membench_assets.config.settings import without_prices
from membench_assets.hygiene.bundle import RESULTS, BundledSplit, BundleIndex, inside
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.recorded import recorded_results
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import Manifest, manifest_path, read_manifest

_Judges = dict[str, Mapping[str, Any]]


class BundleTerms:
    def __init__(self, folder: Path, index: BundleIndex, ledger: Ledger) -> None:
        self._folder, self._index, self._ledger = folder, index, ledger
        graded = (
            name.replace(".manifest.json", ".jsonl") for name in index.files if name.endswith("/grades.manifest.json")
        )
        recipes = list(map(self._recipe, graded))
        self._judges = {fingerprint(one): one["judge"] for one in recipes if isinstance(one.get("judge"), dict)}

    def added_to(self, results: SplitResults, bundled: BundledSplit) -> SplitResults:
        """With its data version and source, and the settings of its systems, readers and judges."""
        held_out, credit = results.split == "heldout", self._index.datasets.get(results.benchmark)
        recorded = recorded_results(self._ledger, results.benchmark, recipes=self._judges) if held_out else None
        records = [recorded, *recorded.earlier] if recorded else []
        questions = self._manifest(f"{RESULTS}/{slug(results.benchmark)}/{results.split}/questions.jsonl")
        present = replace(
            results, version=questions.version if questions else "", source=credit.source if credit else {}
        )
        earlier = [self._split(one, own, records) for one, own in zip(results.earlier, bundled.earlier, strict=True)]
        return replace(self._split(present, bundled, records), earlier=earlier)

    def _split(self, results: SplitResults, bundled: BundledSplit, records: list[SplitResults]) -> SplitResults:
        rounds = {(e.system, e.round, e.attempt): (one, e) for one in records for e in one.entries}
        entries, version = [], results.version
        judges: _Judges = {}
        for entry, stored in zip(results.entries, bundled.entries, strict=True):
            if found := rounds.get((entry.system, entry.round, entry.attempt)):
                entries.append(_as_recorded(entry, *found, judges))
                version = found[0].version
            else:
                entries.append(self._as_made(entry, stored.files, judges))
        return replace(results, entries=entries, version=version, judges=judges)

    def _as_made(self, entry: Entry, files: Mapping[str, str], judges: _Judges) -> Entry:
        for reading, grading in entry.graded():
            recipe = self._recipe(files.get(f"{reading.reader}/{grading.judge}/grades"))
            with suppress(KeyError):
                judges[grading.judge] = self._judges[fingerprint(recipe)]
        if entry.imported and not entry.recalls:
            return entry
        recalls = str(PurePosixPath(files["evidence"]).with_name("recalls.jsonl")) if "evidence" in files else None
        readings = [
            replace(one, settings=self._recipe(files.get(f"{one.reader}/answers"))) if one.model else one
            for one in entry.readings
        ]
        return replace(entry, settings=self._recipe(recalls), readings=readings)

    def _manifest(self, output: str | None) -> Manifest | None:
        listed = output and manifest_path(Path(output)).as_posix() in self._index.files
        return read_manifest(inside(self._folder, output)) if output and listed else None

    def _recipe(self, output: str | None) -> dict[str, Any]:
        """Empty unless it has its recorded hash."""
        manifest = self._manifest(output)
        whole = manifest and fingerprint(manifest.recipe) == manifest.recipe_hash
        return dict(without_prices(manifest.recipe)) if manifest and whole else {}


def _as_recorded(entry: Entry, record: SplitResults, twin: Entry, judges: _Judges) -> Entry:
    """A judge may have another name in the record, so its column is known by its grades."""

    def column(grading: Grading) -> object:
        return grading.model, grading.protocol_hash, [one.score for one in grading.grades]

    def reading(own: Reading) -> Reading:
        recorded = next((one for one in twin.readings if one.reader == own.reader), replace(own, settings={}))
        for grading in own.gradings:
            alike = [one.judge for one in recorded.gradings if column(one) == column(grading)]
            with suppress(IndexError, KeyError):
                judges[grading.judge] = record.judges[grading.judge if grading.judge in alike else alike[0]]
        return replace(own, model=recorded.model, settings=without_prices(dict(recorded.settings)))

    return replace(entry, settings=twin.settings, readings=list(map(reading, entry.readings)))
