"""The artifact that ends the graph: one page and one database for the whole project."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from membench_assets.assets.audit import audit
from membench_assets.assets.gaps import errors_of
from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.assets.leaderboard import Leaderboard
from membench_assets.engine.artifact import Artifact, BuildContext, BuildResult
from membench_assets.engine.state import States
from membench_assets.hygiene.ledger import Ledger
from membench_assets.reporting.results import Results
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.published import published_file, read_published
from membench_assets.store.files import file_hash, fingerprint, write_text
from membench_assets.store.manifest import Manifest, read_manifest

if TYPE_CHECKING:
    from membench_assets.reporting.page.report import Report

VERSION = 2
PART, HELD_OUT = "report-part", "report-heldout"  # the pages that only `membench report` writes


class ReportPage(Artifact):
    """One HTML page that works offline, and a DuckDB database of the leaderboard and everything behind it."""

    ACCEPTS_OUTDATED_PARENTS = True

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._boards = [artifact for artifact in graph.artifacts if isinstance(artifact, Leaderboard)]
        self.database = graph.workspace.results / "membench.duckdb"
        output = graph.workspace.results / "report.html"
        super().__init__(graph.workspace, ("report",), None, output, {"version": VERSION}, self._boards)

    def build(self, step: BuildContext) -> BuildResult:
        from membench_assets.reporting.page.report import mark_if_old
        from membench_assets.reporting.tables.database import write_database
        from membench_assets.reporting.tables.leaderboard import leaderboards
        from membench_assets.reporting.tables.outcomes import Outcomes

        results = gather(self._graph, step.states)
        rows = [row for board in self._boards for row in board.present_rows(step.states, results)]
        rows += leaderboards([split for split in results.splits if split.benchmark not in self._graph.datasets])
        write_database(self.database, rows, Outcomes(results.splits), step.connect)
        report = project_report(self._graph, results, rows)
        write_text(self.output, report.html())
        # To write the held-out page again could be another look, which only a person may decide on.
        for name in (PART, HELD_OUT):
            mark_if_old(self.output.with_stem(name), report.stamp)
        return BuildResult(len(rows), side_files=[self.database], facts={"missing": list(results.missing)})

    def live_inputs(self) -> dict[str, str]:
        """The page shows answers and reasons, which can change while every figure stays the same."""
        manifests = (read_manifest(board.output) for board in self._boards)
        return {
            "results": fingerprint([manifest and manifest.inputs for manifest in manifests]),
            "published scores": file_hash(published_file(self.workspace)),
            "ledger": fingerprint(Ledger(self.workspace).lines),
        }

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        return {**manifest.facts, "database": str(self.database)}


def add_report(graph: Graph) -> None:
    graph.add(ReportPage(graph))


def project_report(graph: Graph, results: Results, rows: Sequence[LeaderboardRow]) -> "Report":
    from membench_assets.reporting.page.report import Report

    published = read_published(published_file(graph.workspace))
    title, hygiene = f"Benchmark report: {graph.workspace.root.name}", [audit(graph).section()]
    return Report(title, results, rows, published, hygiene, partial(errors_of, graph), _stamp(graph))


def _stamp(graph: Graph) -> str:
    """A hash of all that the whole project's tables are made from."""
    states, tables = States(), [one for one in graph.artifacts if isinstance(one, Leaderboard)]
    made_from = [[one.recipe_hash, one.prices, states.parent_versions(one)] for one in tables]
    return fingerprint([made_from, Ledger(graph.workspace).lines])
