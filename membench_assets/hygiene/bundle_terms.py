"""What a bundle's manifests and ledger add to its tables: each split's data version and source, and its judges."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from membench_assets.config import slug
from membench_assets.hygiene.bundle import RESULTS, BundleIndex, inside
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.recorded import recorded_results
from membench_assets.reporting.results import SplitResults
from membench_assets.store.manifest import Manifest, manifest_path, read_manifest


def with_terms(results: SplitResults, folder: Path, index: BundleIndex, ledger: Ledger) -> SplitResults:
    own = f"{RESULTS}/{slug(results.benchmark)}/"

    def manifest(output: PurePosixPath) -> Manifest | None:
        listed = manifest_path(Path(output)).as_posix() in index.files
        return read_manifest(inside(folder, str(output))) if listed else None

    graded = (
        PurePosixPath(name) for name in index.files if name.startswith(own) and name.endswith("/grades.manifest.json")
    )
    recipes = {path.parent.name: found.recipe for path in graded if (found := manifest(path.with_name("grades.jsonl")))}
    judges = {name: recipe["judge"] for name, recipe in recipes.items() if isinstance(recipe.get("judge"), dict)}
    # A round that ran elsewhere, or on earlier data, has its version in the ledger alone.
    recorded = recorded_results(ledger, results.benchmark) if results.split == "heldout" else None
    versions = (
        {(e.system, e.round): one.version for one in (recorded, *recorded.earlier) for e in one.entries}
        if recorded
        else {}
    )

    def versioned(one: SplitResults, otherwise: str = "") -> SplitResults:
        known = (versions[key] for entry in one.entries if (key := (entry.system, entry.round)) in versions)
        return replace(one, version=next(known, otherwise), judges=judges)

    questions, credit = (
        manifest(PurePosixPath(own, results.split, "questions.jsonl")),
        index.datasets.get(results.benchmark),
    )
    present = versioned(results, questions.version if questions else "")
    return replace(present, source=credit.source if credit else {}, earlier=list(map(versioned, results.earlier)))
