"""The Python API: the pipeline's stages and call cache, run in the caller's process on the caller's objects."""

from membench_assets.api.evaluation import Evaluation
from membench_assets.api.functions import evaluate, evaluate_memory
from membench_assets.api.protocols import Evaluator, MemorySystem, Metric, System
from membench_assets.api.proxy import OpenAIProxy
from membench_assets.errors import MembenchError
from membench_assets.types import Item, Query

__all__ = [
    "Evaluation",
    "Evaluator",
    "Item",
    "MembenchError",
    "MemorySystem",
    "Metric",
    "OpenAIProxy",
    "Query",
    "System",
    "evaluate",
    "evaluate_memory",
]
