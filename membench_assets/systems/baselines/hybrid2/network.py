"""The fitted part of `hybrid2`: from an item's signals to the log-odds that it is evidence."""

from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from membench_assets.store.files import read_json
from membench_assets.systems.retrieval.keywords import Scores

WEIGHTS = Path(__file__).with_name("weights.json")  # written by examples/hybrid2/fit.py


class Network(Struct, frozen=True):
    """A weighted sum, plus one small hidden layer that lets a signal's weight depend on the others."""

    direct: dict[str, float]  # by signal
    hidden: dict[str, list[float]]
    biases: list[float]
    outputs: list[float]

    def scores(self, table: Scores) -> Scores:
        """`table` has a row for each item, and a column for each signal of `direct`."""
        units = np.tanh(table @ np.array([self.hidden[name] for name in self.direct]) + self.biases)
        scores: Scores = table @ np.array(list(self.direct.values())) + units @ np.array(self.outputs)
        return scores


@cache
def fitted() -> Network:
    return read_json(WEIGHTS, Network)
