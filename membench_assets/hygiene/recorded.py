"""The held-out results of a benchmark by the record in `splits/`. They need no data, no config and no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from membench_assets.batching import grouped
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.scores import Score, read_score, read_sheet
from membench_assets.hygiene.tries import judge_names, round_entries
from membench_assets.reporting.results import SplitResults


@dataclass(frozen=True)
class Present:
    """The split as it is now, with the results on disk. Where they agree with the record, they add their text."""

    results: SplitResults  # its entries are the imports
    data: str
    scores: Mapping[str, Sequence[Score]]  # by lock


def recorded_results(
    ledger: Ledger,
    benchmark: str,
    present: Present | None = None,
    judges: Mapping[str, str] | None = None,
    recipes: Mapping[str, Mapping[str, Any]] | None = None,
) -> SplitResults | None:
    """Every try of every round. Those on other data than the present, or else than the latest, are in `earlier`.

    `judges` has the hashes of the config's by name. `recipes` has judges' settings by hash, for scores that lack them.
    """
    rounds = ledger.rounds()
    events = [one for one in ledger.scores(benchmark) if one.lock in rounds]
    found = [(one.data, one.lock, read_score(ledger.workspace, one)) for one in events]
    latest = {one.data: one for one in events}
    sheets = {data: read_sheet(ledger.workspace, one) for data, one in latest.items()}
    if present:
        sheets[present.data] = present.results
        found += [(present.data, lock, one) for lock, own in present.scores.items() if lock in rounds for one in own]
    names = judge_names((score for *_, score in found), judges or {})
    known = {**(recipes or {}), **{one.judge or "": one.judge_settings for *_, one in found if one.judge_settings}}
    settings = {name: known[recipe] for (_, recipe), name in names.items() if recipe in known}
    entries = {data: list(sheet.entries) for data, sheet in sheets.items()}
    by_round = grouped(found, lambda one: (rounds[one[1]].system, rounds[one[1]].round, one[0]))
    for (system, number, data), group in sorted(by_round.items(), reverse=True):
        tries = round_entries([score for *_, score in group], names)
        entries[data][:0] = [entry.each(partial(replace, system=system, round=number)) for entry in tries]
    splits = {
        data: replace(sheet, entries=entries[data], version=data, judges=settings) for data, sheet in sheets.items()
    }
    if not splits:
        return None
    main = splits.pop(present.data if present else events[-1].data)
    return replace(main, earlier=list(splits.values()))
