"""The configs of `bench` and `memory`. Every flag is checked here, so that an error names it."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from membench_assets.adhoc import shorthand
from membench_assets.adhoc.shorthand import Entry, entry_name, listed, model_entry
from membench_assets.config import Workspace, blaming, check_name
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import format_1_ledger
from membench_assets.stages.readers import SELF
from membench_assets.store.files import fingerprint
from membench_assets.systems import create_system
from membench_assets.systems.worker.user_code import UserCode


def bench_config(
    *,
    urls: Sequence[str],
    names: Sequence[str],
    model: str,
    datasets: Sequence[str],
    columns: Sequence[str],
    count: int | None,
    max_workers: int,
    **judge: str | None,
) -> dict[str, Any]:
    return {
        "benchmarks": benchmark_entries(datasets, columns, first=count),
        "systems": {"full": {"kind": "full"}},
        "readers": _proxies(urls, names, model, max_workers),
        **_judges(model, max_workers, **judge),
    }


def memory_config(
    folder: Path,
    *,
    systems: Sequence[str],
    relay: str | None,
    model: str | None,
    datasets: Sequence[str],
    columns: Sequence[str],
    count: int | None,
    qa_types: Sequence[str],
    budget_tokens: int | None,
    max_workers: int | None,
    **judge: str | None,
) -> dict[str, Any]:
    model = "haiku" if model is None and relay is not None else model
    with blaming("--model" if relay is None else "--relay"):
        reader = None if model is None else model_entry(model, relay, concurrency=max_workers)
    benchmarks = benchmark_entries(datasets, columns, question_types=listed(qa_types) or None)
    entries = system_entries(systems, reader, format_1=format_1_ledger(Workspace(folder.expanduser())).exists())
    limits = {"recall": {"budget_tokens": budget_tokens}} if budget_tokens else {}
    return {
        "benchmarks": {name: shorthand.first_histories(entry, count) for name, entry in benchmarks.items()},
        "systems": {name: entry | limits for name, entry in entries.items()},
        **({"readers": {entry_name(shorthand.name_of(reader)): reader}} if reader else {}),
        **_judges(model, max_workers, **judge),
    }


def benchmark_entries(datasets: Sequence[str], columns: Sequence[str], **settings: Any) -> dict[str, Entry]:
    pairs = shorthand.key_values("--column", columns, "FIELD=NAME, such as answer=gold")
    names = {field: None if name == "null" else name for field, name in pairs.items()}
    entries: dict[str, Entry] = {}
    for value in datasets:
        for written in [Path(value)] if Path(value).suffix and Path(value).is_file() else listed([value]):
            with blaming(f"--dataset {written}"):
                name, entry = shorthand.dataset_entry(written, {**settings, "columns": names}, entries)
            if entry not in entries.values():
                entries[name] = entry
    if not entries:
        raise MembenchError("--dataset: name one. `membench datasets` lists them.")
    if names and not any("columns" in entry for entry in entries.values()):
        raise MembenchError("--column applies to a JSONL, JSON or CSV file of your own, and --dataset names none.")
    return entries


def _proxies(urls: Sequence[str], names: Sequence[str], model: str, workers: int) -> dict[str, Entry]:
    if len(names) > len(urls):
        raise MembenchError(f"There are {len(names)} of --name and {len(urls)} of --proxy. They pair up in order.")
    readers: dict[str, Entry] = {}
    for url, name in zip_longest(urls, names):
        with blaming("--proxy"):
            entry = model_entry(model, url, proxy=True, concurrency=workers)
        with blaming(f"--name {name}"):
            name = entry_name(shorthand.host_of(entry), readers) if name is None else "-".join(name.split())
            if name in readers:
                raise MembenchError("two proxies have this name")
            check_name(name, readers, {SELF})
        readers[name] = entry
    return readers


def _judges(model: str | None, workers: int | None, judge_url: str | None, judge_model: str | None) -> dict[str, Any]:
    """The config's `judges` section, if the flags ask for a judge. `model` is the one that answers."""
    if judge_url is None and judge_model is None:
        return {}
    if not model:
        raise MembenchError("A judge needs answers to grade. Give --relay or --model.")
    with blaming("--judge-url" if judge_url is not None else "--judge-model"):
        return {"judges": {"judge": model_entry(judge_model or model, judge_url, concurrency=workers)}}


def system_entries(names: Sequence[str], model: Entry | None, *, format_1: bool = False) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name in listed(names):
        with blaming(f"--system {name}"):
            entry = _own_class(name, format_1) if ":" in name else shorthand.system_entry(name, model)
        entries[entry_name(name.rpartition(":")[2] if ":" in name else name.lower(), entries)] = entry
    if not entries:
        raise MembenchError("--system: name one, such as naive or hybrid.")
    return entries


def _own_class(written: str, format_1: bool) -> Entry:
    """The entry of a class in the current folder."""
    kind = create_system(written, {"kind": written}).kind
    code = UserCode(kind.partition(":")[0], Path.cwd())
    shorthand.reach_own_code()
    # Format 1 kept its recalls and memories under this `version`.
    return {"kind": kind, **({"version": fingerprint(code.byte_hashes)[:16]} if format_1 else {})}
