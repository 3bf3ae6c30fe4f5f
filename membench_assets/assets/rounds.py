"""The rules that the artifacts of a held-out round are under."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from membench_assets.assets.configurations import code_change
from membench_assets.assets.graph import Graph, SystemArtifacts
from membench_assets.assets.recalls import Recalls
from membench_assets.assets.scores import LATE_IMPORTS, column_of, imports_beyond, is_score, keep_score, rows_above
from membench_assets.config import Workspace, slug
from membench_assets.differences import differences
from membench_assets.engine.spec import ArtifactSpec, Keeper, Made
from membench_assets.errors import MembenchError, SystemFault
from membench_assets.hygiene.audit_records import from_another_branch, unfinished_mark
from membench_assets.hygiene.events import Scored
from membench_assets.hygiene.gate import withheld_error
from membench_assets.hygiene.locks import Lock
from membench_assets.progress import prints_kept_beside
from membench_assets.store.files import write_text
from membench_assets.store.manifest import Manifest, read_manifest


def run_marks(workspace: Workspace) -> Path:
    """The folder that notes which rounds ran with this cache, and so can be made again from it."""
    return workspace.cache / "rounds"


class Round(Keeper):
    """One lock on one benchmark. It records each score as it is made, and runs only the locked code and data."""

    def __init__(self, graph: Graph, lock: Lock, system: SystemArtifacts, closed_code: str | None) -> None:
        self.lock = lock
        self.system = system
        self.coming_data: str | None = None  # the version that its outdated questions will have, once a plan knows
        self._workspace, self._ledger = graph.workspace, graph.ledger
        self._closed_code = closed_code
        self._questions = system.questions
        self._mark = run_marks(graph.workspace) / f"{lock.hash[:16]}-{slug(system.questions.benchmark)}"
        own = {one for artifact in system.artifacts for one in (artifact, *artifact.ancestors)}
        for artifact in own - {system.questions, *system.questions.ancestors}:
            artifact.keeper = self

    @property
    def _scored(self) -> list[Scored]:
        return [one for one in self._ledger.scores(self._questions.benchmark) if one.lock == self.lock.hash]

    @property
    def data(self) -> str | None:
        """The version of its data. A lock of format 1 has none, so its first score fixes it."""
        locked = self.lock.frozen.data.get(self._questions.benchmark)
        return locked.hash if locked else next((one.data for one in self._scored), None)

    def closed_by(self, made: Made) -> str | None:
        return " and ".join(filter(None, (self._closed_code, self._data_change(made)))) or None

    def ran_elsewhere(self) -> bool:
        """Whether its scores are all in `splits/`, and this machine has neither its results nor its replies."""
        if self._mark.exists():
            return False
        scores = filter(is_score, self.system.artifacts)
        wanted = {(self.system.repeat_with(one).repeat, column_of(self.system, one)[0]) for one in scores}
        here = self.system.recalls and read_manifest(self.system.recalls.output)
        kept = {(one.repeat, one.reader) for one in self._scored if one.complete}
        return wanted <= kept and not (here and self.owns(here))

    def has_score(self, artifact: ArtifactSpec) -> bool:
        """Whether the tables can do without this artifact."""
        reader, judge = column_of(self.system, artifact)
        own = (one for one in self._scored if one.repeat == self.system.repeat_with(artifact).repeat)
        return any(one.reader == reader and judge in (None, one.judge) for one in own)

    def owns(self, manifest: Manifest) -> bool:
        same_lock = manifest.facts.get("lock", self.lock.hash) == self.lock.hash
        return same_lock and not from_another_branch(manifest, self._ledger)

    def out_of_reach(self, made: Made, *, overwrite: bool) -> bool:
        return bool(self._data_change(made)) or (not overwrite and self.ran_elsewhere())

    def inputs(self, artifact: ArtifactSpec, made: Made) -> dict[str, str]:
        """An overwrite is a try of its own, even if it gives the same rows."""
        above = [manifest for one in rows_above(self.system, artifact) if (manifest := made(one))]
        overwrites = sorted({one.facts["overwrite"] for one in above if "overwrite" in one.facts})
        return {"overwrite": " ".join(overwrites)} if overwrites else {}

    @contextmanager
    def building(self, artifact: ArtifactSpec, *, reveal: bool) -> Iterator[None]:
        self._check_code(artifact)
        self.mark_as_run_here()
        write_text(unfinished_mark(artifact.output), "")
        try:
            with prints_kept_beside(artifact.output):
                yield
        except Exception as error:
            if isinstance(error, MembenchError | OSError) and not isinstance(error, SystemFault):
                raise
            told = self.told(f"{type(error).__name__}: {error}", reveal=reveal)
            raise MembenchError(f"{artifact} failed: {told}") from (error if reveal else None)
        unfinished_mark(artifact.output).unlink(missing_ok=True)

    def mark_as_run_here(self) -> None:
        if not self._mark.exists():
            write_text(self._mark, "")

    def finish(self, artifact: ArtifactSpec) -> dict[str, Any]:
        self._check_code(artifact)
        facts: dict[str, Any] = {"lock": self.lock.hash, "locked": self._ledger.entry_of_lock(self.lock.hash)}
        if isinstance(artifact, Recalls):
            facts[LATE_IMPORTS] = imports_beyond(self.lock, artifact)
        elif is_score(artifact):
            facts["scored"] = keep_score(self._ledger, self.lock, self.system, artifact)
        return {name: value for name, value in facts.items() if value}

    def told(self, error: str, *, reveal: bool) -> str:
        return self._questions.gate.show(error, "errors") if reveal else withheld_error(error)

    def _data_change(self, made: Made) -> str | None:
        locked, manifest = self.lock.frozen.data.get(self._questions.benchmark), made(self._questions)
        present = manifest.version if manifest else self.coming_data
        if self.data in (None, present):
            return None
        if settings := locked and differences(locked.settings, self._questions.shaping_settings()):
            return f"the benchmark's settings have changed ({settings})"
        return "the held-out questions, gold or histories have changed" if present else None

    def _check_code(self, artifact: ArtifactSpec) -> None:
        if not is_score(artifact) and (change := code_change(self._workspace, self.lock, self._ledger)):
            raise MembenchError(
                f"Round {self.lock.round} of {self.lock.system} cannot go on: {change} since this run began. "
                "Undo the edit and run again, or start a new round with `membench lock`."
            )


def round_of(system: SystemArtifacts) -> Round | None:
    return system.recalls.keeper if system.recalls and isinstance(system.recalls.keeper, Round) else None


def rounds_of(graph: Graph) -> list[Round]:
    return [found for system in graph.systems if (found := round_of(system))]
