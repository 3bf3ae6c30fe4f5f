"""Gives a system one case's history."""

from collections.abc import Sequence

from membench_assets.llm import Calls
from membench_assets.stages.metering import Meter, reused
from membench_assets.store.memories import MemoryShelf
from membench_assets.systems.base import Memory
from membench_assets.types import CaseEntry, Item

VERSION = 1


def ingest_case(
    memory: Memory,
    case: CaseEntry,
    history: Sequence[Item],
    calls: Calls,
    shelf: MemoryShelf | None,
    *,
    overwrite: bool = False,
) -> Meter:
    """Leave `memory` holding this case alone: loaded from the shelf, or else ingested and saved there."""
    saved = shelf.usage(case.history) if shelf and not overwrite else None
    with Meter(case.id, calls) as meter:
        memory.reset()
        if shelf and saved:
            memory.load(shelf.state(case.history), history)
        else:
            memory.ingest(history)
    if saved:
        meter.usage = reused(saved, case.id)
    elif shelf and not meter.failure:
        with Meter(case.id, calls) as saving:
            shelf.put(case.history, memory.save, meter.usage, overwrite=overwrite)
        meter.failure = saving.failure
    return meter
