"""Says how many of an artifact's rows have no result, and why. Checks, failed steps and commands all tell it so."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from membench_assets.assets.graph import Graph
from membench_assets.assets.imported_questions import IMPORTED
from membench_assets.batching import grouped
from membench_assets.engine.artifact import Artifact, RowsArtifact
from membench_assets.hygiene.gate import withheld_error
from membench_assets.llm.credentials import masked
from membench_assets.reporting.explanations import StepError
from membench_assets.reporting.results import Entry, SplitResults
from membench_assets.reporting.text import one_line
from membench_assets.store.files import iter_rows
from membench_assets.store.manifest import Manifest, read_manifest
from membench_assets.types import Failure, Status

_KIND = re.compile(r"HTTP \d{3}|^[\w.]+(?=: )")
_CAUSES_SHOWN = 5
_EXAMPLE_CHARACTERS = 300


class _Row(Struct):
    status: Status


@dataclass(frozen=True)
class Gaps:
    """Of one artifact's rows. A question that has no gold to grade it by is neither a result nor a gap."""

    results: int
    missing: Counter[Status]  # its own and those that it inherits

    @property
    def expected(self) -> int:
        return self.results + self.missing.total()

    @property
    def is_failure(self) -> bool:
        """Whether there is no result at all, and another run could change that."""
        return not self.results and any(status.retryable for status in self.missing)


def can_have_gaps(artifact: Artifact) -> bool:
    return isinstance(artifact, RowsArtifact) and "status" in getattr(artifact.ROW, "__struct_fields__", ())


def gaps_of(artifact: Artifact, manifest: Manifest) -> Gaps:
    if not can_have_gaps(artifact):
        return Gaps(manifest.rows, Counter())
    statuses = _statuses(artifact.output, manifest.version).copy()
    statuses.pop(Status.UNSCORABLE, 0)
    return Gaps(statuses.pop(Status.OK, 0), statuses)


def explain(artifact: Artifact, gaps: Gaps, *, reveal: bool = False) -> str:
    """Each cause with its count, the place where it arose, and one of its errors."""
    causes, unexplained = [], gaps.missing.copy()
    for source in (artifact, *sorted(artifact.ancestors, key=str)):
        failures = [failure for failure in _failures(source) if failure.status in gaps.missing]
        for (status, _), alike in grouped(failures, lambda one: (one.status, _kind(one.error))).items():
            place = "" if source is artifact else f" in {source.name}"
            causes.append((len(alike), f"{status}{place}: {_told(source, alike[0].error, reveal)}"))
            del unexplained[status]
    causes += [(count, str(status)) for status, count in unexplained.items()]
    causes.sort(key=lambda cause: -cause[0])
    told = [f"{count:,} {cause.rstrip('.')}." for count, cause in causes[:_CAUSES_SHOWN]]
    if rest := causes[_CAUSES_SHOWN:]:
        told.append(f"{sum(count for count, _ in rest):,} for other causes.")
    return " ".join([f"{gaps.results:,} of {gaps.expected:,} have a result.", *told])


def errors_of(graph: Graph, results: SplitResults, entry: Entry) -> dict[str, list[StepError]]:
    """The errors of an entry of readable results, by their question, or by the case whose ingest failed."""
    errors = defaultdict(list)
    for system in graph.systems_on(results.benchmark, results.split) if entry.attempt == 1 else ():
        if (system.name, system.round) == (entry.system, entry.round):
            readers: dict[Artifact, str] = {reader.answers: reader.name for reader in system.readers}
            readers |= {one: reader.name for reader in system.readers for one in reader.grades}
            for artifact in dict.fromkeys(one for own in system.artifacts for one in (*own.parents, own)):
                whole = results.revealed or not _spans_splits(artifact)
                for failure in _failures(artifact):
                    text = masked(failure.error) if whole else withheld_error(failure.error, revealed_by=None)
                    errors[failure.id].append(StepError(artifact.name, readers.get(artifact), text))
    return errors


def cap_reached(left: int) -> str:
    return f"The cap was reached with {left:,} left to ask. Run again to go on."


@lru_cache(maxsize=4096)
def _statuses(rows: Path, version: str) -> Counter[Status]:
    """An asset's check covers all its benchmarks, and is made again after each of them."""
    return Counter(row.status for row in iter_rows(rows, _Row))


def _failures(artifact: Artifact) -> list[Failure]:
    if isinstance(artifact, RowsArtifact) and artifact.errors_path.exists():
        manifest = read_manifest(artifact.output)
        return list(iter_rows(artifact.errors_path, Failure)) if manifest and manifest.gaps else []
    return []


def _kind(error: str) -> str:
    """Errors of one kind differ in their details, such as a request's id."""
    return found[0] if (found := _KIND.search(error)) else re.sub(r"\d+", "", error[:40])


def _spans_splits(artifact: Artifact) -> bool:
    """An import is graded on the questions of both splits at once, so an error on one may quote the other."""
    return artifact.key[0] == IMPORTED and any(one.key[0] == "heldout" for one in artifact.ancestors)


def _told(artifact: Artifact, error: str, reveal: bool) -> str:
    example = one_line(error[:_EXAMPLE_CHARACTERS])
    if _spans_splits(artifact):
        return withheld_error(example, revealed_by=None)
    return artifact.keeper.told(example, reveal=reveal)
