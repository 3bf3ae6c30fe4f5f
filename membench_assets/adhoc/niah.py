"""Turns the flags of `membench niah` into a config. The current project, if there is one, gives their defaults."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from membench_assets.adhoc.project import current_workspace
from membench_assets.adhoc.shorthand import Entry, as_name, listed
from membench_assets.assets.project import Project
from membench_assets.benchmarks.needles.grid import Needles
from membench_assets.benchmarks.needles.haystacks import KINDS
from membench_assets.config import Settings, blaming
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelSettings
from membench_assets.llm.credentials import read_key
from membench_assets.llm.services import SERVICES
from membench_assets.registry import check_known, unknown

# What a provider's name stands for when the project has no reader of it: a small model with a long window.
DEFAULT_MODELS = {
    "openai": "openai:gpt-5.6-luna",
    "anthropic": "anthropic:claude-haiku-5-5",
    "google": "google:gemini-3.5-flash-lite",
    "local": "local:HuggingFaceTB/SmolLM2-135M-Instruct",
}
DEFAULT_VARIANTS = ("pg", "arxiv")
QUICK_ANSWERS = 6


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


def needle_config(flags: NeedleFlags) -> dict[str, Any]:
    """The config for these flags. All are checked here, so a mistyped one leaves the last run's config as it was."""
    project = Project(workspace) if (workspace := current_workspace()) else None
    benchmarks = _benchmarks(flags, project)

    def entries(models: Mapping[str, ModelSettings]) -> dict[str, Entry]:
        workers = {"concurrency": flags.workers_per_provider} if flags.workers_per_provider else {}
        chosen = list(models.items())[: 1 if flags.quick else None]
        return {name: _model_entry(model, benchmarks, project) | workers for name, model in chosen}

    config = {"benchmarks": benchmarks, "systems": {"full": {"kind": "full"}}}
    with blaming("--models", model="--models"):
        config["readers"] = entries(_readers(flags.models, project))
    if flags.judge is not None:
        with blaming("--judge", model="--judge"):
            config["judges"] = entries(_models_named(flags.judge.strip(), project.judges if project else {}))
    return config


def _listed(written: str) -> list[str]:
    if names := listed([written]):
        return names
    raise MembenchError("list at least one")


def _written(settings: Settings) -> Entry:
    return settings.model_dump(mode="json", exclude_defaults=True, by_alias=True)


def _benchmarks(flags: NeedleFlags, project: Project | None) -> dict[str, Entry]:
    with blaming("--variant"):
        variants = _variants(flags.variant, project)
    with blaming("--needle-pairs"):
        known = {pair.id for grid in variants.values() for pair in grid.all_pairs()}
        wanted = known if flags.needle_pairs is None else _listed(flags.needle_pairs)
        check_known("pair", known, *wanted)
    axes = {"lengths": flags.context_lengths, "depths": flags.needle_positions, "trials": flags.trials}
    benchmarks = {}
    for name, grid in variants.items():
        if not (pairs := [_written(pair) for pair in grid.all_pairs() if pair.id in wanted]):
            continue
        entry: Entry = _written(grid) | {key: value for key, value in axes.items() if value is not None}
        entry["pairs"] = pairs
        if project and "path" in entry["haystack"]:
            entry["haystack"]["path"] = str(project.workspace.path(entry["haystack"]["path"]))
        with blaming(name, lengths="--context-lengths", depths="--needle-positions", trials="--trials"):
            grid = Needles.model_validate(entry)
            benchmarks[name] = {"dataset": "needles", **_written(_quick(grid) if flags.quick else grid)}
        if flags.quick:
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
    """The grid cut to its first pair, at the shortest lengths that give six answers."""
    lengths = grid.lengths[: -(-QUICK_ANSWERS // (len(grid.depths) * grid.trials))]
    few = {"pairs": grid.pairs[:1], "lengths": lengths, "distractors": None, "shuffled": grid.shuffled[:1]}
    cut = QUICK_ANSWERS if len(lengths) * len(grid.depths) * grid.trials > QUICK_ANSWERS else None
    return grid.model_copy(update={**few, "first": cut, "sample": None, "per_type": None, "question_types": None})


def _readers(written: str | None, project: Project | None) -> dict[str, ModelSettings]:
    own = {name: reader.settings for name, reader in project.readers.items()} if project else {}
    readers: dict[str, ModelSettings] = {}
    for name in (own or _providers_with_keys()) if written is None else _listed(written):
        readers |= _models_named(name, own, readers)
    return readers


def _providers_with_keys() -> list[str]:
    if providers := [name for name in DEFAULT_MODELS if read_key(*SERVICES[name].key_variables)]:
        return providers
    keys = ", ".join(key for name in DEFAULT_MODELS for key in SERVICES[name].key_variables[:1])
    raise MembenchError(f"name a model, or set one of {keys}. `--models local` needs no key")


def _models_named(name: str, own: Mapping[str, ModelSettings], taken: Collection[str] = ()) -> dict[str, ModelSettings]:
    """The project's entries with this name, model or provider, or else a new one."""
    if name in own:
        return {name: own[name]}
    if found := {key: one for key, one in own.items() if name.lower() in (one.model.lower(), one.provider)}:
        return found
    if ":" not in name and name.lower() not in DEFAULT_MODELS:
        raise MembenchError(unknown("name", name, [*DEFAULT_MODELS, *own]) + " (a model is written PROVIDER:NAME)")
    model = ModelSettings.model_validate({"model": DEFAULT_MODELS.get(name.lower(), name)})
    # Not `entry_name`: stored results lie in folders that are named this way.
    name, taken = as_name(model.model_name.rpartition("/")[2].replace("_", "-")) or model.provider, [*taken, *own]
    return {f"{name}-{len(taken) + 1}" if name in taken else name: model}


def _model_entry(model: ModelSettings, benchmarks: Collection[str], project: Project | None) -> Entry:
    """The settings, without what refers to the rest of the project."""
    entry = {key: value for key, value in _written(model).items() if key not in ("systems", "benchmarks")}
    for key in entry.keys() & {"prompt", "protocol"}:
        by_benchmark = entry[key] if isinstance(entry[key], dict) else dict.fromkeys(benchmarks, entry[key])
        entry[key] = {name: _located(file, project) for name, file in by_benchmark.items() if name in benchmarks}
    return entry


def _located(written: str, project: Project | None) -> str:
    """The absolute path of a file of the project. A built-in protocol's name stays as it is."""
    file = project.workspace.path(written) if project else None
    return str(file) if file and file.is_file() else written
