"""Turns the flags of `membench niah` into a config. The current project, if there is one, gives their defaults."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from membench_assets.assets.project import Project
from membench_assets.benchmarks.needles.grid import Needles
from membench_assets.benchmarks.needles.haystacks import KINDS
from membench_assets.config import Settings, Workspace
from membench_assets.config.file import first_problem
from membench_assets.config.names import MAX_LENGTH
from membench_assets.errors import MembenchError
from membench_assets.grading.judge import JudgeSettings
from membench_assets.llm import ModelSettings
from membench_assets.llm.credentials import read_key
from membench_assets.llm.providers import SERVICES
from membench_assets.registry import unknown
from membench_assets.stages.readers import ReaderSettings

# What a provider's name stands for when the project has no reader of it: a small model with a long window.
DEFAULT_MODELS = {
    "openai": "openai:gpt-5.6-luna",
    "anthropic": "anthropic:claude-haiku-5-5",
    "google": "google:gemini-3.5-flash-lite",
    "local": "local:HuggingFaceTB/SmolLM2-135M-Instruct",
}
DEFAULT_VARIANTS = ("pg", "arxiv")
QUICK_ANSWERS = 6

_FLAGS = {"lengths": "--context-lengths", "depths": "--needle-positions", "trials": "--trials"}

Entry = dict[str, Any]


@dataclass(frozen=True)
class NeedleFlags:
    """The flags, as they were typed."""

    models: str | None = None
    variant: str | None = None
    context_lengths: str | None = None
    needle_positions: str | None = None
    needle_pairs: str | None = None
    trials: int | None = None
    judge: str | None = None
    quick: bool = False
    workers_per_provider: int | None = None


def needle_config(choices: NeedleFlags) -> dict[str, Any]:
    """Everything is checked here, so a mistyped flag leaves the last run's config as it was."""
    project = _current_project()
    benchmarks = _benchmarks(choices, project)
    with _blaming("--models"):
        readers = _readers(choices.models, project)
    with _blaming("--judge"):
        judges = _judges(choices.judge, project)

    def entries(models: Mapping[str, ModelSettings]) -> dict[str, Entry]:
        workers = {"concurrency": choices.workers_per_provider} if choices.workers_per_provider else {}
        chosen = list(models.items())[: 1 if choices.quick else None]
        return {name: _model_entry(model, benchmarks, project) | workers for name, model in chosen}

    config = {"benchmarks": benchmarks, "systems": {"full": {"kind": "full"}}, "readers": entries(readers)}
    return config | ({"judges": entries(judges)} if judges else {})


def _current_project() -> Project | None:
    here = Workspace(Path.cwd())
    if os.environ.get("MEMBENCH_PROJECT") or here.config.is_file():
        return Project(Workspace.find())
    here.load_env()
    return None


@contextmanager
def _blaming(flag: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        place, problem = first_problem(error)
        raise MembenchError(f"{_FLAGS.get(str(place[0]), flag) if place else flag}: {problem}") from None
    except MembenchError as error:
        raise MembenchError(f"{flag}: {error}") from None


def _listed(written: str) -> list[str]:
    if names := [name for name in re.split(r"\s*[,;]\s*", written.strip()) if name]:
        return list(dict.fromkeys(names))
    raise MembenchError("list at least one")


def _written(settings: Settings) -> Entry:
    return settings.model_dump(mode="json", exclude_defaults=True, by_alias=True)


def _benchmarks(choices: NeedleFlags, project: Project | None) -> dict[str, Entry]:
    with _blaming("--variant"):
        variants = _variants(choices.variant, project)
    with _blaming("--needle-pairs"):
        known = {pair.id for grid in variants.values() for pair in grid.all_pairs()}
        wanted = known if choices.needle_pairs is None else _listed(choices.needle_pairs)
        for name in wanted:
            if name not in known:
                raise MembenchError(unknown("pair", name, known))
    axes: dict[str, Any] = {
        "lengths": choices.context_lengths,
        "depths": choices.needle_positions,
        "trials": choices.trials,
    }
    benchmarks = {}
    for name, grid in variants.items():
        if not (pairs := [_written(pair) for pair in grid.all_pairs() if pair.id in wanted]):
            continue
        entry = _written(grid) | {key: value for key, value in axes.items() if value is not None}
        entry["pairs"] = pairs
        if project and "path" in entry["haystack"]:
            entry["haystack"]["path"] = str(project.workspace.path(entry["haystack"]["path"]))
        with _blaming(name):
            grid = Needles.model_validate(entry)
            benchmarks[name] = {"dataset": "needles", **_written(_quick(grid) if choices.quick else grid)}
        if choices.quick:
            break
    return benchmarks


def _variants(written: str | None, project: Project | None) -> dict[str, Needles]:
    own = {name: one for name, one in (project.benchmarks if project else {}).items() if isinstance(one, Needles)}
    kinds = [kind for kind in KINDS if kind != "folder"]
    variants = {}
    for name in (own or DEFAULT_VARIANTS) if written is None else _listed(written):
        if name in own:
            if project and project.is_split:
                raise MembenchError(f"`{name}` has held-out cases, so only `membench run` may ask them")
            variants[name] = own[name]
        elif (kind := name.lower().replace("-", "_")) in kinds:
            variants[kind] = Needles.model_validate({"haystack": kind})
        else:
            raise MembenchError(unknown("variant", name, [*kinds, *own]))
    return variants


def _quick(grid: Needles) -> Needles:
    """The first pair, at the shortest lengths that give six answers."""
    lengths = grid.lengths[: -(-QUICK_ANSWERS // (len(grid.depths) * grid.trials))]
    few = {"pairs": grid.pairs[:1], "lengths": lengths, "distractors": None, "shuffled": grid.shuffled[:1]}
    cut = QUICK_ANSWERS if len(lengths) * len(grid.depths) * grid.trials > QUICK_ANSWERS else None
    return grid.model_copy(update={**few, "first": cut, "sample": None, "per_type": None, "question_types": None})


def _readers(written: str | None, project: Project | None) -> dict[str, ModelSettings]:
    own = {name: reader.settings for name, reader in project.readers.items()} if project else {}
    readers: dict[str, ModelSettings] = {}
    for name in (own or _providers_with_keys()) if written is None else _listed(written):
        readers |= _models_named(name, own, ReaderSettings, readers)
    return readers


def _judges(written: str | None, project: Project | None) -> dict[str, ModelSettings]:
    return {} if written is None else _models_named(written.strip(), project.judges if project else {}, JudgeSettings)


def _providers_with_keys() -> list[str]:
    if providers := [name for name in DEFAULT_MODELS if read_key(*SERVICES[name].key_variables)]:
        return providers
    keys = ", ".join(key for name in DEFAULT_MODELS for key in SERVICES[name].key_variables[:1])
    raise MembenchError(f"name a model, or set one of {keys}. `--models local` needs no key")


def _models_named(
    name: str, own: Mapping[str, ModelSettings], shape: type[ModelSettings], taken: Collection[str] = ()
) -> dict[str, ModelSettings]:
    """The project's entries with this name, model or provider, or else a new one."""
    if name in own:
        return {name: own[name]}
    if found := {key: one for key, one in own.items() if name.lower() in (one.model.lower(), one.provider)}:
        return found
    if ":" not in name and name.lower() not in DEFAULT_MODELS:
        raise MembenchError(unknown("name", name, [*DEFAULT_MODELS, *own]) + " (a model is written PROVIDER:NAME)")
    model = shape.model_validate({"model": DEFAULT_MODELS.get(name.lower(), name)})
    return {_entry_name(model, [*taken, *own]): model}


def _entry_name(model: ModelSettings, taken: Collection[str]) -> str:
    """The model's name, as a config and a folder can have it."""
    name = re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9.]", "-", model.model_name.rpartition("/")[2])
    name = name[: MAX_LENGTH - 4].strip("-.") or model.provider
    return f"{name}-{len(taken) + 1}" if name in taken else name


def _model_entry(model: ModelSettings, benchmarks: Collection[str], project: Project | None) -> Entry:
    """The settings, without what refers to the rest of the project."""
    entry = {key: value for key, value in _written(model).items() if key not in ("systems", "benchmarks")}
    for key in entry.keys() & {"prompt", "protocol"}:
        by_benchmark = entry[key] if isinstance(entry[key], dict) else dict.fromkeys(benchmarks, entry[key])
        entry[key] = {name: _located(file, project) for name, file in by_benchmark.items() if name in benchmarks}
    return entry


def _located(written: str, project: Project | None) -> str:
    """A file of the project by its whole path. A built-in protocol's name stays as it is."""
    file = project.workspace.path(written) if project else None
    return str(file) if file and file.is_file() else written
