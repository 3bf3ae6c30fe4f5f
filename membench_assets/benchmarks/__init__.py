"""Benchmarks: one small file each, and one line here."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from membench_assets.benchmarks.base import Benchmark
from membench_assets.errors import MembenchError
from membench_assets.registry import Registry, unknown

if TYPE_CHECKING:
    from membench_assets.benchmarks.own_loader import OwnLoader

BUILT_IN: Registry[type[Benchmark]] = Registry(
    "benchmark",
    __name__,
    {
        "locomo": "locomo:PinnedLocomo",
        "longmemeval-oracle": "longmemeval:LongMemEvalOracle",
        "longmemeval-s": "longmemeval:LongMemEvalS",
        "longmemeval-m": "longmemeval:LongMemEvalM",
        "beam-100k": "beam:Beam100K",
        "beam-500k": "beam:Beam500K",
        "beam-1m": "beam:Beam1M",
        "beam-10m": "beam:Beam10M",
        "needles": "needles.grid:Needles",
        "timeline-probes": "timeline_probes:TimelineProbes",
        "repeated-words": "needles.repeated_words:RepeatedWords",
    },
)

FORMATS: Registry[type[Benchmark]] = Registry(
    "format",
    __name__,
    {
        "locomo": "locomo:LocomoFile",
        "longmemeval": "longmemeval:LongMemEvalFile",
        "beam": "beam:BeamFiles",
        "personamem": "personamem:PersonaMem",
        "lifebench": "lifebench:LifeBench",
        "memoryagentbench": "memoryagentbench:MemoryAgentBench",
        "jsonl": "jsonl:OwnRows",
        "json": "jsonl:OwnRows",
        "csv": "jsonl:OwnRows",
        "chroma-niah": "needles.chroma:ChromaNeedles",
    },
)


def create_benchmark(name: str, settings: Mapping[str, Any]) -> Benchmark:
    """A config entry's benchmark: a file if it has `format`, else the built-in that `dataset` or `name` names.

    Any of the three may be a user's `module:Name`, unless it names a standard set and its subset.
    """
    own = {key: value for key, value in settings.items() if key not in ("format", "dataset")}
    if ":" in str(settings.get("format")):
        return _own_loader({**own, "format": settings["format"]})
    if "format" in settings:
        return FORMATS[str(settings["format"]).lower()].model_validate(own)
    dataset = str(settings.get("dataset", name)).lower()
    if dataset in BUILT_IN:
        return BUILT_IN[dataset].model_validate(own)

    from membench_assets.benchmarks.standard import SETS, create_standard_set

    if dataset.partition(":")[0].strip() in SETS:
        return create_standard_set(dataset, own)

    from membench_assets.systems.worker.user_code import dotted

    known = [*BUILT_IN, *SETS]
    if kind := dotted(str(settings.get("dataset", name))):
        meant = dataset if (family := dataset.partition(":")[0]) in known else family
        return _own_loader({**own, "format": kind}).or_else(unknown("benchmark", meant, known))
    raise MembenchError(unknown("benchmark", dataset, known) + " (a file of your own needs `format` and `path`)")


def _own_loader(settings: Mapping[str, Any]) -> "OwnLoader":
    from membench_assets.benchmarks.own_loader import OwnLoader

    return OwnLoader.model_validate(settings)
