"""Config entries from the short forms that flags and the Python API take: a dataset, a model, a system."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from membench_assets.assets.project import METRICS
from membench_assets.benchmarks import FORMATS, create_benchmark
from membench_assets.benchmarks.own_loader import OwnLoader
from membench_assets.benchmarks.standard import SETS
from membench_assets.config import Workspace
from membench_assets.config.names import MAX_LENGTH, comparable
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelSettings
from membench_assets.llm.services import SERVICES
from membench_assets.stages.readers import SELF
from membench_assets.store.records import read_records
from membench_assets.systems import create_system
from membench_assets.systems.worker.user_code import dotted

Entry = dict[str, Any]

# context-bench's names
_DATASETS = {"longmemeval": "longmemeval-s"}
_SYSTEMS = {"naive": "full"}

_WRITE_WITH_A_MODEL = ("entity", "triples", "mem0", "graphiti")
_FORMAT_MARKS = {"locomo": {"conversation", "qa"}, "longmemeval": {"haystack_sessions"}}


def listed(values: Iterable[str]) -> list[str]:
    """The distinct values of a flag that may be repeated, or hold a list."""
    parts = (part.strip() for value in values for part in re.split("[,;]", value))
    return list(dict.fromkeys(filter(None, parts)))


def key_values(flag: str, pairs: Collection[str], form: str) -> dict[str, str]:
    """The values of a repeated `KEY=VALUE` flag, by key. `form` says how to write one."""
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise MembenchError(f"{flag} {malformed[0]}: write {form}.")
    return {key.strip().lower(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs)}


def file_stem(path: Path) -> str:
    return re.sub(r"(?i)(\.(jsonl?|[ct]sv|gz))+$", "", path.name)


def as_name(text: str) -> str:
    """`text` in the characters that a name may have, with room for a number. It may come out empty."""
    return re.sub(r"[^A-Za-z0-9]{2,}|[^\w.]", "-", text, flags=re.ASCII)[: MAX_LENGTH - 4].strip("-._")


def entry_name(text: str, taken: Collection[str] = ()) -> str:
    """A name for a config entry, made from `text`, with a number if it is taken."""
    stem = name = as_name(text) or "unnamed"
    number = 1
    while comparable(name) in map(comparable, (SELF, METRICS, *taken)):
        number += 1
        name = f"{stem}-{number}"
    return name


def reach_own_code() -> None:
    """Put the current folder on `sys.path`: it has the user's modules, and is outside the generated project."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def dataset_entry(written: str | Path, settings: Mapping[str, Any], taken: Collection[str] = ()) -> tuple[str, Entry]:
    """The name and entry of a built-in benchmark, a file or a loader. None values and unused `columns` are left out."""
    entry = {key: value for key, value in settings.items() if value is not None}
    columns = entry.pop("columns", None)
    if loader := _loader_entry(written, entry):
        return entry_name(loader["format"].partition(":")[2], taken), loader
    if isinstance(written, Path) or re.search(r"[./\\]", written):
        path = Path(written).expanduser().resolve()
        if not path.is_file():
            raise MembenchError(f"there is no file {path}")
        name = entry_name(file_stem(path), taken)
        entry = {"format": entry.pop("format", None) or _format_of(path), "path": str(path), **entry}
        if columns and "columns" in FORMATS[str(entry["format"]).lower()].model_fields:
            entry["columns"] = dict(columns)
    else:
        dataset = _built_in_name(written)
        name, entry = (entry_name(dataset, taken) if dataset in taken else dataset), {"dataset": dataset, **entry}
    create_benchmark(name, entry)
    return name, entry


def _built_in_name(written: str) -> str:
    family, colon, config = (part.strip() for part in written.lower().partition(":"))
    family = family.replace("_", "-")
    return _DATASETS.get(family, family) + colon + config.replace(" ", "_")


def _loader_entry(written: str | Path, entry: Entry) -> Entry | None:
    """The entry of a user's `module:Name`, if `written` is one, or is the path for a `format` or `dataset` that is."""
    if isinstance(written, Path):
        kind, entry = entry.get("format", entry.get("dataset")), {**entry, "path": str(written.expanduser().resolve())}
    else:
        kind = None if "format" in entry or Path(written).is_file() else written
    if not (isinstance(kind, str) and dotted(kind)) or _built_in_name(kind).partition(":")[0] in SETS:
        return None
    loader = create_benchmark(kind, entry)
    assert isinstance(loader, OwnLoader)
    reach_own_code()
    if not loader.requires:  # or the environment would be built in the current folder
        loader.own_code(Workspace(Path.cwd()))
    watch = {"watch": [str(Path(one).expanduser().absolute()) for one in loader.watch]} if loader.watch else {}
    return {key: value for key, value in entry.items() if key != "dataset"} | {"format": loader.format, **watch}


def first_histories(entry: Entry, count: int | None) -> Entry:
    """Limit a benchmark to `count` histories."""
    # LongMemEval has one for each question. `first` applies after `question_types`, and `cases` might leave none.
    one_each = str(entry.get("dataset", entry.get("format"))).startswith("longmemeval")
    return entry | {"first" if one_each else "cases": count} if count else entry


def _format_of(path: Path) -> str:
    if path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return "csv"
    with closing(read_records(path)) as records:  # type: ignore[type-var]
        fields = next((record.fields.keys() for record in records), ())
    return next((name for name, marks in _FORMAT_MARKS.items() if marks <= set(fields)), "jsonl")


def model_entry(model: str, url: str | None = None, **settings: Any) -> Entry:
    """A model's entry, less any credentials in `url`. A name with no provider is an OpenAI-compatible server's."""
    provider = model.partition(":")[0].strip().lower()
    if not model.strip():
        raise MembenchError("name a model")
    if url is not None and not url.strip():  # as from an unset shell variable: the vendor would be asked instead
        raise MembenchError("the URL is empty")
    if ":" not in model or provider not in SERVICES:  # `llama3:8b` is a name
        provider, model = "openai", f"openai:{model}"
    written = {"model": model, "base_url": url} | {key: value for key, value in settings.items() if value is not None}
    checked = ModelSettings.model_validate(written)
    if url and provider == "openai":
        checked = ModelSettings.model_validate(written | {"base_url": _api_root(url)})
    return checked.model_dump(mode="json", exclude_defaults=True)


def _api_root(url: str) -> str:
    """The API's base URL, whether `url` is the server's own address, its `/v1`, or the whole route."""
    parts = urlsplit(url.strip())
    path = parts.path.rstrip("/")
    if path.endswith("/chat/completions"):
        path = path.removesuffix("/chat/completions")
    elif not re.search(r"/v\d", path):
        path += "/v1"
    return parts._replace(path=path).geturl()


def host_of(model: Entry) -> str:
    return urlsplit(model.get("base_url", "")).netloc or name_of(model)


def name_of(model: Entry) -> str:
    return str(model["model"]).partition(":")[2].rpartition("/")[2]


def system_entry(name: str, model: Entry | None, **settings: Any) -> Entry:
    """A built-in system's entry. One that writes its memories with a model does so with `model`."""
    kind = _SYSTEMS.get(name.lower(), name.lower())
    entry = {"kind": kind, **settings}
    if kind in _WRITE_WITH_A_MODEL and not entry.keys() & {"ingest", "platform"}:
        if model is None:
            raise MembenchError("this system writes its memories with a model, and none is named")
        entry["ingest"] = {"model": {key: model[key] for key in model if key in ModelSettings.model_fields}}
    create_system(name, entry)
    return entry
