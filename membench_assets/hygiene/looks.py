"""What the ledger says about one benchmark: how often it was looked at, and whether it is contaminated."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from membench_assets.batching import grouped
from membench_assets.hygiene.events import Look, Scored
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.scores import read_score
from membench_assets.hygiene.tries import tries_of
from membench_assets.reporting.formats import plural
from membench_assets.reporting.marks import CONTAMINATED
from membench_assets.reporting.results import SplitResults

_Looker = tuple[str, str | None, str | None]  # a system, a reader, and what tells a later try from the first


def count_configurations(looks: Sequence[Look]) -> int:
    """How many pairs of system and reader have looked. A system with no reader is one; a person's look is none."""
    return _count({(look.system_hash, look.reader_hash, look.overwrite) for look in looks if look.how != "read"})


def count_looks(ledger: Ledger, benchmark: str, dataset: str) -> int:
    """The configurations that have looked, and each further score that one of them got without an `--overwrite`."""
    names = {benchmark, *(one.benchmark for one in ledger.events(Scored) if one.dataset == dataset)}
    scores = [(name, read_score(ledger.workspace, one)) for name in names for one in ledger.scores(name)]
    further: set[_Looker] = set()
    columns = grouped(scores, lambda one: (one[1].system, one[1].reader, one[0], one[1].entry.repeat))
    for (system, reader, *_), group in columns.items():
        counted: set[str | None] = set()
        for number, one in enumerate(tries_of(score for _, score in group)):
            overwrites = {part.overwrite for part in one.parts.values()} - {None}
            if number and overwrites <= counted:
                further.add((system, reader, str(number - len(counted))))
            counted |= overwrites
    return count_configurations(ledger.looks(benchmark, dataset)) + _count(further)


def _count(lookers: Collection[_Looker]) -> int:
    with_reader = {(system, one) for system, reader, again in lookers if reader for one in (again, None)}
    return sum(bool(reader) or (system, again) not in with_reader for system, reader, again in lookers)


def with_looks(results: SplitResults, ledger: Ledger, dataset: str) -> SplitResults:
    """Held-out results with their count of looks and their notes on contamination. Others are unchanged."""
    if results.split != "heldout":
        return results
    dataset = dataset or next((one.dataset for one in reversed(ledger.scores(results.benchmark))), "")
    looks = count_looks(ledger, results.benchmark, dataset)

    def noted(one: SplitResults) -> SplitResults:
        notes = heldout_notes(ledger, one.benchmark, dataset, {case.id for case in one.cases})
        return replace(one, looks=looks, notes=[*one.notes, *notes], earlier=list(map(noted, one.earlier)))

    return noted(results)


def heldout_notes(ledger: Ledger, benchmark: str, dataset: str, heldout: Collection[str]) -> Iterator[str]:
    """What a reader of held-out results must know. `heldout` holds the ids of the cases behind them."""
    tuned = {case for split in ledger.splits(benchmark, dataset) for case in split.tuning}
    if overlap := tuned.intersection(heldout):
        yield f"{CONTAMINATED}: {len(overlap)} of {len(heldout)} held-out cases were once in a tuning split"
    looks = ledger.looks(benchmark, dataset)
    if unsplit := count_configurations([look for look in looks if look.split == "all" and look.how == "run"]):
        yield f"{CONTAMINATED}: {unsplit} configuration{'s' * (unsplit > 1)} ran on these questions with no split"
    if any(look.how == "read" for look in looks):
        yield "the held-out questions have been shown to a person"
    if unkept := _first_scores_not_kept(ledger, benchmark):
        yield f"scores from a later run: {plural(unkept, 'round')} first ran before splits/ kept scores"


def _first_scores_not_kept(ledger: Ledger, benchmark: str) -> int:
    """How many rounds ran under format 1, and have a score, but not the one of that run."""
    events = (line.event for line in ledger.lines if line.format == 1)
    ran = {(one.system, one.round) for one in events if isinstance(one, Look) and one.benchmark == benchmark}
    scores = ledger.scores(benchmark)
    later = {one.lock for one in scores} - {one.lock for one in scores if one.from_format_1}
    return sum(one.lock in later and (one.system, one.round) in ran for one in ledger.rounds().values())
