"""Keeps the results of every configuration that was tried on an open split, after the config has moved on."""

from pathlib import Path

from filelock import FileLock
from msgspec import Struct

from membench_assets.assets.entries import gather_entry
from membench_assets.assets.graph import Graph
from membench_assets.clock import now
from membench_assets.config import Workspace, slug
from membench_assets.engine.state import States
from membench_assets.hygiene.snapshots import read_snapshot, write_snapshot
from membench_assets.reporting.results import Entry
from membench_assets.store.files import fingerprint, read_rows, write_rows
from membench_assets.types import Split


class Trial(Struct, frozen=True):
    benchmark: str
    split: Split
    system: str
    number: int  # from 1, for each system
    made: str
    configuration: str  # of the system, its readers and the questions
    version: str  # of the results, which can fill in or be graded again
    questions: str = ""  # their version

    def path(self, workspace: Workspace) -> Path:
        return _index(workspace, self.benchmark).with_name(f"{self.system}.{self.number}.json.gz")

    def entry(self, workspace: Workspace) -> Entry:
        return read_snapshot(self.path(workspace))[self.benchmark]


def list_trials(workspace: Workspace, benchmark: str) -> list[Trial]:
    """A benchmark's trials, oldest first."""
    index = _index(workspace, benchmark)
    return read_rows(index, Trial) if index.exists() else []


def keep_trials(graph: Graph, states: States, benchmark: str) -> None:
    """Archive each system's present results, unless they are archived already."""
    workspace = graph.workspace
    with FileLock(workspace.guard("trials")):
        trials = {(trial.system, trial.configuration): trial for trial in list_trials(workspace, benchmark)}
        for system in graph.systems_on(benchmark):
            questions = system.questions
            if questions.split == "heldout" or system.imported:
                continue
            versions = [
                state.manifest.version
                for artifact in system.artifacts
                if (state := states[artifact]).manifest and state.usable
            ]
            if not versions or not (selection := states[questions].manifest):
                continue
            configuration = fingerprint([selection.version, system.settings, [one.settings for one in system.readers]])
            known = trials.get((system.name, configuration))
            if known and known.version == fingerprint(versions):
                continue
            if entry := gather_entry(system, states, questions.read().gold):
                number = known.number if known else 1 + sum(name == system.name for name, _ in trials)
                made = known.made if known else now()
                trial = Trial(
                    benchmark,
                    questions.split,
                    system.name,
                    number,
                    made=made,
                    configuration=configuration,
                    version=fingerprint(versions),
                    questions=selection.version,
                )
                write_snapshot(trial.path(workspace), {benchmark: entry})
                trials[system.name, configuration] = trial
                write_rows(_index(workspace, benchmark), trials.values())


def _index(workspace: Workspace, benchmark: str) -> Path:
    return workspace.results / slug(benchmark) / "trials" / "trials.jsonl"
