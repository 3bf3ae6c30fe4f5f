"""Answers and grades in other tools' formats. None of them can mark a failure, so a failure gets no line."""

from collections.abc import Callable
from pathlib import Path

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.stages.exports.answered import Answered
from membench_assets.stages.exports.easylocomo import write_easylocomo
from membench_assets.stages.exports.lines import write_holt, write_longmemeval, write_swebench

# Each takes the answers, a folder and the stem of its files' names, and returns the files that it wrote.
WRITERS: dict[str, Callable[[Answered, Path, str], list[Path]]] = {
    "longmemeval": write_longmemeval,
    "holt": write_holt,
    "easylocomo": write_easylocomo,
    "swebench": write_swebench,
}
_HOLDS = {
    "longmemeval": {"longmemeval"},
    "holt": {"longmemeval", "locomo", "beam"},
    "easylocomo": {"locomo"},
    "swebench": {"patch"},
}


def suits(form: str, terms: BenchmarkSpec) -> bool:
    """Whether a format can hold a benchmark, judged by its protocol or scorer. The parameters' names are released."""
    return not _HOLDS[form].isdisjoint((terms.protocol, terms.scorer))


__all__ = ["WRITERS", "Answered", "suits"]
