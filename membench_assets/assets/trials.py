"""Keeps the results of every configuration that was tried on an open split, after the config has moved on."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec import Struct

from membench_assets.assets.entries import gather_entry
from membench_assets.assets.graph import Graph
from membench_assets.clock import now
from membench_assets.config import Workspace, slug
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.hygiene.snapshots import packed_snapshot, read_snapshot, write_snapshot
from membench_assets.progress import say
from membench_assets.reporting.results import Entry
from membench_assets.store.files import fingerprint, write_rows
from membench_assets.types import Split

_SNAPSHOT = re.compile(r"([^.].*)\.(\d+)\.json\.gz")


class Trial(Struct, frozen=True):
    benchmark: str
    split: Split | None  # None once its line of the index was lost, and with it the fields after `made`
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
    trials, whole = _found(workspace, benchmark)
    if whole:
        return trials
    with FileLock(workspace.guard("trials")):
        return _mended(workspace, benchmark)


def keep_trials(graph: Graph, states: States, benchmark: str) -> None:
    """Archive each system's present results, unless they are archived already."""
    workspace = graph.workspace
    with FileLock(workspace.guard("trials")):
        trials = {(trial.system, trial.number): trial for trial in _mended(workspace, benchmark)}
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
            own = [trial for trial in trials.values() if trial.system == system.name]
            known = next((trial for trial in own if trial.configuration == configuration), None)
            if known and known.version == fingerprint(versions):
                continue
            if entry := gather_entry(system, states, questions.read().gold):
                known = known or next((one for one in own if not one.split and _holds(one, entry, workspace)), None)
                number = known.number if known else 1 + max((trial.number for trial in own), default=0)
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
                trials[system.name, number] = trial
                write_rows(_index(workspace, benchmark), trials.values())


def _found(workspace: Workspace, benchmark: str) -> tuple[list[Trial], bool]:
    """A trial for each snapshot, and whether the index lists just those."""
    index = _index(workspace, benchmark)
    lines = index.read_bytes().splitlines() if index.exists() else []
    trials = []
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            trials.append(msgspec.json.decode(line, type=Trial))
    listed = {trial.path(workspace).name for trial in trials}
    unlisted = []
    for path in index.parent.glob("*.json.gz"):
        if path.name not in listed and (name := _SNAPSHOT.fullmatch(path.name)):
            made = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="milliseconds")
            unlisted.append(Trial(benchmark, None, name[1], int(name[2]), made, configuration="", version=""))
    if len(trials) == len(lines) and not unlisted:
        return trials, True
    return sorted(trials + unlisted, key=lambda trial: (trial.number, trial.made)), False


def _mended(workspace: Workspace, benchmark: str) -> list[Trial]:
    """The trials, after rebuilding their index if it needs that. Call it with the lock held."""
    trials, whole = _found(workspace, benchmark)
    if not whole:
        index = _index(workspace, benchmark)
        write_rows(index, trials)
        say(f"{workspace.shown(index)} was damaged or incomplete, and is rebuilt from the trials beside it.")
    return trials


def _holds(trial: Trial, entry: Entry, workspace: Workspace) -> bool:
    """Whether the trial has the same settings and results, whatever time they took."""

    def results(one: Entry) -> bytes:
        readings = [
            replace(reading, usage=(), gradings=[replace(grading, usage=()) for grading in reading.gradings])
            for reading in one.readings
        ]
        return packed_snapshot({"": replace(one, ingest_usage=(), recall_usage=(), readings=readings, further=())})

    try:
        return results(trial.entry(workspace)) == results(entry)
    except MembenchError:  # it is damaged too, and stays as it is
        return False


def _index(workspace: Workspace, benchmark: str) -> Path:
    return workspace.results / slug(benchmark) / "trials" / "trials.jsonl"
