"""What the ledger says about one benchmark: how often it was looked at, and whether it is contaminated."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from membench_assets.hygiene.ledger import Ledger, Look
from membench_assets.reporting.results import SplitResults


def count_configurations(looks: Sequence[Look]) -> int:
    """How many pairs of system and reader have looked. A system with no reader is one; a person's look is none."""
    pairs = {(look.system_hash, look.reader_hash) for look in looks if look.how != "read"}
    with_reader = {system for system, reader in pairs if reader}
    return sum(bool(reader) or system not in with_reader for system, reader in pairs)


def with_looks(results: SplitResults, ledger: Ledger, dataset: str) -> SplitResults:
    """Held-out results with their count of looks and their notes on contamination. Others are unchanged."""
    if results.split != "heldout":
        return results
    notes = [*results.notes, *heldout_notes(ledger, results.benchmark, dataset, {case.id for case in results.cases})]
    return replace(results, looks=count_configurations(ledger.looks(results.benchmark, dataset)), notes=notes)


def heldout_notes(ledger: Ledger, benchmark: str, dataset: str, heldout: Collection[str]) -> Iterator[str]:
    """What a reader of held-out results must know. `heldout` holds the ids of the cases behind them."""
    tuned = {case for split in ledger.splits(benchmark, dataset) for case in split.tuning}
    if overlap := tuned.intersection(heldout):
        yield f"contaminated: {len(overlap)} of {len(heldout)} held-out cases were once in a tuning split"
    looks = ledger.looks(benchmark, dataset)
    if unsplit := count_configurations([look for look in looks if look.split == "all" and look.how == "run"]):
        yield f"contaminated: {unsplit} configuration{'s' * (unsplit > 1)} ran on these questions with no split"
    if any(look.how == "read" for look in looks):
        yield "the held-out questions have been shown to a person"
