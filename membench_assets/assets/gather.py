"""Reads whatever results are up to date or on record into plain objects, and lists the rest as missing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from membench_assets.assets.entries import at_present_prices, gather_entry, on_older_data, split_sheet
from membench_assets.assets.graph import Graph, SystemArtifacts
from membench_assets.assets.rounds import round_of
from membench_assets.assets.scores import scores_of
from membench_assets.engine.state import States
from membench_assets.hygiene.events import Scored
from membench_assets.hygiene.gate import withhold
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.looks import with_looks
from membench_assets.hygiene.recorded import Present, recorded_results
from membench_assets.reporting.results import Entry, Results, SplitResults, each_ingest_once
from membench_assets.types import Split


def gather(graph: Graph, states: States, benchmarks: Iterable[str] | None = None) -> Results:
    """The up-to-date results, and every held-out score on record. Those come without their text, which `reveal` gives.

    With no `benchmarks`, that includes the scores on any that has left the config.
    """
    ledger, project = Ledger(graph.workspace), graph.project
    scored = dict.fromkeys(one.benchmark for one in ledger.events(Scored))
    splits: list[SplitResults] = []
    missing: list[str] = []
    for benchmark in project.benchmarks | scored if benchmarks is None else benchmarks:
        dataset = graph.datasets.get(benchmark)
        own: list[Split] = project.splits(benchmark) if dataset else []
        for split in own if "heldout" in own or benchmark not in scored else [*own, "heldout"]:
            if graph.limit and split == "heldout":
                continue
            if results := _split_results(graph, benchmark, split, states, ledger):
                splits.append(withhold(with_looks(results, ledger, dataset.identity() if dataset else "")))
            missing += dict.fromkeys(_missing(graph.systems_on(benchmark, split), states))
    return Results(splits, missing, graph.system_names)


def reveal(graph: Graph, results: SplitResults) -> SplitResults:
    """Gathered results with the text that this machine has. On the held-out split, the ledger counts this as a look."""
    states, systems = States(), graph.systems_on(results.benchmark, results.split)
    if results.readable or not (systems and states[systems[0].questions].usable):
        return results
    gate = systems[0].questions.gate
    whole = _split_results(graph, results.benchmark, results.split, states, Ledger(graph.workspace))
    return with_looks(gate.reveal(whole or results), Ledger(graph.workspace), gate.dataset)


def _missing(systems: Sequence[SystemArtifacts], states: States) -> Iterator[str]:
    for system in systems:
        held = round_of(system)
        for artifact in (system.questions, *system.artifacts):
            if why := states[artifact].outdated:
                yield f"{artifact}: {why}"
            elif states[artifact].lost and not (held and held.has_score(artifact)):
                elsewhere = held and not held.closed_by(states.made)
                yield f"{artifact}: {'its round ran elsewhere' if elsewhere else 'not made before its round closed'}"


def _pending(systems: Sequence[SystemArtifacts], states: States) -> Iterator[str]:
    """The first asset that each ranked system lacks."""
    for system in (system for system in systems if not system.ceiling):
        held, outdated = round_of(system), (one for one in system.artifacts if states[one].outdated)
        yield from islice((one.name for one in outdated if not (held and held.has_score(one))), 1)


def _split_results(graph: Graph, benchmark: str, split: Split, states: States, ledger: Ledger) -> SplitResults | None:
    systems, present = graph.systems_on(benchmark, split), None
    if systems and (questions := states.made(systems[0].questions)):
        sheet, entries, scores = split_sheet(systems[0].questions), [], {}
        for system in systems:
            if (entry := gather_entry(system, states, sheet.gold)) and (held := round_of(system)):
                scores[held.lock.hash] = list(scores_of(system, entry, sheet.gold))
            elif entry:
                entries.append(entry)
        notes = [*sheet.notes, *_notes(systems, states)]
        present = Present(replace(sheet, entries=entries, notes=notes), questions.version, scores)
    grades = [(system, one) for system in systems for reader in system.readers for one in reader.grades]
    settings = {one.judge_name: one.recipe["judge"] for _, one in grades if "judge" in one.recipe}
    pending = list(dict.fromkeys(_pending(systems, states)))
    if split != "heldout":
        return replace(each_ingest_once(present.results), judges=settings, pending=pending) if present else None
    judges = {one.judge_name: one.grader_hash for system, one in grades if not system.imported}
    if not (results := recorded_results(ledger, benchmark, present, judges)):
        return None

    def as_now(results: SplitResults, *, earlier: bool) -> SplitResults:
        return replace(results, entries=[_as_now(one, systems, states, earlier=earlier) for one in results.entries])

    results = replace(each_ingest_once(results), judges={**results.judges, **settings}, pending=pending)
    return replace(as_now(results, earlier=False), earlier=[as_now(one, earlier=True) for one in results.earlier])


def _as_now(entry: Entry, systems: Sequence[SystemArtifacts], states: States, *, earlier: bool) -> Entry:
    """A recorded entry with what can change after a score: prices, and whether its round is closed."""
    if entry.imported:
        return entry
    system = next((one for one in systems if (one.name, one.round) == (entry.system, entry.round)), None)
    if not (system and (held := round_of(system))):
        return replace(entry, closed=True, closed_by="its lock or its benchmark is no longer in the project")
    why = held.closed_by(states.made) or ("later rounds have other data" if earlier else None)
    return replace(at_present_prices(entry, system), settings=system.settings, closed=bool(why), closed_by=why)


def _notes(systems: Sequence[SystemArtifacts], states: States) -> Iterator[str]:
    readers = [reader for system in systems for reader in system.readers]
    if any(states[reader.answers].usable for reader in readers) and not any(reader.grades for reader in readers):
        yield "this benchmark has no model-free score: add a judge to the config"
    for system in systems:
        if on_older_data(system, states):
            yield f"round {system.round} of {system.name} ran on an earlier version or selection of this data"
