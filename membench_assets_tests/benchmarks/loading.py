"""Loads a benchmark as a config entry would, without a project around it."""

import json

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace


def load(folder, name="mine", **settings):
    return list(create_benchmark(name, settings).load(Materials(Workspace(folder))))


def load_records(folder, file_format, records, **settings):
    (folder / "data.json").write_text(json.dumps(records, indent=1))
    return load(folder, format=file_format, path="data.json", **settings)


def gold_by_id(cases):
    return {gold.question_id: gold for case in cases for gold in case.gold}
