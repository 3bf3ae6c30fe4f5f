"""Gives a system one case's history."""

from collections.abc import Sequence

from membench_assets.llm import ModelClient
from membench_assets.stages.metering import Meter, reused
from membench_assets.store.memories import MemoryStore
from membench_assets.systems.base import Memory
from membench_assets.types import CaseEntry, Item

VERSION = 1


def ingest_case(
    memory: Memory,
    case: CaseEntry,
    history: Sequence[Item],
    calls: ModelClient,
    store: MemoryStore | None,
    *,
    overwrite: bool = False,
) -> Meter:
    """Leave `memory` holding this case alone: loaded from the store, or else ingested and saved there."""
    saved = store.usage(case.history) if store and not overwrite else None
    with Meter(case.id, calls) as meter:
        memory.reset()
        if store and saved:
            memory.load(store.state(case.history), history)
        else:
            memory.ingest(history)
    if saved:
        meter.usage = reused(saved, case.id)
    elif store and not meter.failure:
        with Meter(case.id, calls) as saving:
            store.put(case.history, memory.save, meter.usage, overwrite=overwrite)
        meter.failure = saving.failure
    return meter
