"""The configs of `bench` and `memory`. Every flag is checked here, so that an error names it."""

import re
import sys
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from membench_assets.adhoc.shorthand import (
    Entry,
    blaming,
    dataset_entry,
    entry_name,
    host_of,
    model_entry,
    system_entry,
)
from membench_assets.config import check_name
from membench_assets.errors import MembenchError
from membench_assets.stages.readers import SELF
from membench_assets.store.files import fingerprint
from membench_assets.systems import create_system
from membench_assets.systems.worker.user_code import UserCode


def listed(values: Sequence[str]) -> list[str]:
    """A flag may be repeated, or hold a list."""
    parts = (part.strip() for value in values for part in re.split("[,;]", value))
    return list(dict.fromkeys(filter(None, parts)))


def benchmarks(datasets: Sequence[str], columns: Sequence[str], **settings: Any) -> dict[str, Entry]:
    if malformed := [pair for pair in columns if "=" not in pair]:
        raise MembenchError(f"--column {malformed[0]}: write FIELD=NAME, such as answer=gold.")
    pairs = (pair.partition("=") for pair in columns)
    names = {field.strip().lower(): None if name == "null" else name.strip() for field, _, name in pairs}
    entries: dict[str, Entry] = {}
    for value in datasets:
        for written in [Path(value)] if Path(value).suffix and Path(value).is_file() else listed([value]):
            with blaming(f"--dataset {written}"):
                name, entry = dataset_entry(written, {**settings, "columns": names}, entries)
            if entry not in entries.values():
                entries[name] = entry
    if not entries:
        raise MembenchError("--dataset: name one. `membench datasets` lists them.")
    if names and not any("columns" in entry for entry in entries.values()):
        raise MembenchError("--column applies to a JSONL, JSON or CSV file of your own, and --dataset names none.")
    return entries


def proxies(urls: Sequence[str], names: Sequence[str], model: str, workers: int) -> dict[str, Entry]:
    if len(names) > len(urls):
        raise MembenchError(f"There are {len(names)} of --name and {len(urls)} of --proxy. They pair up in order.")
    readers: dict[str, Entry] = {}
    for url, name in zip_longest(urls, names):
        with blaming("--proxy"):
            entry = model_entry(model, url, proxy=True, concurrency=workers)
        with blaming(f"--name {name}"):
            name = entry_name(host_of(entry), readers) if name is None else "-".join(name.split())
            if name in readers:
                raise MembenchError("two proxies have this name")
            check_name(name, readers, {SELF})
        readers[name] = entry
    return readers


def judges(url: str | None, model: str | None, default: str | None, workers: int | None) -> dict[str, Any]:
    """The config's section, if a judge is asked for."""
    if url is None and model is None:
        return {}
    if not default:
        raise MembenchError("A judge needs answers to grade. Give --relay or --model.")
    with blaming("--judge-url" if url is not None else "--judge-model"):
        return {"judges": {"judge": model_entry(model or default, url, concurrency=workers)}}


def systems(names: Sequence[str], model: Entry | None) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name in listed(names):
        with blaming(f"--system {name}"):
            entry = _own_class(name) if ":" in name else system_entry(name, model)
        entries[entry_name(name.rpartition(":")[2] if ":" in name else name.lower(), entries)] = entry
    if not entries:
        raise MembenchError("--system: name one, such as naive or hybrid.")
    return entries


def _own_class(written: str) -> Entry:
    """The class lies in the current folder, outside the generated project, so `version` watches what it imports."""
    kind, here = create_system(written, {"kind": written}).kind, Path.cwd()
    code = UserCode(kind.partition(":")[0], here)
    if str(here) not in sys.path:
        sys.path.append(str(here))
    return {"kind": kind, "version": fingerprint(code.hashes)[:16]}
